#include "http/routes/compare.h"

#include <math.h>
#include <stdlib.h>

#include "compare/comparison.h"

enum { MOST_LOOKS = 1000000, MOST_ROWS = 10000, USUAL_ROWS = 50, LISTED_INSTANCES = 100 };

static json_t *names_json(const hf_catalog *catalog, const GArray *functions) {
    json_t *out = json_array();
    for (guint i = 0; functions && i < functions->len; i++)
        json_array_append_new(out, hf_json_text(hf_catalog_name(catalog, g_array_index(functions, uint32_t, i))));
    return out;
}

static json_t *change_json(const hf_change *change) {
    json_t *out = json_pack("{so so}", "base", hf_json_number(change->base), "head", hf_json_number(change->head));
    hf_json_set_change(out, change);
    return out;
}

/* Sets `file` and `line`. `call` may be NULL. */
static json_t *with_place(json_t *object, const hf_call *call) {
    json_object_set_new(object, "file", hf_json_text(call && *call->file ? call->file : NULL));
    json_object_set_new(object, "line", call && call->line ? json_integer(call->line) : json_null());
    return object;
}

static json_t *stack_json(const hf_catalog *catalog, const hf_finding *finding) {
    json_t *frames = json_array();
    for (const hf_call *call = finding->stack->calls; call < finding->stack->calls + finding->stack->depth; call++)
        json_array_append_new(
            frames,
            with_place(json_pack("{so}", "name", hf_json_text(hf_catalog_name(catalog, call->function))), call));
    return json_pack("{so so so}", "base", hf_json_number(finding->stack_values[HF_BASE]), "head",
                     hf_json_number(finding->stack_values[HF_HEAD]), "frames", frames);
}

static json_t *causes_json(const hf_comparison *c, const hf_finding *finding) {
    json_t *out = json_array();
    for (const hf_cause *cause = finding->causes; cause < finding->causes + finding->cause_count; cause++) {
        g_autofree char *text = hf_cause_text(c, finding, cause);
        json_array_append_new(out, json_pack("{ss so so so}", "cause", hf_cause_name(cause), "base",
                                             hf_json_number(cause->base), "head", hf_json_number(cause->head), "text",
                                             hf_json_text(text)));
    }
    return out;
}

typedef struct {
    const hf_instance *instance;
    double value;
} instance_value;

static int largest_first(const void *left, const void *right) {
    const instance_value *a = left, *b = right;
    return (a->value < b->value) - (a->value > b->value);
}

static json_t *values_json(hf_query *query, const hf_rates *rates) {
    g_autofree instance_value *values = g_new(instance_value, rates->count);
    for (size_t i = 0; i < rates->count; i++)
        values[i] = (instance_value){hf_evidence_witness(rates->evidence, i)->source, rates->values[i]};
    qsort(values, rates->count, sizeof *values, largest_first);
    json_t *out = json_array();
    const size_t listed = MIN(rates->count, LISTED_INSTANCES);
    for (size_t i = 0; i < listed; i++) {
        const instance_value *item = &values[i ? i * (rates->count - 1) / (listed - 1) : 0];
        json_array_append_new(out, json_pack("{ss so so}", "id",
                                             hf_instance_id_text(item->instance->identity.instance_id).text, "host",
                                             hf_json_text(hf_instance_label(query, item->instance, "host")), "value",
                                             hf_json_number(item->value)));
    }
    return out;
}

static json_t *instances_json(const hf_comparison *c, const hf_finding *finding) {
    hf_rates rates[HF_SIDE_COUNT];
    hf_finding_rates(rates, &c->question, finding);
    json_t *out = json_pack("{so so}", "base", values_json(c->study.query, &rates[HF_BASE]), "head",
                            values_json(c->study.query, &rates[HF_HEAD]));
    hf_rates_fini_sides(rates);
    return out;
}

static json_t *row_json(const hf_comparison *c, const hf_finding *finding) {
    const hf_catalog *catalog = &c->study.catalog;
    const bool is_total = finding->function == HF_TOTAL;
    const bool is_told = hf_verdict_is_flag(finding->verdict) || finding->is_accepted || finding->cause_count;
    json_t *out = json_pack("{so ss ss so}", "name", hf_json_text(hf_catalog_name(catalog, finding->function)), "kind",
                            is_total ? "total" : "function", "metric", hf_measure_names[finding->measure], "per",
                            hf_json_text(hf_study_per(&c->study, finding->measure)));
    json_object_update_new(out, change_json(&finding->own));
    json_object_update_new(out, json_pack("{ss ss so so so}", "verdict", hf_verdict_name(finding->verdict), "status",
                                          hf_kin_status_name(finding->kin->status), "from",
                                          names_json(catalog, finding->kin->from), "to",
                                          names_json(catalog, finding->kin->to), "net",
                                          finding->has_net ? change_json(&finding->net) : json_null()));
    json_object_update_new(out, json_pack("{so so so so sb}", "share", hf_json_number(finding->share), "p",
                                          hf_json_number(finding->p), "detectable", hf_json_number(finding->detectable),
                                          "min_effect", hf_json_number(finding->min_effect), "accepted",
                                          finding->is_accepted));
    with_place(out, finding->stack ? finding->stack->calls : NULL);
    json_object_set_new(out, "why", causes_json(c, finding));
    json_object_set_new(out, "stack", is_told && finding->stack ? stack_json(catalog, finding) : json_null());
    json_object_set_new(out, "instances", is_told || is_total ? instances_json(c, finding) : json_null());
    return out;
}

