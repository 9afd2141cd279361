/* A selection or a comparison as stacks with a value in each column: what pprof and folded stacks are written from. */
#pragma once

#include "compare/comparison.h"
#include "query/measure.h"

/* Of a file, before any compression. */
enum { HF_MAX_EXPORT_BYTES = 512 << 20 };

typedef struct {
    uint64_t stack;
    uint32_t size_class; /* Unknown in a comparison. */
    bool is_base;
    const hf_site *site;
    double values[HF_MEASURE_COUNT];
} hf_sample;

typedef struct {
    hf_query *query;
    GPtrArray *items;  /* hf_sample, in no order. A writer may sort them. */
    unsigned measures; /* Those that are known. Never none. */
    hf_measure chosen; /* One of them. */
    bool is_comparison;
    hf_range span; /* Of the data; in a comparison, of the head's. */
    uint64_t sample_bytes;
    GPtrArray *notes; /* Sentences on what it holds. The first starts with "heapfleet". */
} hf_samples;

/* Stands for the first metric that the selection has: live bytes, or else what was allocated. */
enum { HF_METRIC_ANY = -1 };

/* Takes the measurement of `*metric`, and resolves HF_METRIC_ANY. HF_ERR_NOT_FOUND: the selection is empty, or lacks
 * it.
 */
hf_status hf_export_measure(const hf_measurement **out, int *metric, const hf_selection *selection, hf_at at,
                            hf_error *error);

/* Of `metric` and, with `all_metrics`, of the others that the selection has. Fails as hf_export_measure does. The query
 * owns what the result points to. */
hf_status hf_samples_of_selection(hf_samples *out, const hf_selection *selection, hf_sites *sites, int metric, hf_at at,
                                  bool all_metrics, hf_error *error);
/* Each side's mean for each unit, as the comparison's rows have it; the first measure is the chosen one. It points into
 * the comparison too. HF_ERR_NOT_FOUND: no measure was judged. */
hf_status hf_samples_of_comparison(hf_samples *out, const hf_comparison *comparison, hf_error *error);

/* For a writer's loop. HF_ERR_LIMIT: past HF_MAX_EXPORT_BYTES. Also fails as hf_query_check does. */
hf_status hf_export_check(const hf_query *query, size_t size_bytes, hf_error *error);
