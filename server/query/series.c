#include "query/series.h"

#include <string.h>

#include "base/clock.h"
#include "base/units.h"
#include "query/coverage.h"
#include "query/internal.h"
#include "query/measure.h"
#include "query/plot.h"

enum { DEFAULT_POINTS = 240 };
/* A step under a minute reads every push, which costs ten times what minutes do. */
enum { MANY_INSTANCES = 200, FEW_MINUTES = 10 };

/* No finer than the pushes, and from a minute up a whole number of some roll-up's windows. */
static int64_t choose_step_ms(const hf_selection *selection, int64_t span_ms) {
    enum { S = 1000, M = 60 * S, H = 60 * M, D = 24 * H };
    static const int64_t STEPS_MS[] = {100,   200,   500,    S,      2 * S, 5 * S, 10 * S, 30 * S, M,
                                       2 * M, 5 * M, 10 * M, 30 * M, H,     2 * H, 6 * H,  12 * H, D};
    uint64_t interval_ns = UINT64_MAX;
    for (size_t i = 0; i < selection->count; i++)
        interval_ns = MIN(interval_ns, selection->instances[i]->identity.push_interval_ns);
    int64_t least_ms = MAX(span_ms / DEFAULT_POINTS, MIN((int64_t)(interval_ns / HF_NS_PER_MS), span_ms));
    if (selection->count >= MANY_INSTANCES && span_ms >= FEW_MINUTES * M) least_ms = MAX(least_ms, M);
    for (size_t i = 0; i < G_N_ELEMENTS(STEPS_MS); i++)
        if (STEPS_MS[i] >= least_ms) return STEPS_MS[i];
    return hf_level_window_ms(HF_LEVEL_DAY, least_ms);
}

hf_status hf_series_lay_grid(hf_series_set *set, const hf_selection *selection, int64_t step_ms, hf_error *error) {
    const int64_t from_ms = MAX(selection->range.from_ms, selection->instances[0]->progress.start_ms);
    int64_t to_ms = 0;
    for (size_t i = 0; i < selection->count; i++)
        to_ms = MAX(to_ms, hf_instance_until_ms(selection->instances[i], hf_query_now_ms(selection->query)));
    to_ms = MAX(from_ms + 1, MIN(MIN(to_ms, selection->range.to_ms), hf_query_now_ms(selection->query)));
    set->step_ms =
        hf_coverage_fit_step_ms(selection, step_ms ? step_ms : choose_step_ms(selection, to_ms - from_ms), step_ms);
    set->first_end_ms = (from_ms / set->step_ms + 1) * set->step_ms;
    set->steps = (size_t)((to_ms - 1) / set->step_ms - from_ms / set->step_ms + 1);
    if (set->steps <= HF_MAX_SERIES_POINTS) return HF_OK;
    return hf_fail(error, HF_ERR_LIMIT, "a `step` of %s over %s of data gives more than %d points; use a longer one",
                   hf_format_duration((double)set->step_ms / 1000).text,
                   hf_format_duration((double)(to_ms - from_ms) / 1000).text, HF_MAX_SERIES_POINTS);
}

/* Arrays of instances, in order of their oldest. */
static GPtrArray *group_instances(const hf_selection *selection, const char *const *labels) {
    GPtrArray *groups = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) by_values = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < selection->count; i++) {
        g_autoptr(GString) values = g_string_new(NULL);
        for (const char *const *label = labels; *label; label++) /* No UTF-8 holds the byte 0xff. */
            g_string_append_printf(values, "%s\xff",
                                   hf_instance_label(selection->query, selection->instances[i], *label));
        GPtrArray *group = g_hash_table_lookup(by_values, values->str);
        if (!group) {
            g_hash_table_insert(by_values, g_strdup(values->str), group = g_ptr_array_new());
            g_ptr_array_add(groups, group);
        }
        g_ptr_array_add(group, (void *)selection->instances[i]);
    }
    return groups;
}

typedef struct {
    const char *name;
    double value;
} part;

static int largest_first(const void *left, const void *right) {
    const part *a = *(const part *const *)left, *b = *(const part *const *)right;
    return a->value != b->value ? (a->value < b->value) - (a->value > b->value) : strcmp(a->name, b->name);
}

