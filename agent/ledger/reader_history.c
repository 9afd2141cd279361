#include "ledger/reader_history.h"

#include <math.h>

#include "base/clock.h"
#include "ledger/reader_internal.h"

enum { ENTRIES_PER_COPY = 256, TIMELINE_ATTEMPTS = 8 };

/* A running host may have written it after the latest reading began, and then it waits for the next. */
static bool is_too_new(const hf_ledger_reader *reader, uint32_t stack) { return stack >= reader->stack_count; }

hf_status hf_ledger_read_freed(hf_profile *out, hf_ledger_reader *reader, hf_error *error) {
    hf_profile_clear(out);
    const uint32_t count = reader->history.freed_row_count;
    if (count > HF_LEDGER_MAX_FREED_ROWS + HF_LIFETIME_CLASS_COUNT)
        return hf_ledger_corrupt(reader, "it has too many rows of lifetimes", error);
    hf_profile_reserve(out, count);
    hf_ledger_freed_row rows[ENTRIES_PER_COPY];
    for (uint32_t first = 0; first < count; first += ENTRIES_PER_COPY) {
        const uint32_t batch = MIN(count - first, ENTRIES_PER_COPY);
        const size_t offset = offsetof(hf_ledger_file, history.freed) + first * sizeof *rows;
        const hf_status status = hf_ledger_copy(rows, reader, offset, batch * sizeof *rows, error);
        if (status) return status;
        for (hf_ledger_freed_row *row = rows; row < rows + batch; row++) {
            if (row->lifetime_class >= HF_LIFETIME_CLASS_COUNT || !hf_ledger_settle_tally(&row->freed))
                return hf_ledger_corrupt(reader, "a row of lifetimes is impossible", error);
            if (!is_too_new(reader, row->stack) && !hf_tally_is_empty(&row->freed))
                hf_tally_add(hf_profile_at(out, row->stack, row->lifetime_class), &row->freed);
        }
    }
    return HF_OK;
}

/* All blocks of a cohort count at their mean birth. */
static void add_cohort(hf_snapshot *out, const hf_ledger_cohort *cohort) {
    hf_tally live = cohort->live;
    const double mean_birth_ns = live.bytes > 0 ? live.birth_byte_s / live.bytes * HF_NS_PER_S : 0;
    const double age_ns = (double)out->age_ns - fmax(mean_birth_ns, (double)cohort->first_birth_ns);
    live.usable_bytes = live.birth_byte_s = 0;
    hf_tally_add(hf_profile_at(&out->rows, cohort->stack, hf_lifetime_class_of((uint64_t)fmax(age_ns, 0))), &live);
}

static hf_snapshot *add_present(hf_snapshots *list, const hf_ledger_reading *reading, uint64_t age_ns) {
    hf_snapshot *snapshot = hf_snapshots_add(list);
    *snapshot = (hf_snapshot){age_ns, reading->traffic_bytes, .live = reading->malloc_live};
    return snapshot;
}

hf_status hf_ledger_read_ages(hf_snapshots *out, hf_ledger_reader *reader, const hf_ledger_reading *reading,
                              hf_error *error) {
    *out = (hf_snapshots){0};
    hf_snapshot *ages = add_present(out, reading, reading->age_ns);
    const uint32_t count = reader->history.cohort_count;
    if (count > HF_LEDGER_MAX_COHORTS) return hf_ledger_corrupt(reader, "it has too many cohorts", error);
    hf_ledger_cohort cohorts[ENTRIES_PER_COPY];
    for (uint32_t first = 0; first < count; first += ENTRIES_PER_COPY) {
        const uint32_t batch = MIN(count - first, ENTRIES_PER_COPY);
        const size_t offset = offsetof(hf_ledger_file, history.cohorts) + first * sizeof *cohorts;
        const hf_status status = hf_ledger_copy(cohorts, reader, offset, batch * sizeof *cohorts, error);
        if (status) return status;
        for (hf_ledger_cohort *cohort = cohorts; cohort < cohorts + batch; cohort++) {
            if (!hf_ledger_settle_tally(&cohort->live))
                return hf_ledger_corrupt(reader, "a cohort is impossible", error);
            if (cohort->live.samples > 0 && cohort->first_birth_ns <= ages->age_ns &&
                !is_too_new(reader, cohort->stack))
                add_cohort(ages, cohort);
        }
    }
    return HF_OK;
}

/* No sample has come since a snapshot fell due, so the heap then was as it is now. */
static bool is_overdue(const hf_ledger_reader *reader, const hf_ledger_reading *reading, hf_axis axis) {
    const uint64_t due_ns = reader->history.timelines[axis].due;
    return axis == HF_AXIS_TIME && due_ns && due_ns < reading->age_ns;
}

