#include "query/timeline.h"

#include <math.h>

#include "base/clock.h"
#include "query/history.h"
#include "query/internal.h"
#include "query/measure.h"
#include "query/rows.h"
#include "summary/culling.h"

enum { MAX_CANDIDATES = HF_MAX_SNAPSHOTS + 2 };
static const double PRINTED_PRECISION = 1e-14;

/* The snapshots in order, on their way to becoming points. */
typedef struct {
    hf_axis axis;
    const hf_snapshot *items[MAX_CANDIDATES];
    size_t count;
} sequence;

static void free_timeline(void *owned) {
    hf_profile_fini(&((hf_timeline *)owned)->peak.rows);
    hf_profile_fini(&((hf_timeline *)owned)->last.rows);
    hf_snapshots_fini(&((hf_timeline *)owned)->sent);
    g_free(owned);
}

static hf_status take_peak(void *out, const hf_block *block) {
    hf_snapshot *peak = out;
    peak->age_ns = block->span.end_age_ns;
    peak->traffic_bytes = block->span.gauges.traffic_bytes;
    peak->live = hf_profile_total(&block->live);
    hf_profile_add(&peak->rows, &block->live, 1);
    return HF_OK;
}

static hf_status read_last(hf_snapshot *out, hf_query *query, const hf_instance *instance, hf_error *error) {
    hf_span reading;
    const hf_status status = hf_history_live(&out->rows, &reading, query, instance, instance->progress.end_ms, error);
    out->age_ns = reading.end_age_ns;
    out->traffic_bytes = reading.gauges.traffic_bytes;
    out->live = reading.live;
    return status;
}

static uint64_t position_of(const sequence *s, const hf_snapshot *snapshot) {
    return hf_axis_position(s->axis, snapshot->age_ns, snapshot->traffic_bytes);
}

static bool is_after(const sequence *s, const hf_snapshot *a, const hf_snapshot *b) {
    const uint64_t x = position_of(s, a), y = position_of(s, b);
    return x != y ? x > y : a->traffic_bytes > b->traffic_bytes;
}

/* It takes the place of one that shows the same. */
static void insert(sequence *s, const hf_snapshot *snapshot) {
    size_t at = s->count;
    while (at && is_after(s, s->items[at - 1], snapshot)) at--;
    if (at && position_of(s, s->items[at - 1]) == position_of(s, snapshot) &&
        s->items[at - 1]->live.bytes == snapshot->live.bytes) {
        s->items[at - 1] = snapshot;
        return;
    }
    for (size_t i = s->count++; i > at; i--) s->items[i] = s->items[i - 1];
    s->items[at] = snapshot;
}

static void cull_one(sequence *s, const hf_snapshot *peak) {
    size_t peak_at = 0;
    hf_culling_candidate candidates[MAX_CANDIDATES];
    for (size_t i = 0; i < s->count; i++) {
        candidates[i] = (hf_culling_candidate){position_of(s, s->items[i]), s->items[i]->rows.count > 0};
        if (s->items[i] == peak) peak_at = i;
    }
    for (size_t i = hf_culling_victim(candidates, s->count, peak_at); i + 1 < s->count; i++)
        s->items[i] = s->items[i + 1];
    s->count--;
}

static void arrange(sequence *s, const hf_timeline *timeline, const hf_snapshots *sent) {
    /* A running host may have taken some after the reading that they came with. They show with the next. */
    for (size_t i = 0; i < sent->count; i++)
        if (!is_after(s, &sent->items[i], &timeline->last)) insert(s, &sent->items[i]);
    insert(s, &timeline->last);
    insert(s, &timeline->peak);
    while (s->count > HF_MAX_SNAPSHOTS) cull_one(s, &timeline->peak);
}

/* An imported file's snapshots stay as they are, even those that show the same. Two of them gain their whole trees. */
static void adopt(sequence *s, hf_timeline *timeline) {
    hf_snapshot *peak = &timeline->peak, *last = &timeline->last;
    size_t peak_at = SIZE_MAX;
    for (; s->count < timeline->sent.count; s->count++) {
        const hf_snapshot *item = s->items[s->count] = &timeline->sent.items[s->count];
        if (position_of(s, item) == position_of(s, peak) && item->live.bytes == peak->live.bytes &&
            (peak_at == SIZE_MAX || item->rows.count))
            peak_at = s->count;
    }
    last->live = s->items[s->count - 1]->live;
    if (peak_at != SIZE_MAX) peak->live = s->items[peak_at]->live;
    if (s->items[s->count - 1]->rows.count) s->items[s->count - 1] = last;
    if (peak_at != SIZE_MAX) s->items[peak_at] = peak;
}

