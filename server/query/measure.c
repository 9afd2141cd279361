#include "query/measure.h"

#include "query/fleet.h"
#include "query/history.h"
#include "query/imports.h"
#include "query/internal.h"
#include "query/rows.h"
#include "query/sites.h"
#include "summary/size_class.h"

static void free_measurement(void *owned) {
    hf_profile_fini(&((hf_measurement *)owned)->rows);
    g_free(owned);
}

static hf_status add_allocated(void *context, const hf_block *block) {
    hf_measurement *out = context;
    hf_profile_add(&out->rows, &block->allocated, 1);
    hf_loss_add(&out->quality.loss, &block->span.loss);
    return HF_OK;
}

static hf_status measure_allocated(hf_measurement *out, const hf_selection *selection, hf_error *error) {
    for (size_t i = 0; i < selection->count; i++)
        hf_quality_add_instance(&out->quality, selection->instances[i], hf_query_now_ms(selection->query));
    return hf_fleet_scan(selection, HF_PART_ALLOCATED, add_allocated, out, error);
}

hf_status hf_measure_add_level_quality(hf_quality *quality, hf_query *query, const hf_instance *instance, int64_t to_ms,
                                       hf_error *error) {
    hf_span life;
    const hf_status status = hf_history_allocated(NULL, &life, query, instance, (hf_range){0, to_ms}, error);
    hf_quality_add_instance(quality, instance, hf_query_now_ms(query));
    hf_loss_add(&quality->loss, &life.loss);
    hf_loss_add(&quality->loss, &instance->progress.expired_loss);
    return status;
}

static hf_status measure_peak(hf_measurement *out, const hf_selection *selection, hf_error *error) {
    for (size_t i = 0; i < selection->count; i++) {
        const hf_instance *instance = selection->instances[i];
        if (instance->progress.has_peak && !hf_rows_may_be_of_other_heaps(selection->query, instance) &&
            (!out->instance || instance->progress.peak_bytes > out->instance->progress.peak_bytes))
            out->instance = instance;
    }
    if (!out->instance) return HF_OK;
    const hf_status status =
        hf_measure_add_level_quality(&out->quality, selection->query, out->instance, INT64_MAX, error);
    return status ? status : hf_history_peak(&out->rows, &out->peak_age_ns, selection->query, out->instance, error);
}

int64_t hf_measurement_moment_ms(const hf_selection *selection) {
    int64_t of_agents_ms = HF_TIME_DEFAULT, of_imports_ms = HF_TIME_DEFAULT;
    for (size_t i = 0; i < selection->count; i++) {
        int64_t *moment_ms = selection->instances[i]->identity.imported ? &of_imports_ms : &of_agents_ms;
        *moment_ms = MAX(*moment_ms, hf_instance_until_ms(selection->instances[i], hf_query_now_ms(selection->query)));
    }
    return MIN(of_agents_ms == HF_TIME_DEFAULT ? of_imports_ms : of_agents_ms, selection->range.to_ms);
}

typedef struct {
    hf_measurement *out;
    const hf_selection *selection;
    hf_at at;
    bool with_quality;
    hf_profile rows; /* Of the instance in hand. */
    GHashTable *successors;
    GHashTable *families; /* By root: the largest hf_tally that one of its orphans inherited. */
    hf_error *error;
} level_sum;

/* How much the instance counts, were it to begin no earlier than `after_ms`. */
static double weight_after(const level_sum *sum, const hf_instance *instance, int64_t after_ms) {
    const hf_range range = sum->selection->range;
    const int64_t now_ms = hf_query_now_ms(sum->selection->query);
    if (sum->at == HF_AT_LAST) return 1;
    const bool is_import = instance->identity.imported;
    const hf_instance *next = g_hash_table_lookup(sum->successors, instance);
    if (sum->at == HF_AT_END && is_import) return !next;
    if (sum->at == HF_AT_END)
        return after_ms < sum->out->time_ms && hf_instance_is_running_at(instance, sum->out->time_ms, now_ms);
    const int64_t start_ms = MAX(MAX(after_ms, range.from_ms), instance->progress.start_ms);
    const int64_t until_ms = next        ? next->progress.start_ms
                             : is_import ? INT64_MAX
                                         : hf_instance_until_ms(instance, now_ms);
    const int64_t end_ms = MIN(range.to_ms, until_ms);
    return start_ms < end_ms ? (double)(end_ms - start_ms) / (double)(range.to_ms - range.from_ms) : 0;
}

