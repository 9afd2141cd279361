/* The steps of hf_judge. Private to this module. */
#pragma once

#include "analysis/verdict.h"

/* The well-sampled functions of one measure, as a yardstick for each other. */
typedef struct {
    double *scales[HF_SIDE_COUNT]; /* By witness: how high the median function is there. NULL with too few functions. */
    GArray *functions;
    hf_spread *likelihoods; /* In the order of `functions`. */
    hf_spread_census census;
    double shift; /* The median function's change. */
} hf_yardstick;

/* `findings` are those of one measure's functions, the largest share first. */
void hf_yardstick_init(hf_yardstick *out, const hf_question *question, const hf_finding *findings, size_t count);
void hf_yardstick_fini(hf_yardstick *yardstick);
/* A function's rates as they are, and divided by the scales, which must exist. Both expect the spread that the other
 * functions have. */
void hf_yardstick_contrasts(hf_contrast *out_plain, hf_contrast *out_relative, const hf_yardstick *yardstick,
                            uint32_t function, const hf_rates rates[HF_SIDE_COUNT]);

/* The work on one measure. */
typedef struct {
    const hf_question *question;
    hf_yardstick yardstick;
    bool repeats; /* Exact runs, nearly all of whose functions give the same figures within each side. */
    hf_contrast total;
} hf_trial;

/* Adds a finding for each function and one for the total. Those that could be flagged are examined. */
void hf_trial_run(hf_trial *out, hf_answer *answer, const hf_question *question, hf_measure measure);
/* Fills in a finding's figures, unless that is done. */
void hf_trial_examine(const hf_trial *trial, hf_finding *finding);
/* At the level that the finding had to meet. */
double hf_trial_detectable(const hf_trial *trial, const hf_finding *finding, double alpha);

/* Whether unequal traffic, and not the code, made the finding's figures differ. `sides` are the estimates of `rates`.
 */
bool hf_follows_traffic(const hf_question *question, const hf_finding *finding, const hf_rates rates[HF_SIDE_COUNT],
                        const hf_estimate sides[HF_SIDE_COUNT]);

/* For a flagged or accepted finding, and for one whose blocks only the allocator's rounding made dearer. */
void hf_explain_causes(hf_finding *finding, const hf_answer *answer, const hf_question *question);
/* Finds the stack that changed most for each finding. */
void hf_explain_stacks(hf_answer *answer, const hf_question *question);

/* An array of hf_limit_check. */
GArray *hf_check_limits(const hf_question *question, const GArray *kin);

static inline const hf_evidence *hf_question_evidence(const hf_question *question, int side, hf_measure measure) {
    return &question->sides[side].readings[hf_measure_reading(measure)];
}
