/* A selection's garbage collectors: their work in all and step by step, their heaps, and their latest scans. */
#pragma once

#include "analysis/gc.h"
#include "query/quality.h"

/* A sum over the instances that have told it. */
typedef struct {
    double bytes;
    size_t instances;
} hf_gc_level;

typedef struct {
    uint64_t count, pause_total_ns, pause_max_ns;
} hf_gc_pauses;

/* Of the pushes that ended in one step. */
typedef struct {
    bool has_data;
    hf_gc_pauses kinds[HF_GC_KIND_COUNT];
    uint64_t promoted_count, promoted_bytes;
    hf_gc_level sizes[HF_GC_SIZE_COUNT];
} hf_gc_point;

/* The latest cycle of each instance, if it lies in the range. */
typedef struct {
    size_t instances, starved_instances;
    const hf_instance *starved; /* The newest of those, or NULL. */
    unsigned count;
    hf_scan_stretch stretches[HF_SCAN_RECORDS]; /* As hf_scan_spread leaves them. */
} hf_gc_scans;

typedef struct {
    hf_quality quality; /* Of the instances that have reported a collector by the range's end. No others count. */
    hf_gc all;          /* Its counters, and the largest sizes of any one instance. */
    hf_gc timed;        /* The counters without what logs brought with no clock. */
    hf_gc_extras extras, timed_extras; /* Their counters, likewise. */
    double timed_seconds;              /* In which those happened, added up over the instances. */
    /* Of the processes that run at the range's end or, if none does, at the last moment when any did, and of the newest
     * import of each set of labels. */
    hf_gc_level sizes[HF_GC_SIZE_COUNT], capacity;
    int64_t first_end_ms, step_ms; /* As in hf_series_set. */
    size_t steps;
    hf_gc_point *points;
    hf_gc_scans scans;
} hf_gc_report;

/* `step_ms` is zero to choose one. The query owns the result. HF_ERR_LIMIT: too many points. */
hf_status hf_gc_gather(const hf_gc_report **out, const hf_selection *selection, int64_t step_ms, hf_error *error);
