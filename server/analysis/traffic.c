/* Dividing by work makes most allocations independent of traffic. It does the opposite to a function that runs on a
 * timer or once at start-up, and does nothing for a heap that grows with each request. Such a row is known by being
 * unchanged in the unit that suits it. */
#include "analysis/trial.h"

#include <math.h>

/* In its own unit, a row may keep this part of its change, and no more than this much. */
static const double PART_LEFT = 0.25, MOST_LEFT = 0.2;
static const double RARE_CALLS = 0.5, FAR_LESS_SCATTER = 0.25, TELLING_DEGREES = 3, TELLING_ERRORS = 3;
static const double KNOWN_SLOPE_ERROR = 0.15;

typedef double (*unit_fn)(const hf_witness *witness);

static double per_instance(const hf_witness *witness) { return 1 / witness->exposure; }
static double per_second(const hf_witness *witness) { return witness->seconds / witness->exposure; }
static double per_traffic(const hf_witness *witness) { return witness->traffic > 0 ? witness->traffic : NAN; }

static bool is_unchanged(hf_estimate out[HF_SIDE_COUNT], unit_fn unit, const hf_finding *finding,
                         const hf_rates rates[HF_SIDE_COUNT]) {
    double *scales[HF_SIDE_COUNT];
    for (int side = 0; side < HF_SIDE_COUNT; side++) {
        scales[side] = g_new(double, rates[side].count);
        for (size_t i = 0; i < rates[side].count; i++)
            scales[side][i] = unit(hf_evidence_witness(rates[side].evidence, i));
    }
    hf_estimate_sides(out, rates, scales);
    for (int side = 0; side < HF_SIDE_COUNT; side++) g_free(scales[side]);
    return fabs(log(out[HF_HEAD].mean / out[HF_BASE].mean)) <
           fmin(PART_LEFT * fabs(log1p(finding->net.change)), MOST_LEFT);
}

static double scatter_of(const hf_estimate sides[HF_SIDE_COUNT]) {
    return sides[HF_BASE].scatter * sides[HF_BASE].degrees + sides[HF_HEAD].scatter * sides[HF_HEAD].degrees;
}

/* Code that allocates twice as much may also serve half as many requests. So a fixed cost needs a second sign: it
 * allocates in few requests, or its instances agree far better in the other unit. */
static bool is_fixed(unit_fn unit, const hf_question *question, const hf_finding *finding,
                     const hf_rates rates[HF_SIDE_COUNT], const hf_estimate sides[HF_SIDE_COUNT]) {
    hf_estimate other[HF_SIDE_COUNT];
    if (!is_unchanged(other, unit, finding, rates)) return false;
    for (int side = 0; question->per == HF_PER_WORK && side < HF_SIDE_COUNT; side++)
        if (hf_evidence_mean(rates[side].evidence, finding->function, HF_AMOUNT_OBJECTS) < RARE_CALLS) return true;
    return other[HF_BASE].degrees + other[HF_HEAD].degrees >= TELLING_DEGREES &&
           scatter_of(other) < FAR_LESS_SCATTER * scatter_of(sides);
}

/* A line through the instances' heaps against the log of their traffic, within the sides. */
typedef struct {
    double slope, error; /* NAN if it cannot be told. */
    double shift;        /* Of the log of traffic, from base to head. */
} line_fit;

static line_fit fit_traffic(const hf_rates rates[HF_SIDE_COUNT], const hf_estimate sides[HF_SIDE_COUNT]) {
    double centres[HF_SIDE_COUNT] = {0}, xx = 0, xy = 0, yy = 0, degrees = -1;
    for (int side = 0; side < HF_SIDE_COUNT; side++) {
        const hf_evidence *evidence = rates[side].evidence;
        for (size_t i = 0; i < rates[side].count; i++)
            centres[side] += log(per_traffic(hf_evidence_witness(evidence, i))) / (double)rates[side].count;
        for (size_t i = 0; i < rates[side].count; i++) {
            const double x = log(per_traffic(hf_evidence_witness(evidence, i))) - centres[side];
            const double y = rates[side].values[i] / sides[side].mean - 1;
            xx += x * x, xy += x * y, yy += y * y;
        }
        degrees += (double)rates[side].count - 1;
    }
    const double slope = xy / xx, error = sqrt(fmax(0, yy - slope * xy) / degrees / xx);
    return (line_fit){slope, degrees >= TELLING_DEGREES ? error : NAN, centres[HF_HEAD] - centres[HF_BASE]};
}

/* A heap may be fixed, in proportion to traffic, or like a cache that is partly full anywhere between. Without
 * instances to show which, only a change in proportion is put down to traffic. */
static bool heap_follows(const hf_finding *finding, const hf_rates rates[HF_SIDE_COUNT],
                         const hf_estimate sides[HF_SIDE_COUNT]) {
    const line_fit line = fit_traffic(rates, sides);
    const hf_change *net = &finding->net;
    const double explained = fmin(1, line.slope + TELLING_ERRORS * line.error) * fabs(line.shift);
    const double unexplained = fabs(log1p(net->change > 0 ? net->low : net->high)) - explained;
    if (line.slope > TELLING_ERRORS * line.error && line.shift * net->change > 0 &&
        unexplained < log1p(finding->min_effect))
        return true;
    hf_estimate other[HF_SIDE_COUNT];
    return !(line.error < KNOWN_SLOPE_ERROR) && is_unchanged(other, per_traffic, finding, rates);
}

bool hf_follows_traffic(const hf_question *question, const hf_finding *finding, const hf_rates rates[HF_SIDE_COUNT],
                        const hf_estimate sides[HF_SIDE_COUNT]) {
    if (question->per == HF_PER_INSTANCE) return false;
    if (fabs(finding->net.change) < finding->min_effect || finding->net.low * finding->net.high <= 0) return false;
    if (hf_measure_reading(finding->measure) != HF_READING_ALLOCATED) return heap_follows(finding, rates, sides);
    return is_fixed(per_instance, question, finding, rates, sides) ||
           (question->per == HF_PER_WORK && is_fixed(per_second, question, finding, rates, sides));
}
