/* What retention has left of a selection's range, and how answers say so. */
#pragma once

#include "query/selection.h"

/* The least range around `selection->given` that cuts through no block of a selected instance. */
hf_range hf_coverage_widen(const hf_selection *selection);

/* The coarsest blocks that some selected instance has in the range, with no finer ones beside them. */
hf_level hf_coverage_level(const hf_selection *selection);

/* Tells the query if the range was widened from `asked`, if some of it has expired, or if detail went early. */
void hf_coverage_report(const hf_selection *selection, hf_range asked);

/* The least multiple of the coverage's windows that is at least `step_ms`. Tells the query if that is more. */
int64_t hf_coverage_fit_step_ms(const hf_selection *selection, int64_t step_ms, bool was_asked);

/* For an empty selection whose range has expired. The query owns the result. */
const char *hf_coverage_expiry(const hf_selection *selection);
