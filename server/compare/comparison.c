#include "compare/comparison.h"

#include <math.h>
#include <string.h>

#include "compare/files.h"

static const char *const SIDE_NAMES[] = {"the base", "the head"};

static hf_status require_data(const hf_comparison *c, int side, hf_error *error) {
    if (c->selections[side]->count) return HF_OK;
    return hf_fail(error, HF_ERR_NOT_FOUND, "%s has no data: %s", SIDE_NAMES[side],
                   hf_selection_why_empty(c->selections[side]));
}

static hf_status select_side(hf_comparison *c, const hf_comparison_options *options, int side, hf_error *error) {
    hf_error why;
    const hf_status status =
        hf_select(&c->selections[side], c->study.query, options->selectors[side], options->ranges[side], &why);
    if (status) return hf_fail(error, status, "%s: %s", SIDE_NAMES[side], why.message);
    return require_data(c, side, error);
}

static hf_status refuse_unlike(unsigned base, unsigned head, hf_error *error) {
    if (!base || !head)
        return hf_fail(error, HF_ERR_NOT_FOUND, "%s has only logs of garbage collections, which get no verdict",
                       SIDE_NAMES[base ? HF_HEAD : HF_BASE]);
    const unsigned named = ~hf_measure_bit(HF_MEASURE_USABLE_BYTES);
    g_autoptr(GString) text = g_string_new("the base tells only ");
    hf_append_measures(text, base & named);
    hf_append_measures(g_string_append(text, ", and the head only "), head & named);
    return hf_fail(error, HF_ERR_NOT_FOUND, "the sides have no metric in common: %s", text->str);
}

static hf_status keep_comparable(hf_comparison *c, const hf_comparison_options *options, hf_error *error) {
    const unsigned wanted = options->measures ? options->measures : ~hf_measure_bit(HF_MEASURE_USABLE_BYTES);
    const unsigned base = hf_measures_told_by_any(c->selections[HF_BASE]),
                   head = hf_measures_told_by_any(c->selections[HF_HEAD]);
    if (!options->measures && !(base & head)) return refuse_unlike(base, head, error);
    c->lead = hf_keep_comparable(c->selections, HF_SIDE_COUNT, wanted, options->study.per);
    const hf_status status = require_data(c, HF_BASE, error);
    return status ? status : require_data(c, HF_HEAD, error);
}

static bool has_equal_ranges(const hf_comparison *c) {
    const hf_range base = c->selections[HF_BASE]->range, head = c->selections[HF_HEAD]->range;
    return base.from_ms == head.from_ms && base.to_ms == head.to_ms;
}

/* A canary is compared with the rest of its service, not with a mix that holds the canary too. */
static GPtrArray *list_instances(hf_comparison *c, int side) {
    const hf_selection *own = c->selections[side], *other = c->selections[!side];
    g_autoptr(GHashTable) shared = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const bool yields = own->count > other->count ||
                        (own->count == other->count && side == HF_BASE && has_equal_ranges(c) && !c->has_one_side);
    if (yields && own->range.from_ms < other->range.to_ms && other->range.from_ms < own->range.to_ms)
        for (size_t i = 0; i < other->count; i++)
            g_hash_table_add(shared, g_strdup(hf_instance_id_text(other->instances[i]->identity.instance_id).text));
    GPtrArray *instances = g_ptr_array_new();
    for (size_t i = 0; i < own->count; i++)
        if (!g_hash_table_contains(shared, hf_instance_id_text(own->instances[i]->identity.instance_id).text))
            g_ptr_array_add(instances, (void *)own->instances[i]);
    if (instances->len < own->count)
        hf_study_note(&c->study, "Left out of %s, because %s has them: %zu of %zu instances.", SIDE_NAMES[side],
                      SIDE_NAMES[!side], own->count - instances->len, own->count);
    return instances;
}

static hf_status add_side(hf_comparison *c, int side, hf_error *error) {
    g_autoptr(GPtrArray) instances = list_instances(c, side);
    if (!instances->len)
        return hf_fail(error, HF_ERR_MISMATCH,
                       "the base and the head select the same instances over the same time; check the labels' names");
    const hf_status status = hf_study_add(&c->study, SIDE_NAMES[side], instances, c->selections[side]->range, error);
    if (status || hf_study_cohort(&c->study, side)->members->len) return status;
    const char *warning = ((const hf_instance *)instances->pdata[0])->identity.warning;
    return hf_fail(error, HF_ERR_NOT_FOUND, "%s has no data: %s%s", SIDE_NAMES[side],
                   *warning ? "its agent says: " : "none of its instances pushed in the range", warning);
}

