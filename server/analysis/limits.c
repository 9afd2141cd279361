/* The head against the budget's absolute limits. */
#include "analysis/trial.h"

#include <math.h>

#include "analysis/value.h"

static void check(GArray *checks, const hf_question *question, const hf_rule *rule, hf_measure measure,
                  uint32_t function) {
    const hf_evidence *head = hf_question_evidence(question, HF_HEAD, measure);
    const hf_value value = hf_value_of(head, function, hf_measure_amount(measure));
    const double most = rule->value * (1 + 1e-9); /* A figure that is just at its limit is within it. */
    hf_limit_check result = {
        rule, hf_catalog_name(question->catalog, function), measure, value.value, value.low, .high = value.high};
    result.may_be_start_up =
        value.high > most && question->is_starting[HF_HEAD] && hf_measure_reading(measure) == HF_READING_ALLOCATED;
    result.verdict = value.high <= most                            ? HF_LIMIT_WITHIN
                     : value.low > most && !result.may_be_start_up ? HF_LIMIT_EXCEEDED
                                                                   : HF_LIMIT_INCONCLUSIVE;
    g_array_append_val(checks, result);
}

/* A function does not escape its limit by being renamed. */
static bool is_limited(const hf_rule *rule, const hf_catalog *catalog, const GArray *all_kin, uint32_t function) {
    const hf_kin *kin = &g_array_index(all_kin, hf_kin, function);
    return hf_rule_names(rule, catalog, function) ||
           (kin->status == HF_KIN_RENAMED && kin->from &&
            hf_rule_names(rule, catalog, g_array_index(kin->from, uint32_t, 0)));
}

GArray *hf_check_limits(const hf_question *question, const GArray *kin) {
    GArray *checks = g_array_new(false, false, sizeof(hf_limit_check));
    const hf_evidence *made = &question->sides[HF_HEAD].readings[HF_READING_ALLOCATED];
    const GArray *rules = question->budget->rules[HF_RULE_LIMIT];
    for (guint i = 0; i < rules->len; i++) {
        const hf_rule *rule = &g_array_index(rules, hf_rule, i);
        const hf_measure measure = (hf_measure)g_bit_nth_lsf(rule->measures, -1);
        const hf_evidence *head = hf_question_evidence(question, HF_HEAD, measure);
        if (hf_rule_names(rule, question->catalog, HF_TOTAL)) check(checks, question, rule, measure, HF_TOTAL);
        for (uint32_t function = 0; function < question->catalog->names->len; function++)
            if ((hf_evidence_column(head, function)->cells || hf_evidence_column(made, function)->cells) &&
                is_limited(rule, question->catalog, kin, function))
                check(checks, question, rule, measure, function);
    }
    return checks;
}
