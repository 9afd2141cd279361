#include "analysis/contrast.h"

#include <math.h>

/* How far the exact runs of one side may differ and still count as repeating. */
static const double REPEAT_TOLERANCE = 0.005;
/* Sums of the same numbers in another order differ by less. */
static const double ROUNDING = 1e-9;

const char *hf_verdict_name(hf_verdict verdict) {
    return (const char *const[]){"no_change", "inconclusive", "improvement", "regression"}[verdict];
}

void hf_contrast_init(hf_contrast *out, const hf_rates rates[HF_SIDE_COUNT], double *const scales[HF_SIDE_COUNT],
                      const hf_spread *prior) {
    hf_estimate_sides(out->sides, rates, scales);
    hf_spread_update(&out->belief, prior, out->sides);
    out->is_direct = false;
}

bool hf_rates_repeat(const hf_rates rates[HF_SIDE_COUNT]) {
    for (int side = 0; side < HF_SIDE_COUNT; side++) {
        if (!rates[side].evidence->is_repeatable) return false;
        double least = INFINITY, most = 0;
        for (size_t i = 0; i < rates[side].count; i++) {
            least = fmin(least, rates[side].values[i]);
            most = fmax(most, rates[side].values[i]);
        }
        if (most - least > REPEAT_TOLERANCE * most) return false;
    }
    return true;
}

/* What one sample adds to the side's mean. */
static double sample_worth(const hf_estimate *side) { return side->grain * side->reach; }
/* With half a sample more, since none is common and has no logarithm. */
static double padded_mean(const hf_estimate *side) { return side->mean + sample_worth(side) / 2; }

static double change_of(double base, double head) {
    if (fabs(head - base) <= ROUNDING * base) return 0;
    return base > 0 ? head / base - 1 : INFINITY;
}

/* Of the log of the side's mean. */
static hf_error_model side_error(const hf_estimate *side) {
    return (hf_error_model){sample_worth(side) > 0 ? sample_worth(side) / padded_mean(side) : 0, side->concentration,
                            side->seen};
}

static hf_error_model ratio_error(const hf_contrast *contrast) {
    const hf_error_model base = side_error(&contrast->sides[HF_BASE]), head = side_error(&contrast->sides[HF_HEAD]);
    return (hf_error_model){base.sampling + head.sampling, base.concentration + head.concentration,
                            base.seen + head.seen};
}

hf_change hf_contrast_change(const hf_contrast *contrast) {
    const hf_estimate *base = &contrast->sides[HF_BASE], *head = &contrast->sides[HF_HEAD];
    const double change = change_of(base->mean, head->mean);
    hf_change out = {base->mean, head->mean, change, change, change};
    if (contrast->is_direct || isinf(change)) return out;
    if (base->mean <= 0) {
        if (base->reach > 0 || head->reach > 0) out.low = -1, out.high = INFINITY;
        return out;
    }
    const double factor = exp(hf_spread_quantile(&contrast->belief, ratio_error(contrast), HF_INTERVAL_MISS));
    out.low = (1 + change) / factor - 1;
    out.high = (head->mean > 0 ? 1 + change : padded_mean(head) / base->mean) * factor - 1;
    return out;
}

/* The two sides as they would be if they shared one mean. */
typedef struct {
    double mean, head_part;
    hf_error_model error;
} shared_mean;

static shared_mean share_mean(const hf_contrast *contrast) {
    const hf_estimate *base = &contrast->sides[HF_BASE], *head = &contrast->sides[HF_HEAD];
    const double middle = (base->mean + head->mean) / 2, spread = hf_spread_variance(&contrast->belief);
    const double grain = (base->grain * base->mean + head->grain * head->mean) / (2 * middle);
    const double base_variance = grain * base->reach / middle + spread * base->concentration;
    const double head_variance = grain * head->reach / middle + spread * head->concentration;
    shared_mean out = {.head_part = base_variance / (base_variance + head_variance), .error = ratio_error(contrast)};
    out.mean = base->mean + out.head_part * (head->mean - base->mean);
    out.error.sampling = grain * (base->reach + head->reach) / out.mean;
    return out;
}

double hf_contrast_p(const hf_contrast *contrast) {
    const hf_estimate *base = &contrast->sides[HF_BASE], *head = &contrast->sides[HF_HEAD];
    if (change_of(base->mean, head->mean) == 0) return 1;
    if (contrast->is_direct) return 0;
    /* A log ratio overstates a side that drops towards zero, and a difference overstates a small side that jumps. The
     * smaller of the two holds whichever way the instances are skewed. */
    const shared_mean shared = share_mean(contrast);
    const double ratio =
        (head->mean > 0 ? head->mean : padded_mean(head)) / (base->mean > 0 ? base->mean : padded_mean(base));
    const double gap = fmin(fabs(log(ratio)), fabs(head->mean - base->mean) / shared.mean);
    return hf_spread_tail(&contrast->belief, shared.error, gap);
}

void hf_contrast_variance(double *out_sampling, double *out_spread, const hf_contrast *contrast) {
    const hf_error_model error = ratio_error(contrast);
    *out_sampling = error.sampling;
    *out_spread = fmax(error.concentration * hf_spread_variance(&contrast->belief), error.seen - error.sampling);
}

double hf_contrast_detectable(const hf_contrast *contrast, double alpha, double min_effect) {
    if (contrast->is_direct) return min_effect;
    if (contrast->sides[HF_BASE].mean <= 0) return INFINITY;
    const shared_mean shared = share_mean(contrast);
    const double critical = hf_spread_quantile(&contrast->belief, shared.error, alpha);
    const double gap = fmax(critical, log1p(min_effect)) + hf_spread_quantile(&contrast->belief, shared.error, 0.2);
    return shared.head_part * gap < 1 ? fmax(expm1(gap), gap / (1 - shared.head_part * gap)) : INFINITY;
}

void hf_contrast_bounds(double *out_low, double *out_high, const hf_contrast *contrast, int side) {
    const hf_estimate *estimate = &contrast->sides[side];
    const double factor =
        contrast->is_direct ? 1 : exp(hf_spread_quantile(&contrast->belief, side_error(estimate), HF_INTERVAL_MISS));
    *out_low = estimate->mean / factor;
    *out_high = (estimate->mean > 0 ? estimate->mean : padded_mean(estimate)) * factor;
}

hf_verdict hf_change_verdict(const hf_change *change, bool is_significant, double min_effect) {
    if (is_significant && change->change != 0 && fabs(change->change) >= min_effect - ROUNDING)
        return change->change > 0 ? HF_REGRESSION : HF_IMPROVEMENT;
    return change->low >= -min_effect && change->high <= min_effect ? HF_NO_CHANGE : HF_INCONCLUSIVE;
}