uint64_t hf_ledger_snapshots_taken(const hf_ledger_reader *reader, const hf_ledger_reading *reading, hf_axis axis) {
    return reader->history.timelines[axis].taken + is_overdue(reader, reading, axis);
}

static hf_status read_tree(hf_profile *out, hf_ledger_reader *reader, hf_axis axis, const hf_ledger_snapshot *snapshot,
                           hf_error *error) {
    hf_ledger_tree_row rows[HF_LEDGER_TREE_ROWS];
    hf_profile_reserve(out, snapshot->tree_rows);
    const hf_status status = hf_ledger_copy(rows, reader, offsetof(hf_ledger_file, history.trees[axis][snapshot->tree]),
                                            snapshot->tree_rows * sizeof *rows, error);
    for (size_t i = 0; !status && i < snapshot->tree_rows; i++) {
        hf_tally tally = {.bytes = rows[i].bytes, .objects = rows[i].objects};
        if (!hf_ledger_settle_tally(&tally)) return hf_ledger_corrupt(reader, "a call tree is impossible", error);
        if (!is_too_new(reader, rows[i].stack))
            hf_tally_add(hf_profile_at(out, rows[i].stack, HF_SIZE_CLASS_UNKNOWN), &tally);
    }
    return status;
}

static bool follows(const hf_snapshots *list, uint64_t age_ns, uint64_t traffic_bytes) {
    const hf_snapshot *last = list->count ? &list->items[list->count - 1] : NULL;
    return !last || (age_ns >= last->age_ns && traffic_bytes >= last->traffic_bytes);
}

static hf_status read_list(hf_ledger_timeline_reading *out, hf_ledger_reader *reader, hf_axis axis, uint64_t state,
                           hf_error *error) {
    hf_ledger_snapshot list[HF_MAX_SNAPSHOTS];
    const size_t count = state % HF_LEDGER_CULL;
    if (count >= HF_MAX_SNAPSHOTS) return hf_ledger_corrupt(reader, "a timeline is too long", error);
    out->culls = state / HF_LEDGER_CULL;
    hf_status status = hf_ledger_copy(list, reader, offsetof(hf_ledger_file, history.lists[axis][out->culls % 2]),
                                      count * sizeof *list, error);
    for (size_t i = 0; !status && i < count && list[i].number < reader->history.timelines[axis].taken; i++) {
        hf_ledger_snapshot *stored = &list[i];
        if (!hf_ledger_settle_tally(&stored->live) || stored->tree >= HF_LEDGER_TREES ||
            stored->tree_rows > HF_LEDGER_TREE_ROWS || stored->age_ns >> 60 ||
            !follows(&out->snapshots, stored->age_ns, stored->traffic_bytes))
            return hf_ledger_corrupt(reader, "a snapshot is impossible", error);
        out->numbers[i] = stored->number;
        hf_snapshot *snapshot = hf_snapshots_add(&out->snapshots);
        *snapshot = (hf_snapshot){stored->age_ns, stored->traffic_bytes, .live = stored->live};
        if (stored->tree_rows) status = read_tree(&snapshot->rows, reader, axis, stored, error);
    }
    return status;
}

/* A cull during the copy may have left anything in it. Each takes twice as long to come as the last. */
static hf_status read_uncut_list(hf_ledger_timeline_reading *out, hf_ledger_reader *reader, hf_axis axis,
                                 hf_error *error) {
    for (int attempt = 0; attempt < TIMELINE_ATTEMPTS; attempt++) {
        uint64_t before, after;
        hf_snapshots_fini(&out->snapshots);
        hf_status status = HF_LEDGER_COPY(&before, reader, counters.history.timelines[axis].state, error);
        if (status) return status;
        status = read_list(out, reader, axis, before, error);
        const hf_status again = HF_LEDGER_COPY(&after, reader, counters.history.timelines[axis].state, error);
        if (again || after / HF_LEDGER_CULL == before / HF_LEDGER_CULL) return again ? again : status;
    }
    return hf_fail(error, HF_ERR_IO, "its timeline keeps changing");
}

hf_status hf_ledger_read_timeline(hf_ledger_timeline_reading *out, hf_ledger_reader *reader,
                                  const hf_ledger_reading *reading, hf_axis axis, hf_error *error) {
    const hf_ledger_timeline *timeline = &reader->history.timelines[axis];
    *out = (hf_ledger_timeline_reading){.interval = timeline->interval};
    const hf_status status = read_uncut_list(out, reader, axis, error);
    if (!status && is_overdue(reader, reading, axis) &&
        follows(&out->snapshots, timeline->due, reading->traffic_bytes)) {
        out->numbers[out->snapshots.count] = (uint32_t)timeline->taken;
        add_present(&out->snapshots, reading, timeline->due);
    }
    return status;
}