static hf_status check_limits(unsigned *measures, const hf_comparison *c, hf_error *error) {
    const GArray *rules = c->budget.rules[HF_RULE_LIMIT];
    for (guint i = 0; i < rules->len; i++) {
        const hf_rule *rule = &g_array_index(rules, hf_rule, i);
        const char *per = hf_study_per(&c->study, (hf_measure)g_bit_nth_lsf(rule->measures, -1));
        if (rule->per && strcmp(rule->per, per) != 0)
            return hf_fail(error, HF_ERR_MISMATCH, "budget: limits[%u] is per %.80s, but its metric is read per %s", i,
                           rule->per, per);
        if (rule->measures & ~c->study.usable)
            return hf_fail(error, HF_ERR_MISMATCH, "budget: limits[%u] is on a metric that these profiles %s", i,
                           rule->measures & ~c->study.told ? "lack" : "give only when `per` is set");
        *measures |= rule->measures;
    }
    return HF_OK;
}

static hf_status count_limit_matches(const hf_comparison *c, hf_error *error) {
    const GArray *rules = c->budget.rules[HF_RULE_LIMIT];
    size_t matches = 0;
    for (uint32_t function = 0; function < c->study.catalog.names->len; function++) {
        if (!hf_study_has(&c->study, function)) continue;
        for (guint i = 0; i < rules->len; i++)
            matches += hf_rule_names(&g_array_index(rules, hf_rule, i), &c->study.catalog, function);
        if (matches > HF_MAX_LIMIT_MATCHES)
            return hf_fail(error, HF_ERR_LIMIT, "budget: its limits match functions more than %d times",
                           HF_MAX_LIMIT_MATCHES);
    }
    return HF_OK;
}

static hf_status require_allocations(const hf_study *study, int side, hf_error *error) {
    if (hf_study_can_compare(study, side, HF_READING_ALLOCATED)) return HF_OK;
    return hf_fail(error, HF_ERR_NOT_FOUND, "%s has no data to read per %s%s", SIDE_NAMES[side], study->unit,
                   study->warmup_s > 0 ? " after the warm-up" : "");
}

static unsigned usual_measures(const hf_comparison *c) {
    const unsigned usual = hf_measure_bit(HF_MEASURE_ALLOC_BYTES) | hf_measure_bit(HF_MEASURE_ALLOC_OBJECTS) |
                           hf_measure_bit(HF_MEASURE_LIVE_BYTES) |
                           (c->study.is_whole_runs ? hf_measure_bit(HF_MEASURE_PEAK_BYTES) : 0);
    return usual | hf_measure_bit(c->lead);
}

static double mean_exposure(const hf_study *study, int side) {
    const hf_evidence *evidence = &study->sides[side].readings[HF_READING_ALLOCATED];
    double sum = 0;
    for (guint i = 0; i < evidence->witnesses->len; i++) sum += hf_evidence_witness(evidence, i)->exposure;
    return sum / evidence->witnesses->len;
}

/* Whether the side's start-up is spread over far less work than the other's, and waiting would mend that. */
static bool is_inflated(const hf_study *study, int side) {
    const hf_cohort *cohort = hf_study_cohort(study, side);
    bool runs = false;
    for (guint i = 0; i < cohort->members->len; i++) runs |= !hf_cohort_member(cohort, i)->instance->progress.exited;
    return runs && cohort->is_starting && mean_exposure(study, side) < mean_exposure(study, !side) / 2;
}

/* The instances that are lacking could turn any verdict, a limit's too. */
static void withhold(hf_answer *answer) {
    answer->verdict = HF_INCONCLUSIVE;
    answer->omitted_flagged = answer->flagged_functions = 0;
    answer->needed_instances = answer->needed_duration_factor = NAN;
    for (guint i = 0; i < answer->findings->len; i++) {
        hf_finding *finding = &g_array_index(answer->findings, hf_finding, i);
        finding->verdict = HF_INCONCLUSIVE;
        finding->weight = 0;
        finding->cause_count = 0;
    }
    for (guint i = 0; i < answer->limits->len; i++)
        g_array_index(answer->limits, hf_limit_check, i).verdict = HF_LIMIT_INCONCLUSIVE;
}

