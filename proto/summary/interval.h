/* 95% intervals for sampled totals. */
#pragma once

#include <stdint.h>

#include "summary/tally.h"

typedef struct {
    double low, high;
} hf_interval;

/* `sample_bytes` is the largest mean gap among the instances that the tally sums. The interval has no width when that
 * is 1, and always has some otherwise, even around a tally with no samples. */
hf_interval hf_interval_of_bytes(const hf_tally *tally, uint64_t sample_bytes);
hf_interval hf_interval_of_objects(const hf_tally *tally, uint64_t sample_bytes);

/* For the bytes at a sampled peak. The largest of many noisy readings reads high, so this reaches further down. */
hf_interval hf_interval_of_peak(const hf_tally *tally, uint64_t sample_bytes);
