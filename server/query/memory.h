/* The resident memory of a selection's instances, explained: of those that run at the range's end or, if none does, at
 * the last moment when any did. */
#pragma once

#include "analysis/resident.h"
#include "query/free_space.h"
#include "query/quality.h"

/* Of one instance, or the sum of many. */
typedef struct {
    const hf_instance *instance;      /* In a sum, the one whose cgroup is nearest its limit, if any has a cgroup. */
    uint64_t limit_bytes, used_bytes; /* Of that cgroup; zero if unknown. */
    int64_t time_ms;                  /* Of an instance's reading, or the moment of a sum. */
    hf_resident resident;
    double cost_share; /* Of an instance's life, spent reading the allocator's statistics. The highest. */
    size_t unwalked;   /* Instances on glibc without statistics. */
    size_t forked;
    hf_free_space free_space;
} hf_memory;

typedef struct {
    hf_memory total;
    hf_memory *instances; /* The largest resident set first. There are `total.resident.instances`. */
    size_t unknown;       /* Instances that never reported a resident set. They count nowhere else. */
    hf_quality quality;
} hf_fleet_memory;

/* `large_bytes` is for the fragmentation estimate. The query owns the result. HF_ERR_MISMATCH: the selector chooses
 * rows by a thread's label or by heap, and so only part of a process. */
hf_status hf_memory_gather(const hf_fleet_memory **out, const hf_selection *selection, uint64_t large_bytes,
                           hf_error *error);
