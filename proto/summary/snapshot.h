/* The live heap at single moments of an instance's life. */
#pragma once

#include "summary/profile.h"

enum { HF_MAX_SNAPSHOTS = 100 };

typedef struct {
    uint64_t age_ns;
    uint64_t traffic_bytes; /* Allocated plus freed until then. */
    hf_tally live;
    /* Empty in a plain snapshot. A detailed one may leave its smallest rows out, so they can add up to less than
     * `live`. */
    hf_profile rows;
} hf_snapshot;

/* Oldest first. All zeros is an empty list. */
typedef struct {
    hf_snapshot *items;
    size_t count;
} hf_snapshots;

/* The lists that an instance keeps. Each replaces the one before it whole. */
typedef enum {
    HF_SNAPSHOTS_BY_TIME,  /* Its life, culled to be even in age. */
    HF_SNAPSHOTS_BY_BYTES, /* The same, even in traffic. */
    HF_SNAPSHOTS_OF_AGES,  /* One snapshot, whose rows have the lifetime class of their age for a size class. */
    HF_SNAPSHOT_LIST_COUNT
} hf_snapshot_list;

/* Appends a snapshot of zeros, for the caller to fill in. */
hf_snapshot *hf_snapshots_add(hf_snapshots *list);
void hf_snapshots_fini(hf_snapshots *list);
