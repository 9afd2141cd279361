#include "analysis/value.h"

#include <math.h>

#include "summary/interval.h"

static void contrast_of(hf_contrast *out, const hf_evidence *base, const hf_evidence *head, uint32_t function,
                        hf_amount amount) {
    hf_rates rates[HF_SIDE_COUNT];
    for (int side = 0; side < HF_SIDE_COUNT; side++) {
        hf_rates_init(&rates[side], side == HF_BASE ? base : head, amount);
        hf_rates_add(&rates[side], function, 1);
    }
    hf_contrast_init(out, rates, NULL, hf_spread_usual());
    out->is_direct = hf_rates_repeat(rates);
    hf_rates_fini_sides(rates);
}

/* The most small blocks, for each unit of exposure, that all the sampled witnesses together may have missed. */
static double unseen_objects(const hf_evidence *evidence) {
    double reach = 0;
    for (size_t i = 0; i < evidence->witnesses->len; i++) {
        const hf_witness *witness = hf_evidence_witness(evidence, i);
        const double unseen = hf_interval_of_objects(&(hf_tally){0}, witness->sample_bytes).high;
        if (unseen > 0) reach += witness->exposure / unseen;
    }
    return reach > 0 ? 1 / reach : 0;
}

hf_value hf_value_of(const hf_evidence *evidence, uint32_t function, hf_amount amount) {
    if (!evidence->witnesses->len) return (hf_value){NAN, NAN, NAN};
    hf_contrast contrast;
    contrast_of(&contrast, evidence, evidence, function, amount);
    contrast.sides[HF_BASE].degrees = 0; /* The same witnesses must not be heard twice. */
    hf_spread_update(&contrast.belief, hf_spread_usual(), contrast.sides);
    hf_value out = {.value = contrast.sides[HF_HEAD].mean};
    hf_contrast_bounds(&out.low, &out.high, &contrast, HF_HEAD);
    const double half = amount == HF_AMOUNT_OBJECTS ? unseen_objects(evidence) / 2 : 0;
    if (half > 0) out.high = out.value + half + hypot(out.high - out.value, half);
    return out;
}

hf_verdict hf_step_between(hf_change *out, const hf_evidence *base, const hf_evidence *head, uint32_t function,
                           hf_amount amount, double alpha, double min_effect) {
    hf_contrast contrast;
    contrast_of(&contrast, base, head, function, amount);
    *out = hf_contrast_change(&contrast);
    return hf_change_verdict(out, hf_contrast_p(&contrast) <= alpha, min_effect);
}