static json_t *limits_json(const hf_comparison *c) {
    json_t *out = json_array();
    for (guint i = 0; i < c->answer.limits->len; i++) {
        const hf_limit_check *limit = &g_array_index(c->answer.limits, hf_limit_check, i);
        json_array_append_new(out,
                              json_pack("{so ss so so so so so ss}", "name", hf_json_text(limit->name), "metric",
                                        hf_measure_names[limit->measure], "per",
                                        hf_json_text(hf_study_per(&c->study, limit->measure)), "max",
                                        hf_json_number(limit->rule->value), "head", hf_json_number(limit->head), "low",
                                        hf_json_number(limit->low), "high", hf_json_number(limit->high), "verdict",
                                        HF_NAMES("within", "inconclusive", "exceeded")[limit->verdict]));
    }
    return out;
}

static json_t *more_data_json(const hf_comparison *c) {
    if (c->answer.verdict != HF_INCONCLUSIVE) return json_null();
    g_autofree char *text = hf_comparison_advice(c);
    return json_pack("{so so so}", "instances", hf_json_number(c->answer.needed_instances), "duration_factor",
                     hf_json_number(c->answer.needed_duration_factor), "text", hf_json_text(text));
}

static json_t *sides_json(const hf_comparison *c) {
    const hf_selection *base = c->selections[HF_BASE], *head = c->selections[HF_HEAD];
    return json_pack("{so so so so so so s{so so}}", "base", hf_json_text(base->selector), "base_from",
                     hf_json_time(base->range.from_ms), "base_to", hf_json_time(base->range.to_ms), "head",
                     hf_json_text(head->selector), "head_from", hf_json_time(head->range.from_ms), "head_to",
                     hf_json_time(head->range.to_ms), "quality", "base",
                     hf_json_cohort_quality(hf_study_cohort(&c->study, HF_BASE)), "head",
                     hf_json_cohort_quality(hf_study_cohort(&c->study, HF_HEAD)));
}

static json_t *comparison_json(const hf_comparison *c, int64_t look) {
    json_t *metrics = json_array(), *rows = json_array();
    for (hf_measure measure = 0; measure < HF_MEASURE_COUNT; measure++)
        if (c->question.measures & hf_measure_bit(measure))
            json_array_append_new(metrics, json_string(hf_measure_names[measure]));
    for (guint i = 0; i < c->answer.findings->len; i++)
        json_array_append_new(rows, row_json(c, &g_array_index(c->answer.findings, hf_finding, i)));
    const hf_finding *first = hf_answer_total(&c->answer, (hf_measure)g_bit_nth_lsf(c->question.measures, -1));

    json_t *out =
        json_pack("{ss so}", "verdict", hf_verdict_name(c->answer.verdict), "reason", hf_json_text(c->reason));
    hf_json_set_study(out, &c->study, c->question.measures);
    json_object_update_new(out, sides_json(c));
    json_object_update_new(out,
                           json_pack("{so so so so so so}", "min_effect", hf_json_number(c->question.min_effect),
                                     "look", look ? json_integer(look) : json_null(), "alpha",
                                     hf_json_number(c->question.alpha), "metrics", metrics, "detectable",
                                     hf_json_number(first ? first->detectable : NAN), "more_data", more_data_json(c)));
    json_object_update_new(out,
                           json_pack("{so s{sI sI} so}", "rows", rows, "omitted", "rows", (json_int_t)c->answer.omitted,
                                     "flagged", (json_int_t)c->answer.omitted_flagged, "limits", limits_json(c)));
    return out;
}

static hf_status answer(hf_reply *out, hf_request *request, hf_error *error) {
    hf_comparison_options options = hf_param_comparison(request);
    options.budget = hf_param_text(request, "budget", NULL);
    options.look = hf_param_integer(request, "look", 1, MOST_LOOKS, 0);
    options.limit = (size_t)hf_param_integer(request, "limit", 1, MOST_ROWS, USUAL_ROWS);
    g_autoptr(hf_comparison) comparison = NULL;
    hf_status status = hf_params_status(request, error);
    if (!status) status = hf_param_measures(&options.measures, request, error);
    if (!status) status = hf_comparison_new(&comparison, request->query, &options, error);
    if (!status) out->json = comparison_json(comparison, options.look);
    return status;
}

const char *const hf_compare_parameters[] = {HF_SIDE_PARAMETERS,  "metric", "look", "budget", "limit",
                                             HF_STUDY_PARAMETERS, NULL};
const hf_route hf_route_compare = {"/api/v1/compare", hf_compare_parameters, .answer = answer, .takes_form = true,
                                   .role = HF_ROLE_READ};
