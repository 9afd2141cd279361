/* The mix of sizes that a selection usually allocates, as of the end of its data. A round is one push interval of the
 * whole fleet. The last 64 are taken one by one; all before them, which keep a thousandth of the weight unless those
 * were quiet, are taken as one mean round. */
#pragma once

#include "analysis/mix.h"
#include "query/selection.h"
#include "query/sites.h"

typedef struct {
    hf_mix classes;
    hf_mix sizes; /* Exact ones, by the sketches' lower bounds. Empty with a function, as the sketches know none. */
    int64_t round_ms;
} hf_mixes;

/* `function` may be NULL, and then `sites` too. The query owns the result. */
hf_status hf_mixes_gather(const hf_mixes **out, const hf_selection *selection, hf_sites *sites, const char *function,
                          hf_error *error);
