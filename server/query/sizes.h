/* The sizes of the blocks that a selection allocated. */
#pragma once

#include "query/quality.h"
#include "query/sites.h"
#include "summary/size_class.h"

typedef struct {
    hf_tally classes[HF_SIZE_CLASS_COUNT]; /* `usable_bytes` is NAN where some blocks did not tell theirs. */
    double unsized_bytes;                  /* From files that tell no sizes. They are in nothing else here. */
    /* All hosts' sketches, merged and then cut. They know neither functions nor the labels of rows. */
    bool has_sketches;
    hf_sketch_list sizes, large_sizes;
    hf_quality quality;
} hf_sizes;

/* With a `function`, only the blocks that it allocated itself. `sites` may be NULL without one. The query owns the
 * result. */
hf_status hf_sizes_gather(const hf_sizes **out, const hf_selection *selection, hf_sites *sites, const char *function,
                          size_t limit, hf_error *error);
