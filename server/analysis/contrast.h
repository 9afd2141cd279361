/* Two sides' estimates of one figure: how far apart they are, and whether chance can explain it. */
#pragma once

#include "analysis/spread.h"

/* The chance of a false alarm in a whole comparison, and the chance that an interval misses. */
#define HF_ALPHA 0.01
#define HF_INTERVAL_MISS 0.05

typedef enum { HF_NO_CHANGE, HF_INCONCLUSIVE, HF_IMPROVEMENT, HF_REGRESSION } hf_verdict;

const char *hf_verdict_name(hf_verdict verdict);
static inline bool hf_verdict_is_flag(hf_verdict verdict) { return verdict >= HF_IMPROVEMENT; }

/* `change` is a fraction, with a 95% interval. From a base of zero to more, all three are infinite. */
typedef struct {
    double base, head, change, low, high;
} hf_change;

typedef struct {
    hf_estimate sides[HF_SIDE_COUNT];
    hf_spread belief;
    bool is_direct; /* The figures have no error, and are compared as they stand. */
} hf_contrast;

/* `scales` as for hf_estimate_sides. */
void hf_contrast_init(hf_contrast *out, const hf_rates rates[HF_SIDE_COUNT], double *const scales[HF_SIDE_COUNT],
                      const hf_spread *prior);
/* Whether these are figures of exact runs that agree within each side, as lone runs do. */
bool hf_rates_repeat(const hf_rates rates[HF_SIDE_COUNT]);

hf_change hf_contrast_change(const hf_contrast *contrast);
/* Two-sided. Zero or one for a direct contrast. */
double hf_contrast_p(const hf_contrast *contrast);
/* The smallest growth that is, nine times in ten, both significant at `alpha` and at least `min_effect`. May be
 * infinite. */
double hf_contrast_detectable(const hf_contrast *contrast, double alpha, double min_effect);
/* The variance of the log of head over base, in its two parts. */
void hf_contrast_variance(double *out_sampling, double *out_spread, const hf_contrast *contrast);
/* A 95% interval for one side's mean. */
void hf_contrast_bounds(double *out_low, double *out_high, const hf_contrast *contrast, int side);

hf_verdict hf_change_verdict(const hf_change *change, bool is_significant, double min_effect);
