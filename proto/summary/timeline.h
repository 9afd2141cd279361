/* An instance's life as people read it: snapshots along one axis, some with a call tree. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "summary/tally.h"

/* In the order of the lists in summary/snapshot.h. */
typedef enum { HF_AXIS_TIME, HF_AXIS_BYTES, HF_AXIS_COUNT } hf_axis;

#define HF_AXIS_NAMES "time", "bytes"

typedef struct {
    const char *name, *file, *module; /* The last two may be "". */
    uint32_t line;                    /* Or 0. */
    uint32_t depth;                   /* 0 for a root. */
    uint64_t id;                      /* Of the names on the way to it, so the same in any tree. */
    hf_tally total;                   /* With that of its children, listed or pruned. */
    hf_tally ending;                  /* Of the stacks that end here. */
    double base;                      /* In a comparison: the other side's total. */
} hf_call_node;

/* Each node is followed by its descendants, and the largest of siblings comes first. */
typedef struct {
    const hf_call_node *nodes;
    size_t count;
    double min_share; /* That nodes were pruned by. */
    bool is_zoomed;
} hf_call_tree;

typedef enum { HF_POINT_PLAIN, HF_POINT_DETAILED, HF_POINT_PEAK } hf_point_kind;

#define HF_POINT_KIND_NAMES "plain", "detailed", "peak"

typedef struct {
    hf_point_kind kind;
    uint64_t age_ns, traffic_bytes;
    hf_tally live;
    hf_call_tree tree; /* Empty in a plain one. */
} hf_timeline_point;

static inline uint64_t hf_axis_position(hf_axis axis, uint64_t age_ns, uint64_t traffic_bytes) {
    return axis == HF_AXIS_TIME ? age_ns : traffic_bytes;
}
