#include "query/plot.h"

#include <math.h>
#include <string.h>

#include "query/history.h"
#include "query/imports.h"
#include "query/rows.h"

/* A running instance that is this far behind the others is catching up, and does not hold their series back. */
enum { MAX_LAG_MS = 60000 };

static int64_t end_of(const hf_plot *plot, size_t step) {
    return plot->set->first_end_ms + (int64_t)step * plot->set->step_ms;
}

/* The step that holds the time, or the nearer end of the grid. */
static size_t step_of(const hf_plot *plot, int64_t time_ms) {
    const int64_t past_ms = CLAMP(time_ms, plot->set->first_end_ms, end_of(plot, plot->set->steps - 1));
    return (size_t)((past_ms - plot->set->first_end_ms + plot->set->step_ms - 1) / plot->set->step_ms);
}

static hf_level coarsest_level(const hf_plot *plot) {
    hf_level level = HF_LEVEL_DAY;
    while (plot->set->step_ms % hf_level_width_ms(level)) level--;
    return level;
}

const char *hf_plot_part_of(const hf_site *site, const hf_series_options *options) {
    for (size_t depth = 0; options->function && depth < site->depth; depth++)
        if (strcmp(site->frames[depth]->name, options->function) == 0) return depth ? HF_PART_CALLEES : HF_PART_SELF;
    if (options->function) return "";
    if (strcmp(options->split, HF_SPLIT_FUNCTION) == 0) return site->frames[0]->name;
    return hf_label_value(site->labels, site->label_count, options->split);
}

/* Sets one value for each column. `rows` is read only with a split. */
static hf_status read_columns(double *out, const hf_plot *plot, const hf_tally *total, const hf_profile *rows) {
    const hf_metric metric = plot->options->metric;
    memset(out, 0, plot->column_count * sizeof *out);
    if (!plot->columns) *out = hf_metric_value(metric, total);
    for (size_t i = 0; plot->columns && i < rows->count; i++) {
        const hf_site *site;
        const hf_status status = hf_sites_get(&site, plot->options->sites, rows->rows[i].stack, plot->error);
        if (status) return status;
        const size_t column =
            GPOINTER_TO_SIZE(g_hash_table_lookup(plot->columns, hf_plot_part_of(site, plot->options)));
        out[(column ? column : plot->column_count) - 1] += hf_metric_value(metric, &rows->rows[i].tally);
    }
    return HF_OK;
}

static void add_columns(double *out, const hf_plot *plot, size_t step, const double *columns, double weight) {
    for (size_t i = 0; i < plot->column_count; i++) out[i * plot->set->steps + step] += weight * columns[i];
}

static void scale_step(double *out, const hf_plot *plot, size_t step, double factor) {
    for (size_t i = 0; i < plot->column_count; i++) out[i * plot->set->steps + step] *= factor;
}

typedef struct {
    const hf_plot *plot;
    double *out, *columns;
    hf_range covered;
    bool *has_data;
    const hf_instance *instance; /* In hand. */
} rate_plot;

/* A block is spread evenly over its span. */
static hf_status spread_block(void *context, const hf_block *block) {
    const rate_plot *r = context;
    const hf_plot *plot = r->plot;
    const bool is_part = r->instance->identity.lacks & HF_LACKS_ALL_UNTIL_FINAL;
    const int64_t end_ms = block->span.end_ms;
    const int64_t start_ms = MIN(is_part ? r->instance->progress.start_ms : block->span.start_ms, end_ms - 1);
    const int64_t from_ms = MAX(start_ms, r->covered.from_ms), to_ms = MIN(end_ms, r->covered.to_ms);
    /* A reading of levels alone, such as the first of counters after a gap, says nothing of the rate. */
    if (from_ms >= to_ms || (!block->span.duration_ns && block->span.allocated.bytes == 0)) return HF_OK;
    const hf_status status = read_columns(r->columns, plot, &block->span.allocated, &block->allocated);
    for (size_t step = step_of(plot, from_ms + 1); step <= step_of(plot, to_ms); step++) {
        const int64_t shared_ms =
            MIN(to_ms, end_of(plot, step)) - MAX(from_ms, end_of(plot, step) - plot->set->step_ms);
        add_columns(r->out, plot, step, r->columns, (double)shared_ms / (double)(end_ms - start_ms));
        r->has_data[step] = true;
    }
    plot->set->quality.samples += block->span.allocated.samples;
    hf_loss_add(&plot->set->quality.loss, &block->span.loss);
    return status;
}

