#include "analysis/budget.h"

#include <string.h>

static void rule_fini(void *item) {
    hf_rule *rule = item;
    g_free(rule->function);
    g_pattern_spec_free(rule->pattern);
    g_free(rule->per);
}

void hf_budget_init(hf_budget *budget) {
    for (hf_rule_kind kind = 0; kind < HF_RULE_KIND_COUNT; kind++) {
        budget->rules[kind] = g_array_new(false, false, sizeof(hf_rule));
        g_array_set_clear_func(budget->rules[kind], rule_fini);
    }
}

void hf_budget_fini(hf_budget *budget) {
    for (hf_rule_kind kind = 0; kind < HF_RULE_KIND_COUNT; kind++) g_array_unref(budget->rules[kind]);
}

void hf_budget_add(hf_budget *budget, hf_rule_kind kind, const char *function, unsigned measures, double value,
                   const char *per) {
    const hf_rule rule = {g_strdup(function), g_pattern_spec_new(function), measures, value, g_strdup(per)};
    g_array_append_val(budget->rules[kind], rule);
}

bool hf_rule_names(const hf_rule *rule, const hf_catalog *catalog, uint32_t function) {
    if (function == HF_TOTAL) return strcmp(rule->function, HF_TOTAL_NAME) == 0;
    return g_pattern_spec_match_string(rule->pattern, hf_catalog_name(catalog, function));
}

const hf_rule *hf_budget_find(const hf_budget *budget, hf_rule_kind kind, const hf_catalog *catalog, uint32_t function,
                              hf_measure measure) {
    for (guint i = budget->rules[kind]->len; i-- > 0;) {
        const hf_rule *rule = &g_array_index(budget->rules[kind], hf_rule, i);
        if (rule->measures & hf_measure_bit(measure) && hf_rule_names(rule, catalog, function)) return rule;
    }
    return NULL;
}
