/* One stop of the world in OpenJ9's verbose GC log: the elements from <exclusive-start> to <exclusive-end>. */
#pragma once

#include <stddef.h>

#include "base/status.h"
#include "formats/gc_record.h"

/* An allocation that fails tries a few ever more thorough collections. */
enum { HF_MAX_STOP_COLLECTIONS = 32 };

typedef struct {
    hf_gc_record records[HF_MAX_STOP_COLLECTIONS]; /* Their pauses add up to the stop's. */
    size_t count;
} hf_openj9_stop;

/* HF_ERR_MALFORMED: `*out_line` is where in the text, from 0. */
hf_status hf_openj9_parse_stop(hf_openj9_stop *out, uint64_t *out_line, const char *text, size_t size_bytes,
                               hf_error *error);
