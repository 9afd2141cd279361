/* The one ladder of durations for blocks' lifetimes and ages: under 1 µs, then up to 2, 5, 10, 20 µs and so on. In a
 * profile of lifetimes, such a class takes the place of a row's size class. */
#pragma once

#include <stdint.h>

enum { HF_LIFETIME_CLASS_COUNT = 44 }; /* The last begins at three years. */

#define HF_DECADE(ns) UINT64_C(ns), 2 * UINT64_C(ns), 5 * UINT64_C(ns)

/* The class holds the durations from this up to, and without, the next one's. The table runs two classes past the
 * last. */
static inline uint64_t hf_lifetime_class_min_ns(unsigned lifetime_class) {
    static const uint64_t MIN_NS[] = {0,
                                      HF_DECADE(1000),
                                      HF_DECADE(10000),
                                      HF_DECADE(100000),
                                      HF_DECADE(1000000),
                                      HF_DECADE(10000000),
                                      HF_DECADE(100000000),
                                      HF_DECADE(1000000000),
                                      HF_DECADE(10000000000),
                                      HF_DECADE(100000000000),
                                      HF_DECADE(1000000000000),
                                      HF_DECADE(10000000000000),
                                      HF_DECADE(100000000000000),
                                      HF_DECADE(1000000000000000),
                                      HF_DECADE(10000000000000000),
                                      HF_DECADE(100000000000000000)};
    return MIN_NS[lifetime_class];
}

/* With no branch, since one block's lifetime says little of the next one's. A doubling is 0.903 of a class, so the
 * highest bit leaves three classes to choose from. */
static inline unsigned hf_lifetime_class_of(uint64_t duration_ns) {
    const uint64_t last_ns = hf_lifetime_class_min_ns(HF_LIFETIME_CLASS_COUNT - 1);
    const uint64_t ns = duration_ns < last_ns ? duration_ns : last_ns;
    const unsigned least = (63 - (unsigned)__builtin_clzll(ns >> 9 | 1)) * 231 >> 8;
    return least + (ns >= hf_lifetime_class_min_ns(least + 1)) + (ns >= hf_lifetime_class_min_ns(least + 2));
}
