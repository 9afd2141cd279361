/* A metric over time, for groups of instances. */
#pragma once

#include "query/quality.h"
#include "query/sites.h"
#include "summary/metric.h"

enum { HF_MAX_SERIES_POINTS = 11000, HF_MAX_ANSWER_POINTS = 2000000, HF_MAX_GROUP_LABELS = 8 };

#define HF_SPLIT_FUNCTION "function"
#define HF_PART_SELF "self"
#define HF_PART_CALLEES "callees"

typedef struct {
    hf_metric metric;          /* Not the peak. */
    bool rss;                  /* The resident set instead of the metric. */
    int64_t step_ms;           /* Zero to choose one. */
    const char *const *labels; /* To group by; ends with NULL. */
    const char *split;         /* NULL, or splits each group by HF_SPLIT_FUNCTION or by a label of the rows. */
    const char *function; /* NULL, or only this one, split into what it allocates itself and what its callees do. */
    hf_sites *sites;      /* For a split. */
    size_t parts;         /* How many of the largest get a series of their own; the rest share one. */
} hf_series_options;

typedef struct {
    const hf_instance *member; /* Has the group's labels. */
    const char *part;          /* NULL unless split. */
    const double *values;      /* One for each step; NAN where the group has no data. */
} hf_series;

/* Step i ends at `first_end_ms` + i * `step_ms`, which is a multiple of the step. A level is the sum over the instances
 * that run at the step's end or, if none does, at the last moment within it when any did. A rate is per second of the
 * part of the step that the group's data covers, so neither depends on the step. */
typedef struct {
    int64_t first_end_ms, step_ms;
    size_t steps;
    const hf_series *series;
    size_t count;
    hf_quality quality;
} hf_series_set;

/* Sets only the steps, which span the part of the range in which the selection ran. It must not be empty. `step_ms` is
 * zero to choose one. HF_ERR_LIMIT: too many points. */
hf_status hf_series_lay_grid(hf_series_set *set, const hf_selection *selection, int64_t step_ms, hf_error *error);

/* The query owns what the result points to. HF_ERR_LIMIT: too many points. */
hf_status hf_series_gather(hf_series_set *out, const hf_selection *selection, const hf_series_options *options,
                           hf_error *error);
