/* How much a store keeps. A field that is zero sets no bound. */
#pragma once

#include "store/records.h"

typedef struct {
    int64_t keep_ms[HF_LEVEL_COUNT];
    uint64_t disk_bytes;
    uint64_t services;
    uint64_t instances;  /* Of each service, running or not. */
    uint64_t new_stacks; /* Of each service, in a day (UTC). */
} hf_bounds;
