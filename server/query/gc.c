#include "query/gc.h"

#include <string.h>

#include "base/clock.h"
#include "query/imports.h"
#include "query/internal.h"
#include "query/rows.h"
#include "query/series.h"

/* An instance that has a collector. */
typedef struct {
    const hf_instance *instance;
    int64_t replaced_ms; /* Of an import: when a newer one with its labels came. */
} collector;

typedef struct {
    const hf_selection *selection;
    hf_gc_report *report;
    GArray *collectors;
    int64_t *moments_ms; /* For each step, the last moment in it at which a process ran, or zero. */
    size_t last_running_step;
    hf_error *error;

    /* Of the instance in hand. */
    const collector *collector;
    hf_gc latest; /* For its sizes. */
    uint64_t capacity_bytes;
    size_t step; /* The next to get them. */
    bool is_timed;
} gathering;

static hf_status scan(const gathering *g, const hf_instance *instance, hf_range range, hf_level coarsest,
                      hf_block_fn visit, void *context) {
    const hf_scan wanted = {range.from_ms, range.to_ms, coarsest, HF_PART_GC, visit, .context = context};
    return hf_rows_scan(g->selection->query, instance, HF_READ_RANGE, wanted, g->error);
}

static hf_status stop_at_gc(void *context, const hf_block *block) {
    (void)context;
    return hf_gc_is_empty(&block->gc) ? HF_OK : HF_ERR_NOT_FOUND;
}

static void find_replacements(GArray *collectors) {
    g_autofree const hf_instance **instances = g_new(const hf_instance *, collectors->len);
    for (guint i = 0; i < collectors->len; i++) instances[i] = g_array_index(collectors, collector, i).instance;
    g_autoptr(GHashTable) successors = hf_imports_find_successors(instances, collectors->len);
    for (guint i = 0; i < collectors->len; i++) {
        const hf_instance *next = g_hash_table_lookup(successors, instances[i]);
        if (next) g_array_index(collectors, collector, i).replaced_ms = next->progress.first_end_ms;
    }
}

/* One that was quiet in the range still has a heap, and its time counts in the rates. */
static hf_status find_collectors(gathering *g) {
    for (size_t i = 0; i < g->selection->count; i++) {
        const collector found = {g->selection->instances[i], INT64_MAX};
        if (hf_rows_are_of_some_threads(g->selection->query, found.instance))
            return hf_fail(g->error, HF_ERR_MISMATCH,
                           "a collection stops a whole process: select without threads' labels");
        const hf_status status =
            scan(g, found.instance, (hf_range){0, g->selection->range.to_ms}, HF_LEVEL_DAY, stop_at_gc, NULL);
        if (status == HF_ERR_NOT_FOUND)
            g_array_append_val(g->collectors, found);
        else if (status)
            return status;
    }
    find_replacements(g->collectors);
    return HF_OK;
}

static int64_t end_of(const gathering *g, size_t step) {
    return MIN(g->report->first_end_ms + (int64_t)step * g->report->step_ms, g->selection->range.to_ms);
}

static size_t step_of(const gathering *g, int64_t time_ms) {
    const hf_gc_report *r = g->report;
    const int64_t past_ms = MAX(MIN(time_ms, end_of(g, r->steps - 1)) - r->first_end_ms, 0);
    return (size_t)((past_ms + r->step_ms - 1) / r->step_ms);
}

