/* Which of a pprof file's sample types tell which metric. */
#pragma once

#include "formats/pprof_file.h"

typedef struct {
    unsigned metrics;                /* HF_HAS() of each that has a column. */
    size_t index[HF_PEAK_BYTES + 1]; /* By metric: its place among a sample's values. */
    double scale[HF_PEAK_BYTES + 1]; /* From the column's unit to bytes. */
} hf_pprof_columns;

/* `reading` may have the user's word on what `objects` and `space` are.
 * HF_ERR_MISMATCH: it is no heap profile, and the error says what it holds instead. */
hf_status hf_pprof_find_columns(hf_pprof_columns *out, const hf_pprof_file *file, const hf_reading *reading,
                                hf_error *error);

/* The mean gap between samples, or zero if the file does not give it in bytes. */
uint64_t hf_pprof_sample_bytes(const hf_pprof_file *file);
