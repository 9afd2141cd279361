/* One amount of some functions across the witnesses of one side: its mean, and what is known of that mean's error. */
#pragma once

#include "analysis/evidence.h"

typedef struct {
    const hf_evidence *evidence;
    hf_amount amount;
    double *values; /* By witness, for each unit of exposure. */
    size_t count;
    double variance; /* From sampling, before dividing by exposure, summed over the witnesses. */
    double sampled;  /* The sum of amount times sampling gap, with which that variance grows. */
    double per_byte; /* The amount that one byte stands for; zero while there is none. */
} hf_rates;

/* Starts with no function. */
void hf_rates_init(hf_rates *rates, const hf_evidence *evidence, hf_amount amount);
void hf_rates_fini_sides(hf_rates rates[HF_SIDE_COUNT]);
void hf_rates_add(hf_rates *rates, uint32_t function, double factor);

/* The variance of `mean` is `grain * reach * mean + concentration * (spread * mean)^2`, where `spread` is the relative
 * deviation between instances. */
typedef struct {
    double mean;
    double grain;         /* One sample's worth, for each byte of sampling gap. Zero for blocks that are all sampled. */
    double reach;         /* Gap over exposure, as the witnesses' weights combine it. Zero when exact. */
    double concentration; /* One over the effective number of witnesses. */
    double degrees;       /* Of freedom, in `scatter`. */
    double scatter;       /* The relative variance seen between witnesses. */
    double noise;         /* What sampling alone would make of `scatter`. */
    double seen;          /* The relative variance of `mean`, from the witnesses' differences alone. */
} hf_estimate;

/* Both sides at once, so that one with no samples can borrow the other's grain. `scales` may be NULL, or multiplies
 * each witness's exposure. */
void hf_estimate_sides(hf_estimate out[HF_SIDE_COUNT], const hf_rates rates[HF_SIDE_COUNT],
                       double *const scales[HF_SIDE_COUNT]);
