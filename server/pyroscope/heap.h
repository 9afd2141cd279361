/* An upload's heap profile, read. */
#pragma once

#include "pyroscope/track.h"

typedef struct {
    hf_reading reading; /* Its push has the rows and stacks. */
    hf_pprof_facts facts;
    uint64_t digest; /* Of the unpacked bytes. */
} hf_heap;

/* Call hf_heap_fini on failure too. HF_ERR_NOT_FOUND: it is empty, or of another type. HF_ERR_MALFORMED, HF_ERR_LIMIT.
 */
hf_status hf_heap_read(hf_heap *out, hf_slice packed, size_t *budget_bytes, hf_error *error);
void hf_heap_fini(hf_heap *heap);

/* The query's span goes before the profile's own, and that before the time of arrival. */
hf_arrival hf_heap_arrival(const hf_heap *heap, const hf_upload *upload);
