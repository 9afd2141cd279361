/* What the routes that answer with a flame graph share. */
#pragma once

#include "http/route.h"
#include "query/call_tree.h"

#define HF_FLAME_PARAMETERS "invert", "function", "zoom", "search", "min_share"

typedef struct {
    hf_call_tree_options tree;
    const char *function, *search; /* Or NULL. */
} hf_flame_options;

hf_flame_options hf_param_flame_options(hf_request *request);

/* Adds a node's figures, or those of the whole graph or of the search's matches, to its object. */
typedef void (*hf_flame_figures_fn)(json_t *out, const hf_call_node *node, const void *context);

/* Sets the fields that every flame graph has. It cuts `stacks` down to the function, if one is asked for. */
hf_status hf_json_set_flame(json_t *out, hf_query *query, GArray *stacks, const hf_flame_options *options,
                            hf_flame_figures_fn set_figures, const void *context, hf_error *error);
