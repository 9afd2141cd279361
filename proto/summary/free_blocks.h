/* An allocator's free blocks by size, at one moment. It is a flat value, so it can live in shared memory. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/caps.h"

enum { HF_MAX_FREE_BINS = 512, HF_MAX_FREE_LOG = 50 };
#define HF_MAX_FREE_BYTES (UINT64_C(1) << HF_MAX_FREE_LOG)

/* `count` blocks of `bytes` in all, each from `min_bytes` to `max_bytes`. Equal bounds give an exact size. */
typedef struct {
    uint64_t min_bytes, max_bytes, count, bytes;
} hf_free_bin;

typedef struct {
    uint64_t age_ns;  /* The process's, when they were counted. */
    uint64_t cost_ns; /* What counting them cost the host. */
    /* The one that a runtime reported them for. Empty for glibc's chunks, whose sizes include a header. */
    char heap[HF_MAX_LABEL_VALUE_BYTES + 1];
    uint64_t bin_count;
    hf_free_bin bins[HF_MAX_FREE_BINS];
} hf_free_blocks;

/* Whether so many blocks of those sizes can have those bytes. The limit keeps sums over all bins from overflowing. */
static inline bool hf_free_bin_is_possible(const hf_free_bin *bin) {
    if (bin->min_bytes > bin->max_bytes || bin->bytes > HF_MAX_FREE_BYTES || bin->count > bin->bytes) return false;
    if (!bin->count) return !bin->bytes;
    return bin->bytes / bin->count >= bin->min_bytes && (bin->bytes - 1) / bin->count < bin->max_bytes;
}
