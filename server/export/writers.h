/* The files that a selection or a comparison can become. docs/formats.md says what each holds. Each writer appends to
 * `out`, and fails as hf_export_check does. */
#pragma once

#include "export/samples.h"
#include "query/top.h"

/* Gzipped, with every column. */
hf_status hf_export_pprof(GString *out, const hf_samples *samples, hf_error *error);
/* The chosen column; for a comparison, the base's and then the head's. */
hf_status hf_export_folded(GString *out, const hf_samples *samples, hf_error *error);

hf_status hf_export_top_csv(GString *out, hf_query *query, const hf_top *top, hf_top_options options,
                            uint64_t sample_bytes, hf_error *error);
hf_status hf_export_comparison_csv(GString *out, const hf_comparison *comparison, hf_error *error);
