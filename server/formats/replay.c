#include "formats/replay.h"

#include <inttypes.h>

#include "formats/sites.h"
#include "formats/snapshots.h"
#include "summary/size_class.h"

/* The next snapshot, and the next tree, are due when the position has grown by this part. So few are ever taken. */
enum { SNAPSHOT_PARTS = 200, TREE_PARTS = 16 };
static const uint64_t MAX_TRAFFIC_BYTES = UINT64_C(1) << 60;

typedef struct {
    uint64_t size_bytes, allocated, live;
    size_t row;
} block_kind;

/* Copying all rows at each new peak would take rows × events. A row saves itself at its first change after one. */
typedef struct {
    uint64_t peak_number;
    double bytes, objects;
} saved_row;

struct hf_replay {
    hf_reading *reading;
    GArray *kinds;
    hf_profile rows; /* Live. */
    GArray *saved;   /* For each of the rows. */
    uint64_t live_bytes, live_objects, peak_bytes, peak_number, traffic_bytes, age_ns;
    uint64_t next_snapshot[HF_AXIS_COUNT], next_tree[HF_AXIS_COUNT];
};

static void take_snapshot(hf_replay *r, hf_axis axis) {
    const uint64_t position = hf_axis_position(axis, r->age_ns, r->traffic_bytes);
    if (position < r->next_snapshot[axis]) return;
    r->next_snapshot[axis] = position + position / SNAPSHOT_PARTS + 1;
    hf_snapshots *list = &r->reading->push.snapshots[axis];
    hf_snapshot *snapshot = hf_snapshots_add(list);
    *snapshot = (hf_snapshot){r->age_ns, r->traffic_bytes,
                              .live = hf_tally_exact((double)r->live_bytes, (double)r->live_objects)};
    if (position >= r->next_tree[axis]) {
        r->next_tree[axis] = position + position / TREE_PARTS;
        hf_snapshot_detail(snapshot, &r->rows);
    }
    hf_snapshots_thin(list, axis, NULL);
}

hf_replay *hf_replay_new(hf_reading *reading) {
    hf_replay *r = g_new(hf_replay, 1);
    *r = (hf_replay){reading, g_array_new(false, false, sizeof(block_kind)),
                     .saved = g_array_new(false, true, sizeof(saved_row))};
    for (hf_axis axis = 0; axis < HF_AXIS_COUNT; axis++) take_snapshot(r, axis);
    return r;
}

void hf_replay_free(hf_replay *r) {
    g_array_unref(r->kinds);
    g_array_unref(r->saved);
    hf_profile_fini(&r->rows);
    g_free(r);
}

void hf_replay_define(hf_replay *r, uint64_t stack, uint64_t size_bytes) {
    const hf_tally *tally = hf_profile_at(&r->rows, stack, hf_size_class_of(size_bytes));
    const block_kind kind = {size_bytes,
                             .row = (size_t)((const char *)tally - (const char *)r->rows.rows) / sizeof(hf_row)};
    g_array_append_val(r->kinds, kind);
    g_array_set_size(r->saved, (guint)r->rows.count);
}

size_t hf_replay_kind_count(const hf_replay *r) { return r->kinds->len; }

static saved_row *save_row(hf_replay *r, size_t row) {
    saved_row *saved = &g_array_index(r->saved, saved_row, row);
    const hf_tally *tally = &r->rows.rows[row].tally;
    if (saved->peak_number != r->peak_number) *saved = (saved_row){r->peak_number, tally->bytes, tally->objects};
    return saved;
}

static hf_status change(hf_replay *r, uint64_t number, int sign, hf_error *error) {
    if (number >= r->kinds->len)
        return hf_fail(error, HF_ERR_MALFORMED, "allocation %" PRIx64 " has not been defined", number);
    block_kind *kind = &g_array_index(r->kinds, block_kind, number);
    if (sign < 0 && !kind->live) return hf_fail(error, HF_ERR_MALFORMED, "it frees a block that is not allocated");
    if (kind->size_bytes > MAX_TRAFFIC_BYTES - r->traffic_bytes)
        return hf_fail(error, HF_ERR_MALFORMED, "a size is too large to be of a heap: totals end at 2^60");
    save_row(r, kind->row);
    const hf_tally block = hf_tally_exact((double)kind->size_bytes, 1);
    hf_tally *tally = &r->rows.rows[kind->row].tally;
    hf_tally_add_weighted(tally, &block, sign);
    if (tally->bytes < 0 || !tally->objects) tally->bytes = 0; /* Sums past 2^53 are rounded. */
    kind->allocated += sign > 0;
    kind->live += (uint64_t)sign;
    r->live_objects += (uint64_t)sign;
    r->live_bytes += (uint64_t)sign * kind->size_bytes;
    r->traffic_bytes += kind->size_bytes;
    if (r->live_bytes > r->peak_bytes) {
        r->peak_bytes = r->live_bytes;
        r->peak_number++;
        r->reading->push.peak_age_ns = r->age_ns;
        r->reading->push.peak_traffic_bytes = r->traffic_bytes;
    }
    take_snapshot(r, HF_AXIS_BYTES);
    return HF_OK;
}

hf_status hf_replay_allocate(hf_replay *r, uint64_t kind, hf_error *error) { return change(r, kind, 1, error); }
hf_status hf_replay_release(hf_replay *r, uint64_t kind, hf_error *error) { return change(r, kind, -1, error); }

void hf_replay_tick(hf_replay *r, uint64_t age_ns) {
    r->age_ns = MAX(r->age_ns, age_ns);
    take_snapshot(r, HF_AXIS_TIME);
}

static hf_status add_kind(hf_replay *r, const block_kind *kind, hf_error *error) {
    saved_row *peak = save_row(r, kind->row);
    const double size_bytes = (double)kind->size_bytes;
    const hf_record record = {.stack = r->rows.rows[kind->row].stack,
                              .allocated =
                                  hf_tally_exact(size_bytes * (double)kind->allocated, (double)kind->allocated),
                              .live = hf_tally_exact(size_bytes * (double)kind->live, (double)kind->live),
                              .peak = hf_tally_exact(peak->bytes, peak->objects),
                              .has_size = true,
                              .size_bytes = kind->size_bytes};
    peak->bytes = peak->objects = 0; /* The row's first kind brings all of its peak. */
    return hf_reading_add(r->reading, &record, error);
}

hf_status hf_replay_finish(hf_replay *r, bool is_whole_run, hf_error *error) {
    hf_status status = HF_OK;
    for (guint i = 0; !status && i < r->kinds->len; i++)
        status = add_kind(r, &g_array_index(r->kinds, block_kind, i), error);
    if (status) return status;
    r->reading->push.gauges.traffic_bytes = r->traffic_bytes;
    hf_reading_finish(r->reading, &(hf_source){.metrics = HF_HAS_ALLOCATED | HF_HAS_LIVE | HF_HAS(HF_PEAK_BYTES),
                                               .duration_ns = r->age_ns,
                                               .is_whole_run = is_whole_run});
    return HF_OK;
}
