/* One side's value of a function, and the step to it from another side: the makings of limits and trends. */
#pragma once

#include "analysis/contrast.h"

typedef struct {
    double value, low, high;
} hf_value;

/* With a 95% interval. All NAN if there is no witness. */
hf_value hf_value_of(const hf_evidence *evidence, uint32_t function, hf_amount amount);

/* Both sides have witnesses. */
hf_verdict hf_step_between(hf_change *out, const hf_evidence *base, const hf_evidence *head, uint32_t function,
                           hf_amount amount, double alpha, double min_effect);
