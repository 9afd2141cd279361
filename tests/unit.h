/* cmocka, with the headers that it needs before it, and the assertions that it lacks. */
#pragma once

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#define assert_near(actual, expected, slack)                                                                           \
    do {                                                                                                               \
        const double actual_ = (double)(actual), expected_ = (double)(expected), slack_ = (double)(slack);             \
        if (!(fabs(actual_ - expected_) <= slack_))                                                                    \
            fail_msg("%s is %.10g, not within %.4g of %.10g", #actual, actual_, slack_, expected_);                    \
    } while (0)

#define assert_contains(text, part)                                                                                    \
    do {                                                                                                               \
        if (!strstr((text), (part))) fail_msg("\"%s\" lacks \"%s\"", (text), (part));                                  \
    } while (0)