static hf_status lay_grid(gathering *g, int64_t step_ms) {
    hf_query *query = g->selection->query;
    g_autofree const hf_instance **instances = g_new(const hf_instance *, g->collectors->len);
    for (guint i = 0; i < g->collectors->len; i++) instances[i] = g_array_index(g->collectors, collector, i).instance;
    hf_selection narrowed = *g->selection;
    narrowed.instances = instances;
    narrowed.count = g->collectors->len;
    hf_series_set grid;
    const hf_status status = hf_series_lay_grid(&grid, &narrowed, step_ms, g->error);
    if (status) return status;
    g->report->first_end_ms = grid.first_end_ms;
    g->report->step_ms = grid.step_ms;
    g->report->steps = grid.steps;
    g->report->points = hf_query_own(query, g_new0(hf_gc_point, grid.steps), g_free);
    g->moments_ms = hf_query_own(query, g_new0(int64_t, grid.steps), g_free);

    for (size_t i = 0; i < narrowed.count; i++) {
        if (instances[i]->identity.imported) continue;
        const int64_t until_ms = hf_instance_until_ms(instances[i], hf_query_now_ms(query));
        const size_t last = step_of(g, until_ms);
        for (size_t step = step_of(g, instances[i]->progress.first_end_ms); step <= last; step++)
            g->moments_ms[step] = MAX(g->moments_ms[step], MIN(until_ms, end_of(g, step)));
        g->last_running_step = MAX(g->last_running_step, last);
    }
    return HF_OK;
}

static bool counts_in(const gathering *g, size_t step) {
    const hf_instance *instance = g->collector->instance;
    if (instance->identity.imported) return end_of(g, step) < g->collector->replaced_ms;
    return hf_instance_is_running_at(instance, g->moments_ms[step], hf_query_now_ms(g->selection->query));
}

static void add_sizes(hf_gc_level *levels, const hf_gc *gc) {
    for (hf_gc_size which = 0; which < HF_GC_SIZE_COUNT; which++) {
        if (!(gc->known_sizes >> which & 1)) continue;
        levels[which].bytes += (double)gc->sizes_bytes[which];
        levels[which].instances++;
    }
}

/* The sizes in hand hold for the steps before `next`. */
static void hold_sizes(gathering *g, size_t next) {
    const size_t last = g->collector->instance->identity.imported ? g->report->steps - 1 : g->last_running_step;
    for (; g->step < next; g->step++) {
        if (!counts_in(g, g->step)) continue;
        add_sizes(g->report->points[g->step].sizes, &g->latest);
        if (g->step != last) continue;
        add_sizes(g->report->sizes, &g->latest);
        g->report->capacity.bytes += (double)g->capacity_bytes;
        g->report->capacity.instances += g->capacity_bytes > 0;
    }
}

static hf_status take_sizes(void *context, const hf_block *block) {
    gathering *g = context;
    if (block->gc_extras.capacity_bytes) g->capacity_bytes = block->gc_extras.capacity_bytes;
    for (hf_gc_size which = 0; which < HF_GC_SIZE_COUNT; which++)
        if (block->gc.known_sizes >> which & 1) hf_gc_set_size(&g->latest, which, block->gc.sizes_bytes[which]);
    return HF_OK;
}

static hf_status add_block(void *context, const hf_block *block) {
    gathering *g = context;
    hf_gc_report *report = g->report;
    const size_t step = step_of(g, block->span.end_ms);
    hold_sizes(g, step);
    hf_gc_point *point = &report->points[step];
    point->has_data = true;
    for (int i = 0; i < HF_GC_KIND_COUNT; i++) {
        const hf_collections *kind = &block->gc.kinds[i];
        point->kinds[i].count += kind->count;
        point->kinds[i].pause_total_ns += kind->pause_total_ns;
        point->kinds[i].pause_max_ns = MAX(point->kinds[i].pause_max_ns, kind->pause_max_ns);
        point->promoted_count += kind->promoted_count;
        point->promoted_bytes += kind->promoted_bytes;
    }
    hf_gc_append(&report->all, &block->gc);
    hf_gc_extras_append(&report->extras, &block->gc_extras);
    if (g->is_timed && (block->span.duration_ns || !g->collector->instance->identity.imported)) {
        hf_gc_extras_append(&report->timed_extras, &block->gc_extras);
        hf_gc_append(&report->timed, &block->gc);
        report->timed_seconds += (double)block->span.duration_ns / HF_NS_PER_S;
    }
    report->quality.loss.bad_calls += block->span.loss.bad_calls;
    return take_sizes(g, block);
}

