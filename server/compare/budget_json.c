/* Reading a budget. A gate that misreads its budget passes what it should stop, so anything unknown is an error. */
#include "compare/comparison.h"

#include <jansson.h>
#include <math.h>
#include <string.h>

typedef struct {
    const char *list, *value_key;
    bool needs_value;
    double most;
    const char *keys;
} rule_form;

static const rule_form FORMS[HF_RULE_KIND_COUNT] = {
    [HF_RULE_THRESHOLD] = {"thresholds", "min_effect", true, 100, "function, metric, min_effect"},
    [HF_RULE_ACCEPT] = {"accept", "up_to", false, INFINITY, "function, metric, up_to"},
    [HF_RULE_LIMIT] = {"limits", "max", true, INFINITY, "function, metric, per, max"},
};

#define refuse(error, ...) hf_fail(error, HF_ERR_MALFORMED, "budget: " __VA_ARGS__)

static hf_status check_keys(hf_rule_kind kind, json_t *rule, const char *where, hf_error *error) {
    const rule_form *form = &FORMS[kind];
    const char *key;
    json_t *value;
    json_object_foreach(rule, key, value) {
        if (strcmp(key, form->value_key) == 0) {
            if (!json_is_number(value) || json_number_value(value) < 0 || json_number_value(value) > form->most)
                return refuse(error, "%s.%s must be a number, %s", where, key,
                              isinf(form->most) ? "zero or more" : "from 0 to 100");
        } else if (strcmp(key, "function") == 0 || strcmp(key, "metric") == 0 ||
                   (kind == HF_RULE_LIMIT && strcmp(key, "per") == 0)) {
            if (!json_string_length(value) || json_string_length(value) > HF_MAX_SYMBOL_BYTES)
                return refuse(error, "%s.%s must be a string of 1 to %d bytes", where, key, HF_MAX_SYMBOL_BYTES);
        } else {
            return refuse(error, "%s has the unknown key \"%.80s\"; it takes %s", where, key, form->keys);
        }
    }
    const char *needed = kind == HF_RULE_LIMIT ? "metric" : "function";
    if (form->needs_value && json_object_get(rule, needed)) needed = form->value_key;
    return json_object_get(rule, needed) ? HF_OK : refuse(error, "%s needs \"%s\"", where, needed);
}

static hf_status read_rule(hf_budget *budget, hf_rule_kind kind, json_t *rule, size_t index, hf_error *error) {
    g_autofree char *where = g_strdup_printf("%s[%zu]", FORMS[kind].list, index);
    if (!json_is_object(rule)) return refuse(error, "%s must be an object", where);
    const hf_status status = check_keys(kind, rule, where, error);
    if (status) return status;
    const char *function = json_string_value(json_object_get(rule, "function"));
    const char *metric = json_string_value(json_object_get(rule, "metric"));
    hf_measure measure = 0;
    g_autofree char *what = g_strdup_printf("budget: %s.metric", where);
    if (metric && hf_measure_parse(&measure, metric, what, error)) return HF_ERR_MALFORMED;
    const json_t *value = json_object_get(rule, FORMS[kind].value_key);
    hf_budget_add(budget, kind, function ? function : HF_TOTAL_NAME, metric ? hf_measure_bit(measure) : ~0u,
                  value ? json_number_value(value) : INFINITY, json_string_value(json_object_get(rule, "per")));
    return HF_OK;
}

static hf_status read_list(hf_budget *budget, size_t *rule_count, const char *key, json_t *list, hf_error *error) {
    hf_rule_kind kind = 0;
    while (kind < HF_RULE_KIND_COUNT && strcmp(FORMS[kind].list, key) != 0) kind++;
    if (kind == HF_RULE_KIND_COUNT)
        return refuse(error, "unknown key \"%.80s\"; it takes thresholds, accept, limits", key);
    if (!json_is_array(list)) return refuse(error, "%s must be a list of rules", key);
    *rule_count += json_array_size(list);
    if (*rule_count > HF_MAX_BUDGET_RULES)
        return hf_fail(error, HF_ERR_LIMIT, "budget: it has more than %d rules", HF_MAX_BUDGET_RULES);
    hf_status status = HF_OK;
    for (size_t i = 0; !status && i < json_array_size(list); i++)
        status = read_rule(budget, kind, json_array_get(list, i), i, error);
    return status;
}

hf_status hf_budget_parse(hf_budget *budget, const char *json, hf_error *error) {
    static const char BYTE_ORDER_MARK[] = "\xef\xbb\xbf";
    if (g_str_has_prefix(json, BYTE_ORDER_MARK)) json += strlen(BYTE_ORDER_MARK);
    json_error_t fault;
    json_auto_t *root = json_loads(json, JSON_REJECT_DUPLICATES | JSON_DECODE_INT_AS_REAL, &fault);
    if (!root) return refuse(error, "not JSON at line %d, column %d: %s", fault.line, fault.column, fault.text);
    if (!json_is_object(root)) return refuse(error, "it must be an object with thresholds, accept or limits");
    size_t rule_count = 0;
    const char *key;
    json_t *list;
    json_object_foreach(root, key, list) {
        const hf_status status = read_list(budget, &rule_count, key, list, error);
        if (status) return status;
    }
    return HF_OK;
}
