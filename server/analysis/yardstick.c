/* Much of what differs between instances, such as their traffic, lifts all their functions alike. Dividing it out
 * leaves rows that vary independently, and only such rows can tell each other how large a spread to expect. */
#include "analysis/trial.h"

#include <math.h>

#include "analysis/median.h"

enum { LEAST_FUNCTIONS = 2, MOST_FUNCTIONS = 100 };
/* A function whose sampling error in one instance is larger than this says little about anything else. */
static const double NOISIEST = 0.2;

typedef struct {
    hf_rates rates[HF_SIDE_COUNT];
    hf_estimate sides[HF_SIDE_COUNT];
} member;

static bool is_well_sampled(const hf_estimate *side) {
    return side->mean > 0 && side->grain * side->reach / side->concentration <= NOISIEST * NOISIEST * side->mean;
}

/* The half sample keeps a witness that has hardly any near the middle. */
static double height(const member *m, int side, size_t index) {
    const hf_witness *witness = hf_evidence_witness(m->rates[side].evidence, index);
    const double middle = sqrt(m->sides[HF_BASE].mean * m->sides[HF_HEAD].mean);
    const double padding = m->sides[side].grain * (double)witness->sample_bytes / witness->exposure / 2 + 1e-3 * middle;
    return (m->rates[side].values[index] + padding) / (middle + padding);
}

static void find_scales(hf_yardstick *out, const member *members, size_t count) {
    double heights[MOST_FUNCTIONS];
    for (int side = 0; side < HF_SIDE_COUNT; side++) {
        out->scales[side] = g_new(double, members[0].rates[side].count);
        for (size_t witness = 0; witness < members[0].rates[side].count; witness++) {
            for (size_t i = 0; i < count; i++) heights[i] = height(&members[i], side, witness);
            out->scales[side][witness] = hf_median(heights, count);
        }
    }
    for (size_t i = 0; i < count; i++) heights[i] = members[i].sides[HF_HEAD].mean / members[i].sides[HF_BASE].mean;
    out->shift = hf_median(heights, count) - 1;
}

static void take_census(hf_yardstick *out, const member *members, size_t count) {
    out->likelihoods = g_new(hf_spread, count);
    for (size_t i = 0; i < count; i++) {
        hf_estimate sides[HF_SIDE_COUNT];
        hf_estimate_sides(sides, members[i].rates, out->scales);
        hf_spread_likelihood(&out->likelihoods[i], sides);
    }
    hf_spread_census_take(&out->census, out->likelihoods, count);
}

void hf_yardstick_init(hf_yardstick *out, const hf_question *question, const hf_finding *findings, size_t count) {
    *out = (hf_yardstick){.functions = g_array_new(false, false, sizeof(uint32_t)), .shift = NAN};
    g_autofree member *members = g_new(member, MOST_FUNCTIONS);
    size_t used = 0;
    for (size_t i = 0; i < MIN(count, MOST_FUNCTIONS); i++) {
        member *m = &members[used];
        hf_finding_rates(m->rates, question, &findings[i]);
        hf_estimate_sides(m->sides, m->rates, NULL);
        if (!findings[i].has_net && is_well_sampled(&m->sides[HF_BASE]) && is_well_sampled(&m->sides[HF_HEAD]))
            used = g_array_append_val(out->functions, findings[i].function)->len;
        else
            hf_rates_fini_sides(m->rates);
    }
    if (used >= LEAST_FUNCTIONS) {
        find_scales(out, members, used);
        take_census(out, members, used);
    }
    for (size_t i = 0; i < used; i++) hf_rates_fini_sides(members[i].rates);
}

void hf_yardstick_fini(hf_yardstick *yardstick) {
    for (int side = 0; side < HF_SIDE_COUNT; side++) g_free(yardstick->scales[side]);
    g_clear_pointer(&yardstick->functions, g_array_unref);
    g_free(yardstick->likelihoods);
}

void hf_yardstick_contrasts(hf_contrast *out_plain, hf_contrast *out_relative, const hf_yardstick *yardstick,
                            uint32_t function, const hf_rates rates[HF_SIDE_COUNT]) {
    const hf_spread *own = NULL;
    for (guint i = 0; i < yardstick->functions->len; i++)
        if (g_array_index(yardstick->functions, uint32_t, i) == function) own = &yardstick->likelihoods[i];
    hf_spread prior;
    hf_spread_census_prior(&prior, &yardstick->census, own);
    hf_contrast_init(out_plain, rates, NULL, &prior);
    hf_contrast_init(out_relative, rates, yardstick->scales, &prior);
}
