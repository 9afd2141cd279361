/* The sizes of the blocks that a selection allocated. */
#pragma once

#include "query/quality.h"
#include "query/sites.h"
#include "summary/size_class.h"

typedef struct {
    hf_tally classes[HF_SIZE_CLASS_COUNT];
    /* All hosts' sketches, merged and then cut. They do not know functions, so with a function they are empty. */
    hf_sketch_list sizes, large_sizes;
    hf_quality quality;
} hf_sizes;

/* With a `function`, only the blocks that it allocated itself. The query owns the result. */
hf_status hf_sizes_gather(const hf_sizes **out, const hf_selection *selection, hf_sites *sites, const char *function,
                          size_t limit, hf_error *error);
