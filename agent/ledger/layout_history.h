/* The ledger's tables of what polling would miss: lifetimes, births and timelines. Part of layout.h. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#include "summary/lifetime.h"
#include "summary/snapshot.h"
#include "summary/timeline.h"

enum {
    HF_LEDGER_MAX_FREED_ROWS = 1 << 17,
    HF_LEDGER_MAX_COHORTS = 1 << 16,
    HF_LEDGER_TREES = 32, /* For each timeline, which keeps 5 to 20. */
    HF_LEDGER_TREE_ROWS = 512,
};

/* The blocks of one stack that were freed in one lifetime class. It only grows. */
typedef struct {
    uint32_t stack, lifetime_class;
    hf_tally freed;
} hf_ledger_freed_row;

/* Live blocks of one row that were allocated at about the same time. One without samples is unused, and its `row` is
 * then the next unused one's index plus one. */
typedef struct {
    uint32_t row, stack;
    uint64_t first_birth_ns;
    hf_tally live;
} hf_ledger_cohort;

typedef struct {
    uint64_t age_ns, traffic_bytes;
    hf_tally live;
    uint32_t number;          /* Of those taken before it. */
    uint16_t tree, tree_rows; /* A plain snapshot has no rows. */
} hf_ledger_snapshot;

typedef struct {
    uint32_t stack;
    float objects;
    double bytes;
} hf_ledger_tree_row;

/* A timeline is in lists[culls % 2]. Culling copies the survivors to the other list and then publishes that, so it is
 * whole whenever the host is killed. Nothing is overwritten, in a list or a tree, until after the next cull. */
typedef struct {
    _Atomic uint64_t state; /* `culls` times HF_LEDGER_CULL, plus the length of the list. */
    _Atomic uint64_t taken;
    _Atomic uint64_t interval, due; /* Along the axis. */
} hf_ledger_timeline;

enum { HF_LEDGER_CULL = 256 };

typedef struct {
    _Atomic uint64_t traffic_bytes, peak_traffic_bytes;
    _Atomic uint32_t freed_row_count, cohort_count;
    hf_ledger_timeline timelines[HF_AXIS_COUNT];
} hf_ledger_history_counters;

typedef struct {
    /* The rows past the limit are for the overflow stack. */
    _Alignas(4096) hf_ledger_freed_row freed[HF_LEDGER_MAX_FREED_ROWS + HF_LIFETIME_CLASS_COUNT];
    _Alignas(4096) hf_ledger_cohort cohorts[HF_LEDGER_MAX_COHORTS];
    struct {
        _Alignas(4096) hf_ledger_snapshot items[HF_MAX_SNAPSHOTS];
    } lists[HF_AXIS_COUNT][2];
    _Alignas(4096) hf_ledger_tree_row trees[HF_AXIS_COUNT][HF_LEDGER_TREES][HF_LEDGER_TREE_ROWS];
} hf_ledger_history;
