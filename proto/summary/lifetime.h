/* The one ladder of durations for blocks' lifetimes and ages: under 1 µs, then up to 2, 5, 10, 20 µs and so on. In a
 * profile of lifetimes, such a class takes the place of a row's size class. */
#pragma once

#include <stdint.h>

enum { HF_LIFETIME_CLASS_COUNT = 44 }; /* The last begins at three years. */

/* The class holds the durations from this up to, and without, the next one's. */
static inline uint64_t hf_lifetime_class_min_ns(unsigned lifetime_class) {
    if (!lifetime_class) return 0;
    uint64_t min_ns = (const uint64_t[]){1000, 2000, 5000}[(lifetime_class - 1) % 3];
    for (unsigned decade = (lifetime_class - 1) / 3; decade; decade--) min_ns *= 10;
    return min_ns;
}

static inline unsigned hf_lifetime_class_of(uint64_t duration_ns) {
    unsigned base = 0;
    uint64_t decade_ns = 1000;
    for (; base < HF_LIFETIME_CLASS_COUNT - 2 && duration_ns >= 10 * decade_ns; base += 3) decade_ns *= 10;
    const unsigned found =
        base + (duration_ns >= decade_ns) + (duration_ns >= 2 * decade_ns) + (duration_ns >= 5 * decade_ns);
    return found < HF_LIFETIME_CLASS_COUNT ? found : HF_LIFETIME_CLASS_COUNT - 1;
}
