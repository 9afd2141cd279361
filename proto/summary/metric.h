/* What can be measured. */
#pragma once

#include <stdbool.h>

#include "summary/interval.h"

typedef enum { HF_ALLOC_BYTES, HF_ALLOC_OBJECTS, HF_LIVE_BYTES, HF_LIVE_OBJECTS, HF_PEAK_BYTES } hf_metric;

/* As users spell them, in the order of hf_metric. */
#define HF_METRIC_NAMES "alloc_bytes", "alloc_objects", "live_bytes", "live_objects", "peak_bytes"

static inline bool hf_metric_is_live(hf_metric metric) { return metric == HF_LIVE_BYTES || metric == HF_LIVE_OBJECTS; }

static inline bool hf_metric_is_objects(hf_metric metric) {
    return metric == HF_ALLOC_OBJECTS || metric == HF_LIVE_OBJECTS;
}

static inline double hf_metric_value(hf_metric metric, const hf_tally *tally) {
    return hf_metric_is_objects(metric) ? tally->objects : tally->bytes;
}

static inline hf_interval hf_metric_interval(hf_metric metric, const hf_tally *tally, uint64_t sample_bytes) {
    if (metric == HF_PEAK_BYTES) return hf_interval_of_peak(tally, sample_bytes);
    return (hf_metric_is_objects(metric) ? hf_interval_of_objects : hf_interval_of_bytes)(tally, sample_bytes);
}