/* The part of the range for which every running instance has reported: past it, the sum would seem to fall. */
static hf_range find_covered(const hf_plot *plot, const GPtrArray *instances) {
    int64_t start_ms = INT64_MAX, latest_ms = 0, end_ms = plot->selection->range.to_ms;
    for (guint i = 0; i < instances->len; i++) {
        const hf_progress *progress = &((const hf_instance *)instances->pdata[i])->progress;
        start_ms = MIN(start_ms, progress->start_ms);
        latest_ms = MAX(latest_ms, progress->end_ms);
    }
    for (guint i = 0; i < instances->len; i++) {
        const hf_instance *instance = instances->pdata[i];
        if (hf_instance_state(instance, hf_query_now_ms(plot->selection->query)) == HF_STATE_RUNNING &&
            instance->progress.end_ms >= latest_ms - MAX_LAG_MS)
            end_ms = MIN(end_ms, instance->progress.end_ms);
    }
    return (hf_range){MAX(start_ms, plot->selection->range.from_ms), MIN(end_ms, latest_ms)};
}

hf_status hf_plot_rates(double *out, const hf_plot *plot, const GPtrArray *instances) {
    hf_query *query = plot->selection->query;
    g_autofree double *columns = g_new(double, plot->column_count);
    g_autofree bool *has_data = g_new0(bool, plot->set->steps);
    rate_plot r = {plot, out, columns, find_covered(plot, instances), .has_data = has_data};
    hf_scan scan = {r.covered.from_ms, 0, coarsest_level(plot), plot->columns ? HF_PART_ALLOCATED : 0, spread_block,
                    .context = &r};
    for (guint i = 0; i < instances->len; i++) {
        const hf_instance *instance = r.instance = instances->pdata[i];
        if (instance->identity.imported && !instance->progress.end_age_ns) continue; /* No duration, so no rate. */
        /* The push that ends after the range may have begun within it. */
        hf_status status = hf_history_next_ms(&scan.to_ms, query, instance, r.covered.to_ms - 1, plot->error);
        if (!status) status = hf_rows_scan(query, instance, HF_READ_RANGE, scan, plot->error);
        if (status) return status;
    }
    for (size_t step = 0; step < plot->set->steps; step++) {
        const int64_t covered_ms =
            MIN(r.covered.to_ms, end_of(plot, step)) - MAX(r.covered.from_ms, end_of(plot, step) - plot->set->step_ms);
        scale_step(out, plot, step, has_data[step] ? 1000 / (double)covered_ms : NAN);
    }
    return HF_OK;
}

typedef struct {
    const hf_plot *plot;
    double *out;
    const int64_t *moments_ms; /* For each step, the time at which it is read; zero if nothing ran in it. */
    GHashTable *families;      /* By root: for each step, the most that one of its orphans inherited. */
    GHashTable *successors;
    hf_status status;

    /* Of the instance in hand. */
    const hf_instance *instance;
    hf_ancestry ancestry;
    size_t step; /* The next to get its value. */
    double *columns;
    double inherited, samples;
} level_plot;

static void note_inherited(level_plot *l) {
    double *largest = g_hash_table_lookup(l->families, l->ancestry.root.text);
    if (!largest)
        g_hash_table_insert(l->families, g_strdup(l->ancestry.root.text),
                            largest = g_new0(double, l->plot->set->steps));
    largest[l->step] = MAX(largest[l->step], l->inherited);
}

static int64_t until_ms_of(const level_plot *l) {
    if (!l->instance->identity.imported)
        return hf_instance_until_ms(l->instance, hf_query_now_ms(l->plot->selection->query));
    const hf_instance *next = g_hash_table_lookup(l->successors, l->instance);
    return next ? next->progress.first_end_ms - 1 : INT64_MAX;
}