/* Siblings share the pages of what they inherited, so a family counts it once. */
static hf_status add_inherited(level_sum *sum, const hf_instance *instance) {
    hf_query *query = sum->selection->query;
    hf_ancestry ancestry;
    hf_status status = hf_instance_ancestry(&ancestry, query, instance, sum->error);
    const double weight = weight_after(sum, instance, ancestry.until_ms);
    if (status || weight == 0) return status;
    hf_span reading;
    status = hf_history_live(NULL, &reading, query, instance, sum->selection->range.to_ms, sum->error);
    hf_tally inherited = {0};
    hf_tally_add_weighted(&inherited, &reading.gauges.inherited, weight);
    const hf_tally *largest = g_hash_table_lookup(sum->families, ancestry.root.text);
    if (inherited.bytes > (largest ? largest->bytes : 0))
        g_hash_table_insert(sum->families, g_strdup(ancestry.root.text), g_memdup2(&inherited, sizeof inherited));
    return status;
}

static hf_status add_level(level_sum *sum, const hf_instance *instance) {
    hf_query *query = sum->selection->query;
    const hf_range range = sum->selection->range;
    const double weight = weight_after(sum, instance, 0);
    if (weight == 0) return HF_OK;
    hf_span reading;
    hf_status status = sum->at == HF_AT_MEAN && !instance->identity.imported
                           ? hf_history_mean_live(&sum->rows, query, instance, range, sum->error)
                           : hf_history_live(&sum->rows, &reading, query, instance, range.to_ms, sum->error);
    hf_profile_add(&sum->out->rows, &sum->rows, weight);
    if (!status && sum->with_quality)
        status = hf_measure_add_level_quality(&sum->out->quality, query, instance, range.to_ms, sum->error);
    /* The last states include the ancestors' own. */
    if (!status && sum->at != HF_AT_LAST && hf_instance_is_forked(instance)) status = add_inherited(sum, instance);
    return status;
}

static hf_status measure_live(hf_measurement *out, const hf_selection *selection, hf_at at, bool with_quality,
                              hf_error *error) {
    g_autoptr(GHashTable) families = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GHashTable) successors = hf_imports_find_successors(selection->instances, selection->count);
    level_sum sum = {.out = out,
                     .successors = successors,
                     .selection = selection,
                     .at = at,
                     .with_quality = with_quality,
                     .families = families,
                     .error = error};
    if (at == HF_AT_END) out->time_ms = hf_measurement_moment_ms(selection);
    hf_status status = HF_OK;
    for (size_t i = 0; !status && i < selection->count; i++) status = add_level(&sum, selection->instances[i]);
    hf_profile_fini(&sum.rows);

    GHashTableIter each;
    gpointer inherited;
    g_hash_table_iter_init(&each, families);
    while (g_hash_table_iter_next(&each, NULL, &inherited))
        hf_tally_add(hf_profile_at(&out->rows, HF_STACK_INHERITED, HF_SIZE_CLASS_UNKNOWN), inherited);
    return status;
}

hf_status hf_measure_live_total(hf_tally *out, const hf_selection *selection, hf_error *error) {
    hf_measurement live = {0};
    const hf_status status = measure_live(&live, selection, HF_AT_END, false, error);
    if (!status) *out = hf_profile_total(&live.rows);
    hf_profile_fini(&live.rows);
    return status;
}

hf_status hf_measurement_take(const hf_measurement **out, const hf_selection *selection, hf_metric metric, hf_at at,
                              hf_error *error) {
    hf_measurement *made = hf_query_own(selection->query, g_new0(hf_measurement, 1), free_measurement);
    made->time_ms = HF_TIME_DEFAULT;
    const bool is_empty = !selection->count && !selection->expired_ms;
    hf_quality_add_blind(&made->quality, selection, metric);
    selection = hf_selection_having(selection, metric);
    const hf_status status = metric == HF_PEAK_BYTES     ? measure_peak(made, selection, error)
                             : hf_metric_is_live(metric) ? measure_live(made, selection, at, true, error)
                                                         : measure_allocated(made, selection, error);
    made->is_known = metric == HF_PEAK_BYTES ? made->instance != NULL : is_empty || selection->count;
    for (size_t i = 0; metric != HF_PEAK_BYTES && i < selection->count; i++)
        made->lacks_other_unit |=
            hf_instance_lacks(selection->instances[i], hf_metric_is_objects(metric) ? metric - 1 : metric + 1);
    if (made->instance && made->instance->identity.imported)
        made->lacks_other_unit = !hf_profile_total(&made->rows).objects;
    made->quality.samples = hf_profile_total(&made->rows).samples;
    if (!status) *out = made;
    return status;
}