static hf_status add_collector(gathering *g, const collector *c) {
    const hf_instance *instance = c->instance;
    const hf_range range = g->selection->range;
    g->collector = c;
    g->latest = (hf_gc){0};
    g->step = g->capacity_bytes = 0;
    hf_quality_add_instance(&g->report->quality, instance, hf_query_now_ms(g->selection->query));
    hf_status status = scan(g, instance, (hf_range){0, range.from_ms}, HF_LEVEL_DAY, take_sizes, g);
    /* What an earlier collection left is still there when the range begins. */
    hf_gc left = g->latest;
    left.known_sizes &= 1u << HF_GC_MAJOR_AFTER | 1u << HF_GC_LARGE_AFTER;
    hf_gc_append(&g->report->all, &left);

    hf_level level = HF_LEVEL_DAY;
    while (g->report->step_ms % hf_level_width_ms(level)) level--;
    /* What a log held before it was followed comes at age zero, and nothing tells how long it took. */
    const bool has_backlog = instance->identity.imported && !instance->progress.first_end_age_ns;
    const int64_t timed_from_ms =
        MAX(range.from_ms,
            has_backlog ? hf_progress_block_end_ms(&instance->progress, instance->progress.first_end_ms) : 0);
    g->is_timed = false;
    if (!status) status = scan(g, instance, (hf_range){range.from_ms, timed_from_ms}, level, add_block, g);
    g->is_timed = true;
    if (!status) status = scan(g, instance, (hf_range){timed_from_ms, range.to_ms}, level, add_block, g);
    hold_sizes(g, g->report->steps);
    return status;
}

/* HF_ERR_NOT_FOUND: it has no cycle that ended in the range. */
static hf_status read_scan(hf_scan_history *out, const gathering *g, const hf_instance *instance) {
    hf_status status = hf_query_check(g->selection->query, g->error);
    if (!status) status = hf_view_scan_history(out, hf_query_view(g->selection->query), instance, g->error);
    if (status || !out->count) return status ? status : HF_ERR_NOT_FOUND;
    const uint64_t age_ms = out->age_ns / HF_NS_PER_MS + out->records[out->count - 1].end_ns / HF_NS_PER_MS;
    const hf_progress *progress = &instance->progress;
    const int64_t end_ms = CLAMP(progress->birth_ms + (int64_t)age_ms, progress->first_end_ms, progress->end_ms);
    return end_ms > g->selection->range.from_ms && end_ms <= g->selection->range.to_ms ? HF_OK : HF_ERR_NOT_FOUND;
}

/* The first pass finds the longest history, which sets the number of stretches for the second. */
static hf_status add_scans(const gathering *g) {
    hf_gc_scans *scans = &g->report->scans;
    hf_scan_history history;
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < g->selection->count; i++) {
            const hf_status status = read_scan(&history, g, g->selection->instances[i]);
            if (status == HF_ERR_NOT_FOUND) continue;
            if (status) return status;
            scans->count = MAX(scans->count, (unsigned)history.count);
            if (!pass) continue;
            hf_scan_spread(scans->stretches, scans->count, &history);
            scans->instances++;
            if (!hf_scan_is_starved(&history)) continue;
            scans->starved_instances++;
            scans->starved = g->selection->instances[i];
        }
    }
    return HF_OK;
}

hf_status hf_gc_gather(const hf_gc_report **out, const hf_selection *selection, int64_t step_ms, hf_error *error) {
    g_autoptr(GArray) collectors = g_array_new(false, false, sizeof(collector));
    gathering g = {selection, hf_query_own(selection->query, g_new0(hf_gc_report, 1), g_free), collectors,
                   .error = error};
    hf_status status = find_collectors(&g);
    if (!status && collectors->len) status = lay_grid(&g, step_ms);
    for (guint i = 0; !status && i < collectors->len; i++)
        status = add_collector(&g, &g_array_index(collectors, collector, i));
    if (!status) status = add_scans(&g);
    if (!status) *out = g.report;
    return status;
}
