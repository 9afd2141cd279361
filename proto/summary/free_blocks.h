/* An allocator's free blocks by size, at one moment. It is a flat value, so it can live in shared memory. */
#pragma once

#include <stdint.h>

enum { HF_MAX_FREE_BINS = 512 };

/* `count` blocks of `bytes` in all, each from `min_bytes` to `max_bytes`. Equal bounds give an exact size. */
typedef struct {
    uint64_t min_bytes, max_bytes, count, bytes;
} hf_free_bin;

typedef struct {
    uint64_t age_ns;  /* The process's, when they were counted. */
    uint64_t cost_ns; /* What counting them cost the host. */
    uint64_t bin_count;
    hf_free_bin bins[HF_MAX_FREE_BINS];
} hf_free_blocks;