static void judge(hf_comparison *c, const hf_comparison_options *options, unsigned wanted) {
    c->unjudged = wanted & ~c->study.usable;
    for (hf_reading reading = 0; reading < HF_READING_COUNT; reading++)
        if (!hf_study_can_compare(&c->study, HF_BASE, reading) || !hf_study_can_compare(&c->study, HF_HEAD, reading))
            c->unjudged |= wanted & hf_reading_measures(reading);
    c->question = (hf_question){.catalog = &c->study.catalog,
                                .sides = c->study.sides,
                                .budget = &c->budget,
                                .measures = wanted & ~c->unjudged,
                                .decisive = options->measures ? wanted : hf_measure_bit(c->lead),
                                .totals_only = c->study.bare | hf_study_named_unlike(&c->study, HF_BASE, HF_HEAD),
                                .per = c->study.per,
                                .min_effect = options->min_effect,
                                .alpha = options->look ? hf_alpha_of_look(options->look) : HF_ALPHA,
                                .limit = options->limit,
                                .is_whole_runs = c->study.is_whole_runs,
                                .is_starting = {is_inflated(&c->study, HF_BASE), is_inflated(&c->study, HF_HEAD)}};
    hf_judge(&c->answer, &c->question);
    if ((c->shortfall = hf_query_shortfall_note(c->study.query))) withhold(&c->answer);
    c->reason = hf_comparison_reason(c);
    hf_comparison_add_notes(c);
    if (hf_query_retention_note(c->study.query))
        hf_study_note(&c->study, "Retention: %s.", hf_query_retention_note(c->study.query));
}

hf_status hf_comparison_new(hf_comparison **out, hf_query *query, const hf_comparison_options *options,
                            hf_error *error) {
    g_autoptr(hf_comparison) c = g_new0(hf_comparison, 1);
    hf_study_init(&c->study, query);
    hf_budget_init(&c->budget);
    hf_status status = options->budget ? hf_budget_parse(&c->budget, options->budget, error) : HF_OK;
    /* A mistake that waiting cannot mend comes before a side that may only be late. */
    const hf_status base_status = status ? status : select_side(c, options, HF_BASE, error);
    if (base_status && base_status != HF_ERR_NOT_FOUND) return base_status;
    hf_error head_error;
    status = select_side(c, options, HF_HEAD, &head_error);
    if (status && (!base_status || status != HF_ERR_NOT_FOUND)) return hf_fail(error, status, "%s", head_error.message);
    status = base_status ? base_status : keep_comparable(c, options, error);
    c->has_one_side =
        !status && has_equal_ranges(c) && strcmp(options->selectors[HF_BASE], options->selectors[HF_HEAD]) == 0;

    for (int side = 0; !status && side < HF_SIDE_COUNT; side++) status = add_side(c, side, error);
    if (!status && options->look) status = hf_study_await_work(&c->study, options->study.per, error);
    if (!status) status = hf_study_plan(&c->study, &options->study, true, error);
    /* A poller acts on its first conclusive answer, and start-up spread over a few requests looks like a regression. */
    if (!status && options->look && c->study.is_starting)
        status = hf_fail(error, HF_ERR_NOT_FOUND, "a side is still starting; to judge start-up too, set `warmup` to 0");
    const unsigned wanted = options->measures ? options->measures : usual_measures(c);
    unsigned needed = wanted;
    if (!status) status = check_limits(&needed, c, error);
    if (!status) status = hf_study_gather(&c->study, needed, &options->study.sites, error);
    if (!status) status = count_limit_matches(c, error);
    for (int side = 0; !status && side < HF_SIDE_COUNT; side++)
        if (wanted & c->study.usable & hf_reading_measures(HF_READING_ALLOCATED))
            status = require_allocations(&c->study, side, error);
    if (status) return status;
    judge(c, options, wanted);
    *out = g_steal_pointer(&c);
    return HF_OK;
}

void hf_comparison_free(hf_comparison *comparison) {
    if (comparison->answer.findings) hf_answer_fini(&comparison->answer);
    hf_budget_fini(&comparison->budget);
    hf_study_fini(&comparison->study);
    g_free(comparison->reason);
    g_free(comparison);
}
