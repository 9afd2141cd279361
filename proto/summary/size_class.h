/* The one ladder of size classes, four to a doubling, so that any two histograms merge by addition. Classes 0 to 8 hold
 * one size each; from there a class ends on a multiple of a quarter of a power of two: 9-10, 11-12, ..., 3585-4096,
 * 4097-5120. */
#pragma once

#include <stdint.h>

enum {
    HF_SIZE_CLASS_COUNT = 249,   /* Enough for every size up to 2^63. */
    HF_SIZE_CLASS_UNKNOWN = 255, /* For rows whose sizes were not kept. */
};

static inline unsigned hf_size_class_of(uint64_t size_bytes) {
    if (size_bytes <= 8) return (unsigned)size_bytes;
    if (size_bytes > UINT64_C(1) << 63) return HF_SIZE_CLASS_COUNT - 1;
    const unsigned log = 63 - (unsigned)__builtin_clzll(size_bytes - 1);
    return 4 * log - 3 + (unsigned)((size_bytes - 1) >> (log - 2) & 3);
}

/* Both bounds are inclusive. `size_class` is below HF_SIZE_CLASS_COUNT. */
uint64_t hf_size_class_min(unsigned size_class);
uint64_t hf_size_class_max(unsigned size_class);
