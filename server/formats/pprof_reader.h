/* Heap profiles in pprof's protobuf format. */
#pragma once

#include "formats/sites.h"

extern const hf_reader hf_reader_pprof;

/* What a profile tells of itself, from which to judge whether its columns are levels, counters or differences. */
typedef struct {
    hf_source source;
    bool is_from_go;
    bool is_own;             /* heapfleet exported it. */
    bool holds_older_blocks; /* Some sample has more bytes live than allocated, so its allocations are of a span. */
    uint64_t negative_allocated, negative_live;   /* The number of the first such sample, or zero. They add nothing. */
    char build_id[2 * HF_MAX_BUILD_ID_BYTES + 1]; /* The executable's, as the file gives it. */
} hf_pprof_facts;

/* Adds the samples to the reading, and leaves it to the caller to finish it. HF_ERR_MISMATCH: it is a sound profile,
 * but not of a heap. HF_ERR_MALFORMED, HF_ERR_LIMIT, HF_ERR_IO. */
hf_status hf_pprof_load(hf_pprof_facts *out, hf_reading *reading, hf_input *input, hf_error *error);

/* Takes the live rows out of an unfinished reading, which then lacks those metrics. */
void hf_pprof_drop_live(hf_pprof_facts *facts, hf_reading *reading);
