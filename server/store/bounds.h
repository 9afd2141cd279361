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

/* Shares of `disk_bytes`. The rest is headroom, since LMDB needs free pages to delete. */
enum { HF_DISK_SQUEEZE_PERCENT = 75, HF_DISK_FULL_PERCENT = 90 };
