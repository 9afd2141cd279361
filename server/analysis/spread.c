#include "analysis/spread.h"

#include <math.h>

/* The ladder climbs by a tenth a step, from 0.14% to 270%, and has HF_ASSUMED_SPREAD as a rung. */
static const double STEP_RATIO = 1.1;
enum { ASSUMED_STEP = 54 };
/* Between these, every doubling of the spread is thought about as likely as any other. */
static const double USUAL_LOW = 0.005, USUAL_HIGH = 0.25;
/* The usual belief counts as this many rows, and as this part of any census at least: rows that rise and fall together
 * are fewer witnesses than they seem. */
static const double USUAL_ROWS = 3, USUAL_PART = 0.1;
static const double LEAST_DEGREES = 0.5, NEGLIGIBLE = 1e-18;
enum { CENSUS_ROUNDS = 12, QUANTILE_ROUNDS = 14 };

static struct {
    double variances[HF_SPREAD_STEPS];
    hf_spread usual;
} ladder;

static void normalise(hf_spread *belief) {
    double sum = 0;
    for (int k = 0; k < HF_SPREAD_STEPS; k++) sum += belief->chances[k];
    for (int k = 0; k < HF_SPREAD_STEPS; k++) belief->chances[k] /= sum;
}

__attribute__((constructor)) static void build_ladder(void) {
    for (int k = 0; k < HF_SPREAD_STEPS; k++) {
        const double spread = HF_ASSUMED_SPREAD * pow(STEP_RATIO, k - ASSUMED_STEP);
        ladder.variances[k] = spread * spread;
        ladder.usual.chances[k] = 1 / (1 + USUAL_LOW / spread) / (1 + pow(spread / USUAL_HIGH, 4));
    }
    normalise(&ladder.usual);
}

const hf_spread *hf_spread_usual(void) { return &ladder.usual; }

bool hf_spread_is_seen(const hf_estimate sides[HF_SIDE_COUNT]) {
    return sides[HF_BASE].degrees + sides[HF_HEAD].degrees >= LEAST_DEGREES;
}

void hf_spread_likelihood(hf_spread *out, const hf_estimate sides[HF_SIDE_COUNT]) {
    double best = -INFINITY;
    for (int k = 0; k < HF_SPREAD_STEPS; k++) {
        out->chances[k] = 0;
        for (int side = 0; side < HF_SIDE_COUNT; side++) {
            const double expected = sides[side].noise + ladder.variances[k];
            out->chances[k] -= sides[side].degrees / 2 * (log(expected) + sides[side].scatter / expected);
        }
        best = fmax(best, out->chances[k]);
    }
    for (int k = 0; k < HF_SPREAD_STEPS; k++) out->chances[k] = exp(fmax(out->chances[k] - best, -100));
}

static void combine(hf_spread *out, const hf_spread *prior, const hf_spread *likelihood) {
    for (int k = 0; k < HF_SPREAD_STEPS; k++) out->chances[k] = prior->chances[k] * likelihood->chances[k];
    normalise(out);
}

void hf_spread_update(hf_spread *out, const hf_spread *prior, const hf_estimate sides[HF_SIDE_COUNT]) {
    if (!hf_spread_is_seen(sides)) {
        *out = (hf_spread){.chances[ASSUMED_STEP] = 1};
        return;
    }
    hf_spread likelihood;
    hf_spread_likelihood(&likelihood, sides);
    combine(out, prior, &likelihood);
}

static void blend_with_usual(hf_spread *out, const hf_spread *votes, size_t count) {
    const double usual_rows = fmax(USUAL_ROWS, USUAL_PART * (double)count);
    for (int k = 0; k < HF_SPREAD_STEPS; k++)
        out->chances[k] = fmax(votes->chances[k], 0) + usual_rows * ladder.usual.chances[k];
    normalise(out);
}

/* Expectation-maximisation, stopped early so that the result stays smooth. */
void hf_spread_census_take(hf_spread_census *out, const hf_spread *likelihoods, size_t count) {
    *out = (hf_spread_census){.count = count};
    for (int round = 0; round < CENSUS_ROUNDS; round++) {
        blend_with_usual(&out->prior, &out->votes, count);
        out->votes = (hf_spread){0};
        for (size_t i = 0; i < count; i++) {
            hf_spread belief;
            combine(&belief, &out->prior, &likelihoods[i]);
            for (int k = 0; k < HF_SPREAD_STEPS; k++) out->votes.chances[k] += belief.chances[k];
        }
    }
}

void hf_spread_census_prior(hf_spread *out, const hf_spread_census *census, const hf_spread *own) {
    hf_spread votes = census->votes, belief = {0};
    if (own) combine(&belief, &census->prior, own);
    for (int k = 0; k < HF_SPREAD_STEPS; k++) votes.chances[k] -= belief.chances[k];
    blend_with_usual(out, &votes, census->count);
}

static double variance_at(hf_error_model model, int step) {
    return fmax(model.sampling + model.concentration * ladder.variances[step], model.seen);
}

double hf_spread_tail(const hf_spread *belief, hf_error_model model, double size) {
    double tail = 0;
    for (int k = 0; k < HF_SPREAD_STEPS; k++)
        if (belief->chances[k] > NEGLIGIBLE) tail += belief->chances[k] * erfc(size / sqrt(2 * variance_at(model, k)));
    return fmin(tail, 1);
}

double hf_spread_quantile(const hf_spread *belief, hf_error_model model, double chance) {
    double low = sqrt(variance_at(model, 0)), high = 10 * sqrt(variance_at(model, HF_SPREAD_STEPS - 1));
    for (int round = 0; round < QUANTILE_ROUNDS; round++) {
        const double middle = sqrt(low * high);
        *(hf_spread_tail(belief, model, middle) > chance ? &low : &high) = middle;
    }
    return high;
}

double hf_spread_variance(const hf_spread *belief) {
    int step = 0;
    for (double below = belief->chances[0]; below < 0.5 && step < HF_SPREAD_STEPS - 1;)
        below += belief->chances[++step];
    return ladder.variances[step];
}
