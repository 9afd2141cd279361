/* One metric across a service's releases. docs/compare.md has the meaning of each option. */
#pragma once

#include "analysis/value.h"
#include "compare/study.h"

typedef struct {
    const char *selector;
    hf_range range;
    unsigned measures; /* It follows the first of these that the selection tells, in a comparison's order. */
    const char *function;
    hf_study_options study;
    double min_effect;
    size_t limit;
} hf_trend_options;

typedef struct {
    const char *version;
    int64_t first_seen_ms;
    hf_value value;
    bool has_step;
    hf_change step;
    hf_verdict verdict; /* Of the step. */
} hf_release;

typedef struct {
    const hf_selection *selection;
    hf_measure measure;
    hf_study study;
    GArray *releases; /* hf_release, by cohort. */
    size_t omitted;
} hf_trend;

/* It points into the query. Fails as hf_comparison_new does; HF_ERR_MISMATCH also if several services are selected, and
 * HF_ERR_NOT_FOUND if no release has the function. */
hf_status hf_trend_new(hf_trend **out, hf_query *query, const hf_trend_options *options, hf_error *error);
void hf_trend_free(hf_trend *trend);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(hf_trend, hf_trend_free)
