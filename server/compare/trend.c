#include "compare/trend.h"

#include <math.h>
#include <string.h>

#include "compare/files.h"
#include "query/imports.h"

static const hf_instance *first_of(const GPtrArray *instances) { return instances->pdata[0]; }

static int oldest_first(const void *left, const void *right) {
    return hf_instance_compare_arrival(first_of(*(GPtrArray *const *)left), first_of(*(GPtrArray *const *)right));
}

/* Arrays of instances, in order of their first data. */
static GPtrArray *group_by_release(const hf_selection *selection) {
    GPtrArray *groups = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) by_release = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < selection->count; i++) {
        void *release = GUINT_TO_POINTER(selection->instances[i]->release);
        GPtrArray *group = g_hash_table_lookup(by_release, release);
        if (!group) {
            g_ptr_array_add(groups, group = g_ptr_array_new());
            g_hash_table_insert(by_release, release, group);
        }
        g_ptr_array_add(group, (void *)selection->instances[i]);
    }
    g_ptr_array_sort(groups, oldest_first);
    return groups;
}

static hf_status add_releases(hf_trend *trend, size_t limit, hf_error *error) {
    g_autoptr(GPtrArray) groups = group_by_release(trend->selection);
    for (guint i = 1; i < groups->len; i++)
        if (first_of(groups->pdata[i])->service != first_of(groups->pdata[0])->service)
            return hf_fail(error, HF_ERR_MISMATCH, "a trend follows one service, but both %s and %s are selected",
                           first_of(groups->pdata[0])->identity.service, first_of(groups->pdata[i])->identity.service);
    trend->omitted = groups->len - MIN(groups->len, limit);
    hf_status status = HF_OK;
    for (size_t i = trend->omitted; !status && i < groups->len; i++) {
        const hf_instance *first = first_of(groups->pdata[i]);
        const hf_release release = {first->identity.version, first->progress.start_ms, .value = {NAN, NAN, NAN}};
        g_array_append_val(trend->releases, release);
        status = hf_study_add(&trend->study, release.version, groups->pdata[i], trend->selection->range, error);
    }
    return status;
}

static hf_status find_function(uint32_t *out, const hf_study *study, const char *name, hf_error *error) {
    guint function = HF_TOTAL;
    const bool is_known = strcmp(name, HF_TOTAL_NAME) == 0 ||
                          g_ptr_array_find_with_equal_func(study->catalog.names, name, g_str_equal, &function);
    *out = function;
    if (is_known && (function == HF_TOTAL || hf_study_has(study, function))) return HF_OK;
    return hf_fail(error, HF_ERR_NOT_FOUND, "no function named \"%.200s\" allocates in these releases%s", name,
                   is_known ? ", though one calls others that do" : "");
}

static void measure_releases(hf_trend *trend, const hf_trend_options *options, uint32_t function) {
    const hf_reading reading = hf_measure_reading(trend->measure);
    const hf_amount amount = hf_measure_amount(trend->measure);
    const double alpha = HF_ALPHA / fmax(1, trend->releases->len - 1);
    const hf_evidence *previous = NULL;
    guint previous_at = 0;
    for (guint i = 0; i < trend->releases->len; i++) {
        hf_release *release = &g_array_index(trend->releases, hf_release, i);
        if (!hf_study_can_compare(&trend->study, i, reading)) {
            hf_study_note(&trend->study, "Release %s has no reading that can be compared with the others.",
                          release->version);
            continue;
        }
        const hf_evidence *evidence = &trend->study.sides[i].readings[reading];
        release->value = hf_value_of(evidence, function, amount);
        release->has_step = previous;
        if (previous && function != HF_TOTAL &&
            hf_study_named_unlike(&trend->study, previous_at, i) & hf_measure_bit(trend->measure)) {
            hf_study_note(&trend->study, "Release %s has no step, since it or the one before lacks symbols.",
                          release->version);
            release->has_step = false;
        }
        if (release->has_step)
            release->verdict =
                hf_step_between(&release->step, previous, evidence, function, amount, alpha, options->min_effect);
        if (hf_query_shortfall_note(trend->study.query)) release->verdict = HF_INCONCLUSIVE;
        previous = evidence;
        previous_at = i;
    }
    if (trend->study.per == HF_PER_SECOND && reading == HF_READING_ALLOCATED)
        hf_study_note(&trend->study, "Rates are per second, so traffic can explain a step.");
}

hf_status hf_trend_new(hf_trend **out, hf_query *query, const hf_trend_options *options, hf_error *error) {
    g_autoptr(hf_trend) trend = g_new0(hf_trend, 1);
    hf_study_init(&trend->study, query);
    trend->releases = g_array_new(false, false, sizeof(hf_release));
    hf_status status = hf_select(&trend->selection, query, options->selector, options->range, error);
    if (!status) trend->measure = hf_keep_comparable(&trend->selection, 1, options->measures, options->study.per);
    if (!status && !trend->selection->count)
        status =
            hf_fail(error, HF_ERR_NOT_FOUND, "the selection has no data: %s", hf_selection_why_empty(trend->selection));
    if (!status) status = add_releases(trend, options->limit, error);
    if (!status) status = hf_study_plan(&trend->study, &options->study, false, error);
    if (!status && !(trend->study.usable & hf_measure_bit(trend->measure)))
        status = hf_fail(error, HF_ERR_MISMATCH,
                         "these files do not say how long their allocations were counted; if they cover the same work, "
                         "set `per` to instance");
    if (!status) status = hf_study_gather(&trend->study, hf_measure_bit(trend->measure), &options->study.sites, error);
    if (!status && trend->study.bare & hf_measure_bit(trend->measure) && strcmp(options->function, HF_TOTAL_NAME) != 0)
        status = hf_fail(error, HF_ERR_MISMATCH, "a file has no stacks for its %s, so only the total can be followed",
                         hf_measure_names[trend->measure]);
    uint32_t function;
    if (!status) status = find_function(&function, &trend->study, options->function, error);
    if (status) return status;
    measure_releases(trend, options, function);
    *out = g_steal_pointer(&trend);
    return HF_OK;
}

void hf_trend_free(hf_trend *trend) {
    hf_study_fini(&trend->study);
    g_array_unref(trend->releases);
    g_free(trend);
}