static hf_status fill_points(hf_timeline *out, const sequence *s, hf_query *query, hf_sites *sites,
                             hf_call_tree_options tree_options, hf_error *error) {
    hf_status status = HF_OK;
    for (; !status && out->count < s->count; out->count++) {
        const hf_snapshot *snapshot = s->items[out->count];
        const bool is_detailed = snapshot->rows.count || snapshot == &out->last;
        hf_timeline_point *point = &out->points[out->count];
        *point = (hf_timeline_point){snapshot == &out->peak ? HF_POINT_PEAK
                                     : is_detailed          ? HF_POINT_DETAILED
                                                            : HF_POINT_PLAIN,
                                     snapshot->age_ns, snapshot->traffic_bytes, .live = snapshot->live};
        out->sources[out->count] = snapshot;
        if (!sites || !snapshot->rows.count) continue;
        GArray *stacks;
        status = hf_call_stacks_read(&stacks, query, sites, &snapshot->rows, error);
        if (!status) status = hf_call_tree_grow(&point->tree, query, stacks, tree_options, error);
    }
    return status;
}

static const char *why_none(const hf_selection *selection, const hf_instance *largest) {
    if (!selection->count) return hf_selection_why_empty(selection);
    if (hf_rows_are_narrowed(selection->query, largest ? largest : selection->instances[0]))
        return "a timeline is of all that a process took from malloc, so it cannot be selected by `heap` or by a "
               "thread's label";
    return largest ? NULL : "no selected instance has a timeline, since none has recorded a peak";
}

hf_status hf_timeline_gather(const hf_timeline **out, const hf_selection *selection, hf_axis axis, hf_sites *sites,
                             hf_call_tree_options tree_options, hf_error *error) {
    hf_query *query = selection->query;
    hf_timeline *made = hf_query_own(query, g_new0(hf_timeline, 1), free_timeline);
    made->axis = axis;
    *out = made;
    const hf_measurement *largest;
    hf_status status = hf_measurement_take(&largest, selection, HF_PEAK_BYTES, HF_AT_END, error);
    if (status || (made->why_none = why_none(selection, largest->instance))) return status;
    const hf_instance *instance = made->instance = largest->instance;
    made->quality = largest->quality;
    const uint32_t lacked_axis = instance->identity.lacks & (HF_LACKS_AGES | HF_LACKS_TRAFFIC);
    if (lacked_axis) axis = made->axis = lacked_axis == HF_LACKS_AGES ? HF_AXIS_BYTES : HF_AXIS_TIME;

    status = hf_view_snapshots(&made->sent, hf_query_view(query), instance, (hf_snapshot_list)axis, error);
    if (!status)
        status =
            hf_rows_scan(query, instance, HF_READ_PEAK, (hf_scan){.visit = take_peak, .context = &made->peak}, error);
    if (!status) status = read_last(&made->last, query, instance, error);
    sequence s = {.axis = axis};
    if (!status && lacked_axis && made->sent.count)
        adopt(&s, made);
    else if (!status)
        arrange(&s, made, &made->sent);
    if (!status) status = fill_points(made, &s, query, sites, tree_options, error);
    return status;
}

const hf_snapshot *hf_timeline_detailed_at(const hf_timeline *timeline, double x) {
    const hf_axis axis = timeline->axis;
    const double position = axis == HF_AXIS_TIME ? x * HF_NS_PER_S : x;
    for (size_t i = 0; i < timeline->count; i++) {
        const hf_timeline_point *point = &timeline->points[i];
        const double own = (double)hf_axis_position(axis, point->age_ns, point->traffic_bytes);
        if (point->kind != HF_POINT_PLAIN && fabs(own - position) <= own * PRINTED_PRECISION)
            return timeline->sources[i];
    }
    return NULL;
}
