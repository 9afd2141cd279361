#include "export/samples.h"

#include "compare/stacks.h"
#include "summary/size_class.h"

static const hf_measure MEASURES[] = {[HF_ALLOC_BYTES] = HF_MEASURE_ALLOC_BYTES,
                                      [HF_ALLOC_OBJECTS] = HF_MEASURE_ALLOC_OBJECTS,
                                      [HF_LIVE_BYTES] = HF_MEASURE_LIVE_BYTES,
                                      [HF_LIVE_OBJECTS] = HF_MEASURE_LIVE_OBJECTS,
                                      [HF_PEAK_BYTES] = HF_MEASURE_PEAK_BYTES};

hf_status hf_export_check(const hf_query *query, size_t size_bytes, hf_error *error) {
    if (size_bytes <= HF_MAX_EXPORT_BYTES) return hf_query_check(query, error);
    return hf_fail(error, HF_ERR_LIMIT, "the file would be over %d MiB; select less, or try pprof, the most compact",
                   HF_MAX_EXPORT_BYTES >> 20);
}

hf_status hf_export_measure(const hf_measurement **out, int *metric, const hf_selection *selection, hf_at at,
                            hf_error *error) {
    static const hf_metric ORDER[] = {HF_LIVE_BYTES, HF_ALLOC_BYTES, HF_PEAK_BYTES, HF_LIVE_OBJECTS, HF_ALLOC_OBJECTS};
    if (!selection->count) return hf_fail(error, HF_ERR_NOT_FOUND, "%s", hf_selection_why_empty(selection));
    for (size_t i = 0; i < G_N_ELEMENTS(ORDER); i++) {
        if (*metric != HF_METRIC_ANY && *metric != (int)ORDER[i]) continue;
        const hf_status status = hf_measurement_take(out, selection, ORDER[i], at, error);
        if (!status && !(*out)->is_known) continue;
        *metric = (int)ORDER[i];
        return status;
    }
    return hf_fail(error, HF_ERR_NOT_FOUND, "no selected instance has reported %s",
                   *metric == HF_METRIC_ANY ? "allocations" : hf_measure_names[MEASURES[*metric]]);
}

static guint hash_sample(gconstpointer item) {
    const hf_sample *sample = item;
    return (guint)(sample->stack * 65599 + (sample->stack >> 32)) * 509 + 2 * sample->size_class + sample->is_base;
}

static gboolean same_sample(gconstpointer left, gconstpointer right) {
    const hf_sample *a = left, *b = right;
    return a->stack == b->stack && a->size_class == b->size_class && a->is_base == b->is_base;
}

static hf_sample *find_sample(hf_samples *samples, GHashTable *index, hf_sample wanted) {
    hf_sample *found = g_hash_table_lookup(index, &wanted);
    if (found) return found;
    g_hash_table_add(index, found = g_memdup2(&wanted, sizeof wanted));
    g_ptr_array_add(samples->items, found);
    return found;
}

static GPtrArray *new_list(hf_query *query) {
    return hf_query_own(query, g_ptr_array_new_with_free_func(g_free), (GDestroyNotify)g_ptr_array_unref);
}

static hf_samples begin(const hf_selection *selection) {
    hf_range span = {selection->range.from_ms, selection->range.from_ms};
    int64_t start_ms = INT64_MAX;
    for (size_t i = 0; i < selection->count; i++) {
        start_ms = MIN(start_ms, selection->instances[i]->progress.start_ms);
        span.to_ms = MAX(span.to_ms, MIN(selection->instances[i]->progress.end_ms, selection->range.to_ms));
    }
    span.from_ms = CLAMP(start_ms, span.from_ms, span.to_ms);
    hf_query *query = selection->query;
    return (hf_samples){query, new_list(query), .span = span, .notes = new_list(query)};
}

static hf_status add_column(hf_samples *samples, GHashTable *index, hf_sites *sites, const hf_measurement *measured,
                            hf_metric metric, hf_error *error) {
    samples->measures |= hf_measure_bit(MEASURES[metric]);
    samples->sample_bytes = MAX(samples->sample_bytes, measured->quality.sample_bytes);
    hf_status status = HF_OK;
    for (size_t i = 0; !status && i < measured->rows.count; i++) {
        const hf_row *row = &measured->rows.rows[i];
        const double value = hf_metric_value(metric, &row->tally);
        if (value <= 0) continue;
        hf_sample *sample = find_sample(samples, index, (hf_sample){row->stack, .size_class = row->size_class});
        sample->values[MEASURES[metric]] = value;
        if (!sample->site) status = hf_sites_get(&sample->site, sites, row->stack, error);
    }
    return status;
}

