/* Stacks as a call tree, without the nodes that are too small to matter. */
#pragma once

#include "query/sites.h"
#include "summary/profile.h"
#include "summary/timeline.h"

enum { HF_MAX_TREE_NODES = 10000, HF_MAX_TREE_DEPTH = 1024 };
#define HF_DEFAULT_MIN_SHARE 0.01

typedef struct {
    const hf_site_frame *const *frames; /* The innermost first. */
    size_t depth;
    hf_tally tally;
    double base; /* In a comparison, the other side's bytes or objects. */
} hf_call_stack;

typedef struct {
    bool from_allocators; /* The roots are the innermost functions, and children are callers. */
    bool by_line;         /* Calls from different lines of a function are different nodes. */
    bool by_objects;      /* What a node weighs, with its `base`; otherwise bytes. */
    double min_share;     /* Nodes with a smaller share of the weight are left out. */
    /* Zero, or a node's id. If it exists, only it, its ancestors and its descendants are kept, and shares are of it. */
    uint64_t zoom;
} hf_call_tree_options;

/* One hf_call_stack for each row. The query owns the result. */
hf_status hf_call_stacks_read(GArray **out, hf_query *query, hf_sites *sites, const hf_profile *profile,
                              hf_error *error);

/* Raises `min_share` as far as HF_MAX_TREE_NODES needs. The query owns the nodes. */
hf_status hf_call_tree_grow(hf_call_tree *out, hf_query *query, const GArray *stacks, hf_call_tree_options options,
                            hf_error *error);