/* The reading in hand holds until just before `next_ms`. */
static void hold_reading(level_plot *l, int64_t next_ms) {
    const int64_t until_ms = until_ms_of(l);
    const size_t last = step_of(l->plot, until_ms);
    for (; l->step <= last && l->moments_ms[l->step] < next_ms; l->step++) {
        if (l->moments_ms[l->step] < l->instance->progress.first_end_ms || l->moments_ms[l->step] > until_ms) continue;
        add_columns(l->out, l->plot, l->step, l->columns, 1);
        if (l->inherited > 0 && l->moments_ms[l->step] > l->ancestry.until_ms) note_inherited(l);
    }
}

static void take_reading(void *context, const hf_span *span, const hf_profile *live) {
    level_plot *l = context;
    hold_reading(l, span->end_ms);
    if (!l->status) l->status = read_columns(l->columns, l->plot, &span->live, live);
    l->inherited = hf_metric_value(l->plot->options->metric, &span->gauges.inherited);
    l->samples = span->live.samples;
    hf_loss_add(&l->plot->set->quality.loss, &span->loss);
    if (!l->plot->options->rss) return;
    l->columns[0] = (double)span->gauges.rss_bytes;
    l->inherited = 0;
}

static hf_status plot_level(level_plot *l, const hf_instance *instance) {
    const hf_plot *plot = l->plot;
    hf_query *query = plot->selection->query;
    const hf_range range = plot->selection->range;
    l->instance = instance;
    l->step = step_of(plot, instance->progress.first_end_ms);
    hf_profile rows = {0};
    hf_span first;
    hf_status status = hf_instance_ancestry(&l->ancestry, query, instance, plot->error);
    if (!status) status = hf_history_live(&rows, &first, query, instance, range.from_ms, plot->error);
    if (!status) take_reading(l, &first, &rows);
    hf_profile_fini(&rows);
    if (!status)
        status = hf_history_replay(query, instance, range, coarsest_level(plot), plot->columns, take_reading, l,
                                   plot->error);
    hold_reading(l, INT64_MAX);
    plot->set->quality.samples += l->samples;
    return status ? status : l->status;
}

static int64_t *find_moments(const hf_plot *plot, const GPtrArray *instances) {
    int64_t *moments_ms = g_new0(int64_t, plot->set->steps);
    for (guint i = 0; i < instances->len; i++) {
        const hf_instance *instance = instances->pdata[i];
        const int64_t until_ms =
            MIN(hf_instance_until_ms(instance, hf_query_now_ms(plot->selection->query)), plot->selection->range.to_ms);
        for (size_t step = step_of(plot, instance->progress.first_end_ms); step <= step_of(plot, until_ms); step++)
            moments_ms[step] = MAX(moments_ms[step], MIN(until_ms, end_of(plot, step)));
    }
    return moments_ms;
}

hf_status hf_plot_levels(double *out, const hf_plot *plot, const GPtrArray *instances) {
    g_autofree int64_t *moments_ms = find_moments(plot, instances);
    g_autofree double *columns = g_new0(double, plot->column_count);
    g_autoptr(GHashTable) families = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GHashTable) successors =
        hf_imports_find_successors((const hf_instance **)instances->pdata, instances->len);
    level_plot l = {.plot = plot,
                    .successors = successors,
                    .out = out,
                    .moments_ms = moments_ms,
                    .families = families,
                    .columns = columns};
    hf_status status = HF_OK;
    for (guint i = 0; !status && i < instances->len; i++) status = plot_level(&l, instances->pdata[i]);

    const hf_profile inherited = {.rows = &(hf_row){HF_STACK_INHERITED, 0, {.bytes = 1, .objects = 1}}, .count = 1};
    if (!status && g_hash_table_size(families))
        status = read_columns(columns, plot, &inherited.rows->tally, &inherited);
    GHashTableIter each;
    gpointer largest;
    g_hash_table_iter_init(&each, families);
    while (g_hash_table_iter_next(&each, NULL, &largest))
        for (size_t step = 0; step < plot->set->steps; step++)
            add_columns(out, plot, step, columns, ((double *)largest)[step]);

    /* A resident set of zero is one that the uplink could not read. */
    for (size_t step = 0; step < plot->set->steps; step++)
        if (!moments_ms[step] || (plot->options->rss && out[step] == 0)) scale_step(out, plot, step, NAN);
    return status;
}