/* Whether one measurement serves both: they are the bytes and objects of the same rows, from the same instances. */
static bool are_twins(const hf_selection *selection, hf_metric a, hf_metric b) {
    bool same = hf_measure_reading(MEASURES[a]) == hf_measure_reading(MEASURES[b]);
    for (size_t i = 0; same && i < selection->count; i++)
        same = hf_instance_lacks(selection->instances[i], a) == hf_instance_lacks(selection->instances[i], b);
    return same;
}

hf_status hf_samples_of_selection(hf_samples *out, const hf_selection *selection, hf_sites *sites, int metric, hf_at at,
                                  bool all_metrics, hf_error *error) {
    const hf_measurement *chosen, *measured = NULL;
    hf_status status = hf_export_measure(&chosen, &metric, selection, at, error);
    if (status) return status;
    *out = begin(selection);
    out->chosen = MEASURES[metric];
    g_ptr_array_add(out->notes, g_strdup_printf("heapfleet: %s, %zu instance%s",
                                                *selection->selector ? selection->selector : "everything",
                                                selection->count, selection->count == 1 ? "" : "s"));
    const char *shortfall = hf_query_shortfall_note(selection->query);
    if (shortfall) g_ptr_array_add(out->notes, g_strdup_printf("heapfleet: %s", shortfall));
    g_autoptr(GHashTable) index = g_hash_table_new(hash_sample, same_sample);
    if (!all_metrics) return add_column(out, index, sites, chosen, metric, error);
    for (hf_metric each = 0; !status && each < G_N_ELEMENTS(MEASURES); each++) {
        if (are_twins(selection, each, metric))
            measured = chosen;
        else if (!measured || !are_twins(selection, each, each - 1))
            status = hf_measurement_take(&measured, selection, each, at, error);
        if (!status && measured->is_known) status = add_column(out, index, sites, measured, each, error);
    }
    return status;
}

static void add_side(hf_samples *samples, GHashTable *index, const hf_comparison *c, int side, hf_measure measure) {
    const hf_evidence *evidence = &c->study.sides[side].readings[hf_measure_reading(measure)];
    for (size_t i = 0; i < evidence->stacks.count; i++) {
        const hf_row *row = &evidence->stacks.rows[i];
        hf_sample *sample =
            find_sample(samples, index, (hf_sample){row->stack, HF_SIZE_CLASS_UNKNOWN, .is_base = side == HF_BASE});
        sample->values[measure] += hf_tally_amount(&row->tally, hf_measure_amount(measure)) / evidence->weight;
        if (sample->site) continue;
        const hf_call_stack stack = hf_comparison_stack(c, row->stack);
        const hf_site site = {.frames = stack.frames, .depth = stack.depth};
        sample->site = hf_query_own(samples->query, g_memdup2(&site, sizeof site), g_free);
    }
}

hf_status hf_samples_of_comparison(hf_samples *out, const hf_comparison *c, hf_error *error) {
    if (!c->question.measures) return hf_fail(error, HF_ERR_NOT_FOUND, "%s", c->reason);
    *out = begin(c->selections[HF_HEAD]);
    out->is_comparison = true;
    out->measures = c->question.measures;
    out->chosen = (hf_measure)g_bit_nth_lsf(out->measures, -1);
    g_ptr_array_add(out->notes, g_strdup_printf("heapfleet: %s less %s", c->selections[HF_HEAD]->selector,
                                                c->selections[HF_BASE]->selector));
    g_ptr_array_add(out->notes,
                    g_strdup_printf("Allocations are per %s, and live and peak values per instance.", c->study.unit));
    g_ptr_array_add(out->notes, g_strdup_printf("Verdict: %s. %s", hf_verdict_name(c->answer.verdict), c->reason));
    g_autoptr(GHashTable) index = g_hash_table_new(hash_sample, same_sample);
    for (int side = 0; side < HF_SIDE_COUNT; side++) {
        out->sample_bytes = MAX(out->sample_bytes, hf_study_cohort(&c->study, side)->quality.sample_bytes);
        for (hf_measure measure = 0; measure < HF_MEASURE_COUNT; measure++)
            if (out->measures & hf_measure_bit(measure)) add_side(out, index, c, side, measure);
    }
    return HF_OK;
}
