#include "query/memory.h"

#include <stdlib.h>

#include "base/clock.h"
#include "query/history.h"
#include "query/imports.h"
#include "query/internal.h"
#include "query/measure.h"
#include "query/rows.h"
#include "summary/size_class.h"

enum { READINGS_BACK = 3, PAGE_BYTES = 4096, GLIBC_HEADER_BYTES = 8, STALE_S = 60, STALE_INTERVALS = 3 };

static double seconds(uint64_t ns) { return (double)ns / HF_NS_PER_S; }

/* The kernel no longer knows a process that has ended, so for that it is the reading before its last. */
static hf_status find_reading(hf_profile *rows, hf_span *span, hf_query *query, const hf_instance *instance,
                              int64_t time_ms, hf_error *error) {
    for (int back = 1;; back++) {
        const hf_status status = hf_history_live(rows, span, query, instance, time_ms, error);
        if (status || span->gauges.rss_anonymous_bytes || !span->end_ms || back == READINGS_BACK) return status;
        time_ms = span->end_ms - 1;
    }
}

static double pageful_bytes(const hf_profile *rows) {
    double bytes = 0;
    for (size_t i = 0; i < rows->count; i++)
        if (rows->rows[i].size_class > hf_size_class_of(PAGE_BYTES)) bytes += rows->rows[i].tally.bytes;
    return bytes;
}

static hf_memory explain(const hf_instance *instance, const hf_span *span, const hf_profile *rows) {
    const hf_identity *identity = &instance->identity;
    const hf_gauges *gauges = &span->gauges;
    const bool is_glibc = g_str_equal(identity->allocator, "glibc");
    const hf_resident_input input = {
        .rss_bytes = (double)gauges->rss_bytes,
        .anonymous_bytes = (double)gauges->rss_anonymous_bytes,
        .sees_blocks = !hf_instance_lacks(instance, HF_LIVE_BYTES) && !g_str_has_prefix(identity->warning, "shadowed"),
        .live = span->live,
        .inherited = gauges->inherited,
        .sample_bytes = identity->sample_bytes,
        .pageful_bytes = pageful_bytes(rows),
        .header_bytes = is_glibc ? GLIBC_HEADER_BYTES : 0,
        .has_statistics = gauges->allocator_age_ns != 0,
        .statistics = {.used_bytes = (double)gauges->allocator_used_bytes,
                       .hole_bytes = (double)gauges->allocator_hole_bytes,
                       .unreturned_bytes = (double)gauges->allocator_unreturned_bytes,
                       .other_free_bytes = (double)gauges->allocator_other_free_bytes,
                       .metadata_bytes = (double)gauges->allocator_metadata_bytes,
                       .live_bytes = (double)gauges->allocator_live_bytes,
                       .age_s = seconds(span->end_age_ns - MIN(span->end_age_ns, gauges->allocator_age_ns))},
        .max_age_s = MAX(STALE_S, STALE_INTERVALS * seconds(identity->push_interval_ns))};
    return (hf_memory){.instance = instance,
                       .limit_bytes = gauges->memory_limit_bytes,
                       .used_bytes = gauges->memory_used_bytes,
                       .time_ms = span->end_ms,
                       .resident = hf_resident_explain(&input),
                       .cost_share = (double)gauges->allocator_cost_ns / (double)MAX(span->end_age_ns, 1),
                       .unwalked = is_glibc && !input.has_statistics,
                       .forked = gauges->inherited.bytes > 0};
}

/* Any cgroup with a limit comes before all that have none. */
static double pressure(const hf_memory *memory) {
    return memory->limit_bytes ? (double)memory->used_bytes / (double)memory->limit_bytes
                               : -1 / ((double)memory->used_bytes + 1);
}

static void add(hf_memory *sum, const hf_memory *one) {
    if (pressure(one) > pressure(sum)) {
        sum->instance = one->instance;
        sum->limit_bytes = one->limit_bytes;
        sum->used_bytes = one->used_bytes;
    }
    hf_resident_add(&sum->resident, &one->resident);
    sum->cost_share = MAX(sum->cost_share, one->cost_share);
    sum->unwalked += one->unwalked;
    sum->forked += one->forked;
    hf_free_space_add(&sum->free_space, &one->free_space);
}

static hf_status add_instance(hf_fleet_memory *fleet, hf_profile *rows, hf_free_space_study *study,
                              const hf_instance *instance, hf_error *error) {
    hf_query *query = study->selection->query;
    const int64_t to_ms = study->selection->range.to_ms;
    if (hf_rows_are_narrowed(query, instance))
        return hf_fail(error, HF_ERR_MISMATCH,
                       "resident memory belongs to a whole process: select without `heap` and threads' labels");
    hf_span span;
    hf_status status = find_reading(rows, &span, query, instance, to_ms, error);
    if (!status) status = hf_measure_add_level_quality(&fleet->quality, query, instance, to_ms, error);
    if (status) return status;
    if (!span.gauges.rss_bytes || !span.gauges.rss_anonymous_bytes) {
        fleet->unknown++;
        return HF_OK;
    }
    hf_memory *one = &fleet->instances[fleet->total.resident.instances];
    *one = explain(instance, &span, rows);
    status = hf_free_space_estimate(&one->free_space, study, instance, &span, error);
    add(&fleet->total, one);
    return status;
}

static int largest_first(const void *left, const void *right) {
    const double a = ((const hf_memory *)left)->resident.rss_bytes, b = ((const hf_memory *)right)->resident.rss_bytes;
    return (a < b) - (a > b);
}

hf_status hf_memory_gather(const hf_fleet_memory **out, const hf_selection *selection, uint64_t large_bytes,
                           hf_error *error) {
    hf_query *query = selection->query;
    hf_fleet_memory *fleet = hf_query_own(query, g_new0(hf_fleet_memory, 1), g_free);
    fleet->instances = hf_query_own(query, g_new(hf_memory, selection->count + 1), g_free);
    fleet->total.time_ms = hf_measurement_moment_ms(selection);
    hf_free_space_study study = hf_free_space_begin(selection, large_bytes);
    hf_profile rows = {0};
    hf_status status = HF_OK;
    g_autoptr(GHashTable) successors = hf_imports_find_successors(selection->instances, selection->count);
    for (size_t i = 0; !status && i < selection->count; i++) {
        const hf_instance *instance = selection->instances[i];
        if (instance->identity.imported
                ? !g_hash_table_contains(successors, instance)
                : hf_instance_is_running_at(instance, fleet->total.time_ms, hf_query_now_ms(query)))
            status = add_instance(fleet, &rows, &study, instance, error);
    }
    hf_profile_fini(&rows);
    /* Only the instances that were explained have a part in the figures. */
    fleet->quality.samples = fleet->total.resident.live.samples;
    fleet->quality.sample_bytes = MIN(fleet->quality.sample_bytes, 1);
    for (size_t i = 0; i < fleet->total.resident.instances; i++)
        fleet->quality.sample_bytes =
            MAX(fleet->quality.sample_bytes, fleet->instances[i].instance->identity.sample_bytes);
    qsort(fleet->instances, fleet->total.resident.instances, sizeof *fleet->instances, largest_first);
    if (!status) *out = fleet;
    return status;
}
