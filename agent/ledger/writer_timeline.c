/* Taking and culling snapshots.
 *
 * Only a sample can take one, and it does so before it is counted. The heap has then been the same since the sample
 * before, so a snapshot that is overdue in time is dated when it was due, and is true for the whole of a stall. */
#include "ledger/writer_internal.h"

#include "base/clock.h"
#include "summary/culling.h"

enum { DETAILED_EVERY = 10, FIRST_INTERVAL_BYTES = 256, MAGNITUDES = 65 };

_Static_assert(HF_LEDGER_TREES < 64, "a word has a bit for each tree");

static unsigned magnitude_of(const hf_ledger_row *row) {
    return row->live.bytes >= 1 && !row->is_of_other_heap ? 64 - (unsigned)__builtin_clzll((uint64_t)row->live.bytes)
                                                          : 0;
}

/* Copies the largest live rows, without sorting: all above some magnitude, and as many of that one as fit. */
static uint16_t fill_tree(hf_ledger_writer *writer, hf_axis axis, unsigned tree) {
    hf_ledger_file *file = writer->file;
    const hf_ledger_row *end = file->rows + LOAD(file->counters.row_count);
    uint32_t counts[MAGNITUDES] = {0}, room = HF_LEDGER_TREE_ROWS;
    for (const hf_ledger_row *row = file->rows; row < end; row++) counts[magnitude_of(row)]++;
    unsigned least = MAGNITUDES - 1;
    for (; least > 1 && counts[least] <= room; least--) room -= counts[least];

    hf_ledger_tree_row *rows = file->history.trees[axis][tree];
    size_t *backed_bytes = &writer->history.backed_bytes.trees[axis][tree];
    uint16_t count = 0;
    for (const hf_ledger_row *row = file->rows; row < end; row++) {
        const unsigned magnitude = magnitude_of(row);
        if (magnitude < least || (magnitude == least && !room)) continue;
        room -= magnitude == least;
        if (!hf_ledger_back(writer, rows, backed_bytes, (count + 1) * sizeof *rows)) break;
        rows[count++] = (hf_ledger_tree_row){row->stack, (float)row->live.objects, row->live.bytes};
    }
    return count;
}

static void add_tree(hf_ledger_writer *writer, hf_axis axis, hf_ledger_snapshot *snapshot) {
    const unsigned tree = (unsigned)__builtin_ctzll(~writer->history.used_trees[axis]);
    if (tree >= HF_LEDGER_TREES) return;
    snapshot->tree = (uint16_t)tree;
    snapshot->tree_rows = fill_tree(writer, axis, tree);
    if (snapshot->tree_rows) writer->history.used_trees[axis] |= UINT64_C(1) << tree;
}

/* NULL if there is no storage for that many. */
static hf_ledger_snapshot *back_list(hf_ledger_writer *writer, hf_axis axis, uint64_t culls, size_t count) {
    hf_ledger_snapshot *list = writer->file->history.lists[axis][culls % 2].items;
    size_t *backed_bytes = &writer->history.backed_bytes.lists[axis][culls % 2];
    return hf_ledger_back(writer, list, backed_bytes, count * sizeof *list) ? list : NULL;
}

static void cull(hf_ledger_writer *writer, hf_axis axis, const hf_ledger_snapshot *full, hf_ledger_snapshot *kept) {
    hf_culling_candidate candidates[HF_MAX_SNAPSHOTS];
    bool is_culled[HF_MAX_SNAPSHOTS];
    size_t peak = 0;
    for (size_t i = 0; i < HF_MAX_SNAPSHOTS; i++) {
        candidates[i] = (hf_culling_candidate){hf_axis_position(axis, full[i].age_ns, full[i].traffic_bytes),
                                               full[i].tree_rows > 0};
        if (full[i].live.bytes > full[peak].live.bytes) peak = i;
    }
    hf_culling_halve(is_culled, candidates, peak);
    for (size_t i = 0; i < HF_MAX_SNAPSHOTS; i++) {
        if (!is_culled[i])
            *kept++ = full[i];
        else if (full[i].tree_rows)
            writer->history.used_trees[axis] &= ~(UINT64_C(1) << full[i].tree);
    }
}

/* False if that leaves fewer snapshots, or no new one, so that they must now be further apart. */
static bool append(hf_ledger_writer *writer, hf_axis axis, uint64_t age_ns) {
    hf_ledger_history_counters *counters = &writer->file->counters.history;
    hf_ledger_timeline *timeline = &counters->timelines[axis];
    const uint64_t state = LOAD(timeline->state), culls = state / HF_LEDGER_CULL, taken = LOAD(timeline->taken);
    const size_t count = state % HF_LEDGER_CULL + 1;
    hf_ledger_snapshot *list = back_list(writer, axis, culls, count);
    hf_ledger_snapshot *kept = count == HF_MAX_SNAPSHOTS ? back_list(writer, axis, culls + 1, count / 2) : NULL;
    if (!list || (count == HF_MAX_SNAPSHOTS && !kept)) return false;

    list[count - 1] =
        (hf_ledger_snapshot){age_ns, LOAD(counters->traffic_bytes), writer->live, .number = (uint32_t)taken};
    if (taken % DETAILED_EVERY == 0) add_tree(writer, axis, &list[count - 1]);
    if (kept) cull(writer, axis, list, kept);
    PUBLISH(timeline->state, kept ? (culls + 1) * HF_LEDGER_CULL + count / 2 : state + 1);
    PUBLISH(timeline->taken, taken + 1);
    return !kept;
}

static uint64_t first_interval(const hf_ledger_file *file, hf_axis axis) {
    const uint64_t sample_bytes = file->identity.description.sample_bytes;
    if (axis == HF_AXIS_TIME) return HF_NS_PER_MS;
    return sample_bytes > FIRST_INTERVAL_BYTES ? sample_bytes : FIRST_INTERVAL_BYTES;
}

void hf_ledger_take_snapshots(hf_ledger_writer *writer, uint64_t age_ns) {
    hf_ledger_counters *counters = &writer->file->counters;
    for (hf_axis axis = 0; axis < HF_AXIS_COUNT; axis++) {
        hf_ledger_timeline *timeline = &counters->history.timelines[axis];
        const uint64_t now = hf_axis_position(axis, age_ns, LOAD(counters->history.traffic_bytes));
        const uint64_t due = LOAD(timeline->due);
        if (now < due) continue;
        uint64_t interval = due ? LOAD(timeline->interval) : first_interval(writer->file, axis);
        if (!append(writer, axis, axis == HF_AXIS_TIME ? due : LOAD(counters->last_age_ns))) interval *= 2;
        PUBLISH(timeline->interval, interval);
        PUBLISH(timeline->due, now + interval);
    }
}
