#include "summary/interval.h"

#include <math.h>

static const double Z_95 = 1.959964;
/* A flat heap that turns over 10^8 times peaks this many deviations high. */
static const double Z_PEAK = 6;
/* With no sample to tell the size of what was missed, assume the smallest common block. */
static const double SMALL_BLOCK_BYTES = 16;
/* The mean square of the samples' weights over their squared mean: 1 for one size, 1.25 for two that are 3 times apart.
 */
static const double MIXED_UNEVENNESS = 1.25;
static const double TELLING_SAMPLES = 30;

/* A score bound: the truth from which the estimate is z deviations down, where the variance grows by `step` for each
 * unit past the estimate. With few samples, estimate + z deviations would be too low. The step is at least
 * `unseen_step`, since what was missed need not be like what was seen. */
static double upper_bound(double estimate, double variance, double unseen_step) {
    const double half_step = Z_95 * fmax(estimate > 0 ? variance / estimate : 0, unseen_step) / 2;
    return estimate + Z_95 * (half_step + sqrt(variance + half_step * half_step));
}

/* Wilson and Hilferty's form of the exact bound for a Poisson count that is as noisy as the estimate. A score bound
 * would take one lucky sample of a small block for a sixth of a gap at least. */
static double lower_bound(double estimate, double variance, double z) {
    const double noise = estimate > 0 ? sqrt(variance) / estimate / 3 : 0;
    return estimate * pow(fmax(0, 1 - noise * noise - z * noise), 3);
}

static hf_interval bounds(double estimate, double variance, double unseen_step, double z_low) {
    return (hf_interval){lower_bound(estimate, variance, z_low), upper_bound(estimate, variance, unseen_step)};
}

/* Blocks of T bytes in all go unsampled with chance exp(-T / gap), whatever their sizes, so the step is the gap. The
 * margin covers the lumps in which nearly certain blocks go missing. */
static double unseen_bytes(uint64_t sample_bytes) { return sample_bytes > 1 ? 1.25 * (double)sample_bytes : 0; }

hf_interval hf_interval_of_bytes(const hf_tally *tally, uint64_t sample_bytes) {
    return bounds(tally->bytes, tally->bytes_variance, unseen_bytes(sample_bytes), Z_95);
}

/* Where many samples are alike, the blocks that were missed are taken to be like them too. Otherwise the stack may mix
 * sizes, and hide many small blocks behind few bytes. */
static double unseen_block_bytes(const hf_tally *tally) {
    if (tally->samples < TELLING_SAMPLES || tally->bytes <= 0 || tally->objects <= 0) return SMALL_BLOCK_BYTES;
    const double mean_bytes = tally->bytes / tally->objects;
    const double unevenness =
        tally->samples * (tally->objects_variance + tally->objects) / (tally->objects * tally->objects);
    return unevenness < MIXED_UNEVENNESS ? mean_bytes : fmin(mean_bytes, SMALL_BLOCK_BYTES);
}

hf_interval hf_interval_of_objects(const hf_tally *tally, uint64_t sample_bytes) {
    return bounds(tally->objects, tally->objects_variance, unseen_bytes(sample_bytes) / unseen_block_bytes(tally),
                  Z_95);
}

hf_interval hf_interval_of_peak(const hf_tally *tally, uint64_t sample_bytes) {
    return bounds(tally->bytes, tally->bytes_variance, unseen_bytes(sample_bytes), Z_PEAK);
}
