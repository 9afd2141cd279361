#include "summary/interval.h"

#include <math.h>

static const double Z_95 = 1.959964;
/* A flat heap that turns over 10^8 times peaks this many deviations high. */
static const double Z_PEAK = 6;
/* With no sample to tell the size of what was missed, assume the smallest common block. */
static const double SMALL_BLOCK_BYTES = 16;

/* A score interval: the truths t from which the estimate is z deviations away, where the variance at t is the estimated
 * one plus `step` for each unit from the estimate to t. With few samples, estimate +- z deviations would be too low. */
static double score_bound(double estimate, double variance, double step, double z) {
    return fmax(0, estimate + z * z * step / 2 + z * sqrt(variance + z * z * step * step / 4));
}

/* Downward, variance falls in step with the estimate. Upward it grows at least by `unseen_step`, since what was missed
 * need not be like what was seen. */
static hf_interval score_interval(double estimate, double variance, double unseen_step, double z_low) {
    const double seen_step = estimate > 0 ? variance / estimate : 0;
    return (hf_interval){score_bound(estimate, variance, seen_step, -z_low),
                         score_bound(estimate, variance, fmax(seen_step, unseen_step), Z_95)};
}

/* Blocks of T bytes in all go unsampled with chance exp(-T / gap), whatever their sizes, so the step is the gap. The
 * margin covers the lumps in which nearly certain blocks go missing. */
static double unseen_bytes(uint64_t sample_bytes) { return sample_bytes > 1 ? 1.25 * (double)sample_bytes : 0; }

hf_interval hf_interval_of_bytes(const hf_tally *tally, uint64_t sample_bytes) {
    return score_interval(tally->bytes, tally->bytes_variance, unseen_bytes(sample_bytes), Z_95);
}

hf_interval hf_interval_of_objects(const hf_tally *tally, uint64_t sample_bytes) {
    const double block_bytes =
        tally->bytes > 0 && tally->objects > 0 ? tally->bytes / tally->objects : SMALL_BLOCK_BYTES;
    return score_interval(tally->objects, tally->objects_variance, unseen_bytes(sample_bytes) / block_bytes, Z_95);
}

hf_interval hf_interval_of_peak(const hf_tally *tally, uint64_t sample_bytes) {
    return score_interval(tally->bytes, tally->bytes_variance, unseen_bytes(sample_bytes), Z_PEAK);
}
