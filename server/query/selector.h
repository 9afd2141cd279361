/* Private to the module: the syntax `service{label="value",other=~"regex"}`. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "base/status.h"

enum { HF_MAX_SELECTOR_BYTES = 16 << 10, HF_MAX_MATCHERS = 64 };

typedef struct {
    char *label, *value;
    bool negated;
    GRegex *regex; /* NULL when the value is compared as it is. */
} hf_matcher;

/* An array of hf_matcher, to release with g_array_unref. A name before the braces becomes a matcher of `service`.
 * HF_ERR_MALFORMED: the error says what was expected, and where. HF_ERR_LIMIT: too long, or too many matchers. */
hf_status hf_selector_parse(GArray **out, const char *selector, hf_error *error);

/* HF_ERR_LIMIT: the regular expression backtracks too much on this value. */
hf_status hf_matcher_test(bool *out, const hf_matcher *matcher, const char *value, hf_error *error);
