/* What the routes that compare share. */
#pragma once

#include "compare/comparison.h"
#include "http/route.h"

/* Its `answer` gives the JSON of docs/compare.md. */
extern const hf_route hf_route_compare;
extern const char *const hf_compare_parameters[];

/* What the next two read, for a route's list of parameters. */
#define HF_STUDY_PARAMETERS "per", "warmup", "min_effect", HF_SITE_PARAMETERS

hf_study_options hf_param_study_options(hf_request *request);
double hf_param_min_effect(hf_request *request);

#define HF_SIDE_PARAMETERS "base", "head", "base_from", "base_to", "head_from", "head_to"

/* Reads these and HF_STUDY_PARAMETERS. */
hf_comparison_options hf_param_comparison(hf_request *request);
/* Adds the measures that `metric` lists. HF_ERR_MALFORMED: it has an unknown one. */
hf_status hf_param_measures(unsigned *out, const hf_request *request, hf_error *error);

/* Sets `per`, `age_seconds`, `warmup_seconds` and `notes`. `measures` are those that were judged. */
void hf_json_set_study(json_t *answer, const hf_study *study, unsigned measures);
/* Sets `change`, `low` and `high`. */
void hf_json_set_change(json_t *object, const hf_change *change);
json_t *hf_json_cohort_quality(const hf_cohort *cohort);

/* Appends the differential flame graph and both sides' sizes to the page of `answer`, if there is any to draw. */
void hf_compare_page_charts(GString *page, const hf_request *request, const json_t *answer);