static void add_column(GPtrArray *names, const hf_plot *plot, const char *name) {
    g_ptr_array_add(names, (void *)name);
    g_hash_table_insert(plot->columns, (void *)name, GSIZE_TO_POINTER(names->len));
}

/* Gives the largest parts a column each, and adds the columns' names to `names`. */
static hf_status choose_parts(GPtrArray *names, hf_plot *plot) {
    const hf_series_options *options = plot->options;
    if (options->function) {
        add_column(names, plot, HF_PART_SELF);
        add_column(names, plot, HF_PART_CALLEES);
        return HF_OK;
    }
    const hf_measurement *whole;
    hf_status status = hf_measurement_take(&whole, plot->selection, options->metric, HF_AT_MEAN, plot->error);
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; !status && i < whole->rows.count; i++) {
        const hf_site *site;
        if ((status = hf_sites_get(&site, options->sites, whole->rows.rows[i].stack, plot->error))) break;
        const part wanted = {hf_plot_part_of(site, options), 0};
        part *found = g_hash_table_lookup(by_name, wanted.name);
        if (!found) {
            g_hash_table_insert(by_name, (void *)wanted.name, found = g_memdup2(&wanted, sizeof wanted));
            g_ptr_array_add(parts, found);
        }
        found->value += hf_metric_value(options->metric, &whole->rows.rows[i].tally);
    }
    g_ptr_array_sort(parts, largest_first);
    for (size_t i = 0; i < MIN(parts->len, options->parts); i++)
        add_column(names, plot, ((const part *)parts->pdata[i])->name);
    return status;
}

static bool has_any(const double *values, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (values[i] > 0) return true;
    return false;
}

static hf_status plot_group(GArray *series, const hf_plot *plot, const GPtrArray *group, const GPtrArray *names) {
    const size_t steps = plot->set->steps;
    double *values = hf_query_own(plot->selection->query, g_new0(double, steps * plot->column_count), g_free);
    const bool is_level = plot->options->rss || hf_metric_is_live(plot->options->metric);
    const hf_status status = (is_level ? hf_plot_levels : hf_plot_rates)(values, plot, group);
    const size_t shown = plot->column_count - (plot->options->function != NULL);
    for (size_t column = 0; column < shown; column++) {
        const hf_series one = {group->pdata[0], names->pdata[column], values + column * steps};
        if (!plot->columns || has_any(one.values, steps)) g_array_append_val(series, one);
    }
    return status;
}

hf_status hf_series_gather(hf_series_set *out, const hf_selection *selection, const hf_series_options *options,
                           hf_error *error) {
    *out = (hf_series_set){.step_ms = options->step_ms};
    if (!options->rss) hf_quality_add_blind(&out->quality, selection, options->metric);
    selection = (options->rss ? hf_selection_prune_imports : hf_selection_having)(selection, options->metric);
    if (!hf_metric_is_live(options->metric)) selection = hf_selection_prune_untimed(selection, false);
    if (!selection->count) return HF_OK;
    for (size_t i = 0; i < selection->count; i++)
        hf_quality_add_instance(&out->quality, selection->instances[i], hf_query_now_ms(selection->query));
    g_autoptr(GHashTable) columns = options->split ? g_hash_table_new(g_str_hash, g_str_equal) : NULL;
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    hf_plot plot = {.selection = selection, .options = options, .set = out, .columns = columns, .error = error};
    hf_status status = hf_series_lay_grid(out, selection, options->step_ms, error);
    if (!status && columns) status = choose_parts(names, &plot);
    if (status) return status;
    g_ptr_array_add(names, columns ? "[rest]" : NULL);
    plot.column_count = names->len;

    g_autoptr(GPtrArray) groups = group_instances(selection, options->labels);
    if (out->steps * groups->len * names->len > HF_MAX_ANSWER_POINTS)
        return hf_fail(error, HF_ERR_LIMIT,
                       "%u series of %zu points are more than %d points; use a longer `step` or a coarser `group_by`",
                       groups->len * names->len, out->steps, HF_MAX_ANSWER_POINTS);
    GArray *series =
        hf_query_own(selection->query, g_array_new(false, false, sizeof(hf_series)), (GDestroyNotify)g_array_unref);
    for (guint i = 0; !status && i < groups->len; i++) status = plot_group(series, &plot, groups->pdata[i], names);
    out->series = (const hf_series *)series->data;
    out->count = series->len;
    return status;
}
