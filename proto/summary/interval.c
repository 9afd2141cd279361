#include "summary/interval.h"

#include <math.h>

/* A normal error passes these once in 40 times, and once in 20. */
static const double Z_40 = 1.959964, Z_20 = 1.644854;
/* A flat heap that turns over 10^8 times peaks this many deviations high. */
static const double Z_PEAK = 6;
/* No sample tells the size of what was missed, so assume the smallest common block. */
static const double SMALL_BLOCK_BYTES = 16;

/* The noisy part of an estimate, taken as a Poisson count of equal steps. The rest is certain. A step that is too small
 * only makes the lower bound cautious, so each kind of figure uses the least that its sums allow. */
typedef struct {
    double variance, step;
} noise;

/* A score bound: how far above the estimate lies the truth from which it is Z_40 deviations down, where the variance
 * grows by `step` for each unit past the estimate. With few samples, Z_40 of the estimate's own would be too little. */
static double reach_up(double variance, double step) {
    const double half_step = Z_40 * step / 2;
    return Z_40 * (half_step + sqrt(variance + half_step * half_step));
}

/* Wilson and Hilferty's form of the exact bound for a Poisson count. That bound is cautious by half a step on average,
 * and a third is given back once there are more than about three. With fewer, one lucky sample would pass for too much.
 */
static double reach_down(noise seen, double z) {
    if (seen.variance <= 0 || seen.step <= 0) return 0;
    const double steps = seen.variance / seen.step / seen.step;
    const double shape = steps + steps * steps / (steps * steps + 9) / 3, third = 1 / sqrt(shape) / 3;
    return seen.step * (steps - shape * pow(fmax(0, 1 - third * third - z * third), 3));
}

/* The top allows for steps that no sample showed. The further that takes it, the less often it is passed, and the
 * bottom takes the rest of the 5%. Between 2.5% and 5%, z is all but linear in the chance's logarithm. */
static hf_interval bounds(double estimate, noise seen, double unseen_step) {
    const double up = reach_up(seen.variance, fmax(seen.step, unseen_step));
    if (seen.variance <= 0) return (hf_interval){estimate, estimate + up};
    const double chance_above = erfc(up / sqrt(2 * (seen.variance + seen.step * up))) / 2;
    const double z_low = Z_40 + (Z_20 - Z_40) * log2((0.05 - chance_above) / 0.025);
    return (hf_interval){fmax(0, estimate - reach_down(seen, z_low)), estimate + up};
}

static double mean_step_bytes(const hf_tally *tally) {
    return tally->bytes > 0 ? tally->bytes_variance / tally->bytes : 0;
}

/* Blocks of T bytes in all go unsampled with chance exp(-T / gap), whatever their sizes, so the step is the gap. But
 * nearly certain blocks go missing in lumps. The margin covers those of up to 8 gaps, and a sixth of a block the larger
 * ones, until they are so certain that none will. */
static double unseen_step_bytes(const hf_tally *tally, uint64_t sample_bytes) {
    if (sample_bytes <= 1) return 0;
    const double deviation_bytes = sqrt(fmax(0, tally->bytes_variance));
    const double lump_bytes = deviation_bytes / fmax(2, 6 * sqrt(fmax(0, tally->objects_variance)));
    return fmax(1.25 * (double)sample_bytes, tally->objects > 0 ? lump_bytes : 0);
}

hf_interval hf_interval_of_bytes(const hf_tally *tally, uint64_t sample_bytes) {
    /* Large blocks add bytes and no variance, which the mean step takes for fine steps. There are no more steps than
     * samples. The gap itself will not do: some instances may sample more finely. */
    const double least_step = tally->samples > 0 ? sqrt(fmax(0, tally->bytes_variance) / tally->samples) : 0;
    const noise seen = {tally->bytes_variance, fmax(mean_step_bytes(tally), fmin(least_step, (double)sample_bytes))};
    return bounds(tally->bytes, seen, unseen_step_bytes(tally, sample_bytes));
}

/* The sampled blocks are certain, and only the rest is inferred. Imports round their counts of samples, so the rest is
 * kept to no less than one sample with all the variance would stand for. */
static noise noise_of_objects(const hf_tally *tally) {
    const double variance = fmax(0, tally->objects_variance);
    const double least = variance / (0.5 + sqrt(variance + 0.25));
    const double inferred = fmin(tally->objects, fmax(least, tally->objects - tally->samples));
    return (noise){variance, inferred > 0 ? variance / inferred : 0};
}

hf_interval hf_interval_of_objects(const hf_tally *tally, uint64_t sample_bytes) {
    const noise seen = noise_of_objects(tally);
    hf_interval out = bounds(tally->objects, seen, sample_bytes > 1 ? (double)sample_bytes / SMALL_BLOCK_BYTES : 0);
    /* A fraction above the sampled blocks would rule out that they are all there is. */
    if (seen.variance > 0) out.low = floor(out.low);
    return out;
}

hf_interval hf_interval_of_peak(const hf_tally *tally, uint64_t sample_bytes) {
    const double down = reach_down((noise){tally->bytes_variance, mean_step_bytes(tally)}, Z_PEAK);
    return (hf_interval){fmax(0, tally->bytes - down), hf_interval_of_bytes(tally, sample_bytes).high};
}
