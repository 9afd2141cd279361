/* One metric over a selection, by stack and size class: a partial answer, which is ranked and cut only later. */
#pragma once

#include "query/quality.h"
#include "summary/metric.h"

/* Which readings of a level are added up. For imports, see imports.h. */
typedef enum {
    HF_AT_END,  /* Those of the instances that run at the range's end or, if none does, at the last moment when any did.
                 */
    HF_AT_LAST, /* Each instance's last one in the range. */
    HF_AT_MEAN, /* The fleet's sum, averaged over the range. */
} hf_at;

#define HF_AT_NAMES "end", "last", "mean"

typedef struct {
    bool is_known; /* False if the selected sources cannot tell the metric. */
    hf_profile rows;
    hf_quality quality;          /* Of the instances that count, without the unnamed share. */
    int64_t time_ms;             /* The moment that HF_AT_END read, else HF_TIME_DEFAULT. */
    const hf_instance *instance; /* For a peak: the largest instance, or NULL if none has a peak. */
    uint64_t peak_age_ns;
    bool lacks_other_unit; /* Some tell the bytes but not the objects, or the reverse. */
} hf_measurement;

/* Counts the instance in `quality`. A level bears the marks of every loss before it, in the range or not. */
hf_status hf_measure_add_level_quality(hf_quality *quality, hf_query *query, const hf_instance *instance, int64_t to_ms,
                                       hf_error *error);

/* `at` matters only for the live metrics. The query owns the result. */
hf_status hf_measurement_take(const hf_measurement **out, const hf_selection *selection, hf_metric metric, hf_at at,
                              hf_error *error);

/* The total of the live rows at HF_AT_END. It gathers no quality, and so reads no history. */
hf_status hf_measure_live_total(hf_tally *out, const hf_selection *selection, hf_error *error);

/* The moment at which HF_AT_END reads processes. With none selected, that of the newest import. */
int64_t hf_measurement_moment_ms(const hf_selection *selection);
