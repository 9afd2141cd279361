/* A profile as a call tree, pruned by bytes. */
#pragma once

#include "query/sites.h"
#include "summary/timeline.h"

enum { HF_MAX_TREE_NODES = 10000, HF_MAX_TREE_DEPTH = 1024 };
#define HF_DEFAULT_MIN_SHARE 0.01

typedef struct {
    bool from_allocators; /* The roots are the allocating functions, and children are callers. */
    bool by_line;         /* Calls from different lines of a function are different nodes. */
    double min_share;     /* Nodes with a smaller share of the profile's bytes are left out. */
} hf_call_tree_options;

/* Raises `min_share` as far as HF_MAX_TREE_NODES needs. The query owns the nodes. */
hf_status hf_call_tree_grow(hf_call_tree *out, hf_query *query, hf_sites *sites, const hf_profile *profile,
                            hf_call_tree_options options, hf_error *error);
