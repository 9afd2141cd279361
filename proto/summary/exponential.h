/* The arithmetic of sampling, to within a few units in the last place. It spares the probe libm, the loading of which
 * would add a tenth of a millisecond to the start of every host. */
#pragma once

#include <stdint.h>
#include <string.h>

/* ln 2, as a part with so few bits that its small multiples are exact, and the rest. */
#define HF_LN2_HIGH 0x1.62e42feep-1
#define HF_LN2_LOW 0x1.a39ef35793c76p-33

/* As rint, for a value that is not negative. */
static inline double hf_nearest(double value) { return value < 0x1p52 ? value + 0x1p52 - 0x1p52 : value; }

static inline double hf_double_of_bits(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* The natural logarithm of a positive, normal number. */
static inline double hf_ln(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    /* Taking away the bits of sqrt(1/2) gives the power of two that leaves a factor between that and sqrt(2). */
    const int64_t power = (int64_t)(bits - UINT64_C(0x3fe6a09e667f3bcd)) >> 52;
    const double factor = hf_double_of_bits(bits - ((uint64_t)power << 52));
    /* ln(factor) = 2 atanh(s) = 2 (s + s^3/3 + s^5/5 + ...), where |s| < 0.172. */
    const double s = (factor - 1) / (factor + 1), ss = s * s;
    const double tail = 1. / 11 + ss * (1. / 13 + ss * (1. / 15 + ss * (1. / 17 + ss * (1. / 19))));
    const double series = ss * (1. / 3 + ss * (1. / 5 + ss * (1. / 7 + ss * (1. / 9 + ss * tail))));
    return (double)power * HF_LN2_HIGH + (2 * s + (2 * s * series + (double)power * HF_LN2_LOW));
}

/* 1 - exp(-x), for an x that is not negative. It keeps its precision for a tiny one, where that subtraction cancels. */
static inline double hf_one_minus_decay(double x) {
    if (x > 40) return 1;
    /* exp(-x) = exp(r) / 2^halvings, where |r| < 0.347. */
    const int halvings = (int)(x * (1 / HF_LN2_HIGH) + 0.5);
    const double r = halvings * HF_LN2_HIGH - x + halvings * HF_LN2_LOW;
    const double far = 1. / 362880 + r * (1. / 3628800 + r * (1. / 39916800 + r * (1. / 479001600 + r / 6227020800)));
    const double near = 1. / 120 + r * (1. / 720 + r * (1. / 5040 + r * (1. / 40320 + r * far)));
    const double exp_r_minus_1 = r + r * r * (1. / 2 + r * (1. / 6 + r * (1. / 24 + r * near)));
    const double scale = hf_double_of_bits((uint64_t)(1023 - halvings) << 52);
    return 1 - scale - scale * exp_r_minus_1;
}
