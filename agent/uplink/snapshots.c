#include "uplink/snapshots.h"

#include <inttypes.h>
#include <xxhash.h>

#include "base/clock.h"
#include "base/units.h"
#include "ledger/reader_history.h"
#include "uplink/log.h"

/* They are never staler than this share of the host's age, or this many push intervals. */
enum { AGE_DIVISOR = 4, MAX_INTERVALS = 6 };

static hf_short_text format_position(hf_axis axis, uint64_t position) {
    return axis == HF_AXIS_TIME ? hf_format_duration((double)position / HF_NS_PER_S)
                                : hf_format_bytes((double)position);
}

/* The host only numbers its snapshots. The gaps in the numbers tell what it culled. */
static void log_timeline(const hf_ledger_timeline_reading *timeline, hf_axis axis, uint32_t pid,
                         uint64_t logged_count) {
    const char *name = (const char *const[]){HF_AXIS_NAMES}[axis];
    g_autoptr(GString) culled = g_string_new(NULL);
    for (size_t i = 0; i < timeline->snapshots.count; i++) {
        const hf_snapshot *snapshot = &timeline->snapshots.items[i];
        const uint32_t number = timeline->numbers[i], first_culled = i ? timeline->numbers[i - 1] + 1 : 0;
        if (first_culled < number) g_string_append_printf(culled, " %u", first_culled);
        if (first_culled + 1 < number) g_string_append_printf(culled, "-%u", number - 1);
        if (number >= logged_count)
            hf_log("pid %u, %s axis: took snapshot %u at %s: %s live, %s", pid, name, number,
                   format_position(axis, hf_axis_position(axis, snapshot->age_ns, snapshot->traffic_bytes)).text,
                   hf_format_bytes(snapshot->live.bytes).text, snapshot->rows.count ? "detailed" : "plain");
    }
    if (timeline->culls)
        hf_log("pid %u, %s axis: after cull %" PRIu64 " the interval is %s; culled so far:%s", pid, name,
               timeline->culls, format_position(axis, timeline->interval).text, culled->str);
}

/* Takes over `list` if its version is new. */
static void offer(hf_journal *journal, hf_snapshot_list which, hf_snapshots *list, uint64_t version, bool is_last) {
    if (version == journal->marks.snapshot_versions[which] && !is_last) return;
    journal->marks.snapshot_versions[which] = version;
    journal->marks.flags &= ~HF_JOURNAL_SNAPSHOTS_SENT;
    hf_snapshots_fini(&journal->snapshots[which]);
    journal->snapshots[which] = *list;
    *list = (hf_snapshots){0};
}

static hf_status take_timeline(hf_journal *journal, hf_ledger_reader *reader, const hf_ledger_reading *reading,
                               hf_axis axis, hf_error *error) {
    const uint64_t taken = hf_ledger_snapshots_taken(reader, reading, axis);
    const uint64_t taken_before = journal->marks.snapshot_versions[axis];
    if (taken == taken_before && !reading->ended) return HF_OK;
    hf_ledger_timeline_reading timeline;
    const hf_status status = hf_ledger_read_timeline(&timeline, reader, reading, axis, error);
    if (!status && hf_log_is_debugging())
        log_timeline(&timeline, axis, hf_ledger_peek_identity(reader)->pid, taken_before);
    if (!status) offer(journal, (hf_snapshot_list)axis, &timeline.snapshots, taken, reading->ended);
    hf_snapshots_fini(&timeline.snapshots);
    return status;
}

/* Never 0, and the same in any order. */
static uint64_t version_of(const hf_profile *rows) {
    uint64_t sum = 0;
    for (size_t i = 0; i < rows->count; i++) {
        const hf_row *row = &rows->rows[i];
        sum += XXH3_64bits_withSeed(&row->tally, sizeof row->tally, row->stack << 8 | row->size_class);
    }
    return sum | 1;
}

static hf_status take_ages(hf_journal *journal, hf_ledger_reader *reader, const hf_ledger_reading *reading,
                           hf_error *error) {
    hf_snapshots ages;
    const hf_status status = hf_ledger_read_ages(&ages, reader, reading, error);
    if (!status) offer(journal, HF_SNAPSHOTS_OF_AGES, &ages, version_of(&ages.items->rows), reading->ended);
    hf_snapshots_fini(&ages);
    return status;
}

hf_status hf_snapshots_take(hf_journal *journal, hf_ledger_reader *reader, const hf_ledger_reading *reading,
                            hf_error *error) {
    const uint64_t last_ns = journal->marks.snapshots_age_ns;
    const uint64_t interval_ns = hf_ledger_peek_identity(reader)->push_interval_ns;
    const uint64_t pause_ns = MIN(last_ns / AGE_DIVISOR / MAX_INTERVALS, interval_ns) * MAX_INTERVALS;
    if (!reading->ended && reading->age_ns + interval_ns / 2 < last_ns + pause_ns) return HF_OK;
    hf_status status = take_ages(journal, reader, reading, error);
    for (hf_axis axis = 0; !status && axis < HF_AXIS_COUNT; axis++)
        status = take_timeline(journal, reader, reading, axis, error);
    if (!status) journal->marks.snapshots_age_ns = reading->age_ns;
    return status;
}
