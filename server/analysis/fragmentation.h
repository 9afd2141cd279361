/* A model of how much free memory a service's usual allocations cannot use: their mix is served from a copy of the
 * histogram of free blocks until a request finds no block, and what is left then is the estimate. */
#pragma once

#include <stdbool.h>

#include "summary/free_blocks.h"
#include "summary/profile.h"

typedef struct {
    const hf_profile *classes, *sizes; /* Shares of the bytes, as in hf_mix. Not all sizes need be listed. */
    uint64_t large_bytes;              /* The least size that counts as large. */
} hf_demand;

typedef struct {
    double free_bytes, unusable_bytes;
    double coarse_bytes; /* Of the free bytes, in bins so wide that their blocks' sizes are a guess. */
    bool has_large;      /* Without a large size in the mix, nothing counts as unusable. */
} hf_fragmentation;

/* Every bin must be possible. The cost does not depend on the number of blocks. */
hf_fragmentation hf_fragmentation_estimate(const hf_free_blocks *blocks, const hf_demand *demand);
