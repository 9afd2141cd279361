/* A weighted Space-Saving sketch of exact block sizes. It is a flat value with no pointers, so it can live in shared
 * memory, and all zeros is an empty sketch. Nothing here allocates. Not thread safe. */
#pragma once

#include <stdint.h>

enum {
    HF_SKETCH_COUNTERS = 256,
    HF_SKETCH_REPORTED = HF_SKETCH_COUNTERS / 2,
    HF_SKETCH_HINTS = 1024,
    HF_LARGE_OBJECT_BYTES = 8192, /* Blocks of this size and more also go in the sketch of large objects. */
};

/* The weight added for this size lies in [bytes - error_bytes, bytes]. */
typedef struct {
    uint64_t size_bytes, bytes, error_bytes;
} hf_sketch_item;

typedef struct {
    uint32_t count;
    uint8_t hints[HF_SKETCH_HINTS]; /* By hash of size: where that size was last found. */
    hf_sketch_item items[HF_SKETCH_COUNTERS];
} hf_sketch;

/* For hf_sketch_add: finds the size's counter, or gives it a free one, or else the smallest. */
unsigned hf_sketch_claim_item(hf_sketch *sketch, uint64_t size_bytes);

/* Stays within the sketch whatever bytes it holds. */
static inline void hf_sketch_add(hf_sketch *sketch, uint64_t size_bytes, uint64_t weight_bytes) {
    uint8_t *hint = &sketch->hints[(size_bytes * UINT64_C(0x9e3779b97f4a7c15) >> 32) % HF_SKETCH_HINTS];
    unsigned at = *hint;
    if (at >= sketch->count || sketch->items[at].size_bytes != size_bytes) {
        at = hf_sketch_claim_item(sketch, size_bytes);
        *hint = (uint8_t)at;
    }
    sketch->items[at].bytes += weight_bytes;
}

/* The most that a size which is not listed can weigh. */
uint64_t hf_sketch_floor(const hf_sketch *sketch);
