/* Two selections, compared. docs/compare.md has the meaning of each option. */
#pragma once

#include "compare/study.h"

typedef struct {
    const char *selectors[HF_SIDE_COUNT];
    hf_range ranges[HF_SIDE_COUNT];
    unsigned measures; /* Zero for the usual ones. */
    hf_study_options study;
    double min_effect;
    int64_t look;       /* Or zero. */
    const char *budget; /* JSON, or NULL. */
    size_t limit;
} hf_comparison_options;

/* It points into itself and the query, so it cannot be moved. */
typedef struct {
    const hf_selection *selections[HF_SIDE_COUNT];
    hf_study study;
    hf_budget budget;
    hf_question question;
    hf_answer answer;
    hf_measure lead;       /* The verdict rests on it, unless measures were given. */
    unsigned unjudged;     /* Measures that were wanted, but that the sides do not both have. */
    bool has_one_side;     /* The same selector and range were given twice. */
    const char *shortfall; /* NULL, or what a cluster could not give. */
    char *reason;
} hf_comparison;

/* HF_ERR_MALFORMED: a selector or the budget is. HF_ERR_NOT_FOUND: a side has no data. HF_ERR_MISMATCH: the options ask
 * for what a side lacks, or two selectors name the same data. HF_ERR_LIMIT: the budget or the selection is too large.
 */
hf_status hf_comparison_new(hf_comparison **out, hf_query *query, const hf_comparison_options *options,
                            hf_error *error);
void hf_comparison_free(hf_comparison *comparison);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(hf_comparison, hf_comparison_free)

/* "more_calls" and so on. */
const char *hf_cause_name(const hf_cause *cause);
/* Release each with g_free. */
char *hf_cause_text(const hf_comparison *comparison, const hf_finding *finding, const hf_cause *cause);
char *hf_comparison_advice(const hf_comparison *comparison);

/* Private. */
hf_status hf_budget_parse(hf_budget *budget, const char *json, hf_error *error);
char *hf_comparison_reason(const hf_comparison *comparison);
void hf_comparison_add_notes(hf_comparison *comparison);

/* "live bytes and peak bytes" */
void hf_append_measures(GString *out, unsigned measures);
