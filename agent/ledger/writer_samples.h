/* Counting a sample, as allocated and as freed. It is inline, so that in exact mode a block's weight stays in
 * registers. The caller serialises all calls on one writer. */
#pragma once

#include "ledger/writer_internal.h"

#define HF_LEDGER_INLINE static inline __attribute__((always_inline))

/* A cohort takes in its row's blocks for 66 µs, and for twice as long with every so many cohorts in use. So a heap of
 * few samples keeps nearly every birth, and the table is all but never full: its last cohorts span 39 hours. */
enum { HF_LEDGER_FIRST_SPAN_LOG2_NS = 16, HF_LEDGER_COHORTS_PER_DOUBLING = 2048 };

/* Call it before a sample of malloc's heap is counted, as allocated or as freed. */
HF_LEDGER_INLINE void hf_ledger_advance(hf_ledger_writer *writer, const hf_tally *sample, uint64_t age_ns) {
    hf_ledger_history_counters *history = &writer->file->counters.history;
    const uint64_t traffic_bytes = LOAD(history->traffic_bytes);
    if (age_ns >= LOAD(history->timelines[HF_AXIS_TIME].due) ||
        traffic_bytes >= LOAD(history->timelines[HF_AXIS_BYTES].due))
        hf_ledger_take_snapshots(writer, age_ns);
    PUBLISH(history->traffic_bytes, traffic_bytes + (uint64_t)(int64_t)sample->bytes);
}

/* Keeps the stores on either side in order, for the reader. */
HF_LEDGER_INLINE void hf_ledger_order_stores(void) { atomic_thread_fence(memory_order_release); }

/* Call it before and after a change. */
HF_LEDGER_INLINE void hf_ledger_step_changes(hf_ledger_counters *counters) {
    PUBLISH(counters->changes, LOAD(counters->changes) + 1);
    hf_ledger_order_stores();
}

HF_LEDGER_INLINE void hf_ledger_save_peak(hf_ledger_row *row, uint64_t peak_epoch) {
    if (LOAD(row->peak_epoch) == peak_epoch) return;
    row->at_peak = row->live;
    PUBLISH(row->peak_epoch, peak_epoch);
    hf_ledger_order_stores();
}

/* `age_ns` never falls from one call to the next. */
HF_LEDGER_INLINE void hf_ledger_count_alloc(hf_ledger_writer *writer, uint32_t row_index, uint64_t size_bytes,
                                            const hf_tally *sample, uint64_t age_ns) {
    hf_ledger_file *file = writer->file;
    hf_ledger_counters *counters = &file->counters;
    hf_ledger_row *row = &file->rows[row_index];
    const hf_tally weight = *sample;
    const uint64_t peak_epoch = LOAD(counters->peak_epoch);
    hf_ledger_advance(writer, &weight, age_ns);
    hf_ledger_step_changes(counters);
    hf_tally_add(&row->allocated, &weight);
    hf_ledger_save_peak(row, peak_epoch);
    hf_tally_add(&row->live, &weight);
    hf_tally_add(&writer->live, &weight);
    if (writer->live.bytes > writer->peak_bytes) {
        writer->peak_bytes = writer->live.bytes;
        PUBLISH(counters->history.peak_traffic_bytes, LOAD(counters->history.traffic_bytes));
        PUBLISH(counters->peak_age_ns, age_ns);
        PUBLISH(counters->peak_epoch, peak_epoch + 1);
    }
    PUBLISH(counters->last_age_ns, age_ns);

    hf_ledger_sketches *sketches = &file->sketches[LOAD(file->mailbox.sketch_turn) % 2];
    hf_sketch_add(&sketches->all, size_bytes, (uint64_t)weight.bytes);
    if (size_bytes >= HF_LARGE_OBJECT_BYTES) hf_sketch_add(&sketches->large, size_bytes, (uint64_t)weight.bytes);
    hf_ledger_step_changes(counters);
}

/* `sample` is what was counted for the same block. */
HF_LEDGER_INLINE void hf_ledger_count_free(hf_ledger_writer *writer, uint32_t row_index, const hf_tally *sample,
                                           uint64_t age_ns) {
    hf_ledger_counters *counters = &writer->file->counters;
    hf_ledger_row *row = &writer->file->rows[row_index];
    const hf_tally weight = *sample;
    hf_ledger_advance(writer, &weight, age_ns);
    hf_ledger_step_changes(counters);
    hf_ledger_save_peak(row, LOAD(counters->peak_epoch));
    hf_ledger_subtract(&row->live, &weight);
    hf_ledger_subtract(&writer->live, &weight);
    PUBLISH(counters->last_age_ns, age_ns);
    hf_ledger_step_changes(counters);
}

/* Notes when a live block was born. Gives its cohort's number, or 0 if there is no room and its age will be unknown. */
HF_LEDGER_INLINE uint32_t hf_ledger_join_cohort(hf_ledger_writer *writer, uint32_t row_index, const hf_tally *sample,
                                                uint64_t age_ns) {
    hf_ledger_history_writer *history = &writer->history;
    hf_ledger_row *row = &writer->file->rows[row_index];
    hf_ledger_cohort *cohorts = writer->file->history.cohorts;
    const hf_tally weight = *sample;
    if (row->cohort) {
        hf_ledger_cohort *latest = &cohorts[row->cohort - 1];
        const unsigned span_log2_ns =
            HF_LEDGER_FIRST_SPAN_LOG2_NS + history->used_cohorts / HF_LEDGER_COHORTS_PER_DOUBLING;
        if (latest->row == row_index && latest->live.samples > 0 &&
            !((age_ns - latest->first_birth_ns) >> span_log2_ns)) {
            hf_tally_add(&latest->live, &weight);
            return row->cohort;
        }
    }
    if (!history->unused_cohort && !hf_ledger_add_unused_cohort(writer)) return 0;
    row->cohort = history->unused_cohort;
    hf_ledger_cohort *cohort = &cohorts[row->cohort - 1];
    history->unused_cohort = cohort->row;
    history->used_cohorts++;
    *cohort = (hf_ledger_cohort){row_index, row->stack, age_ns, weight};
    return row->cohort;
}

HF_LEDGER_INLINE void hf_ledger_leave_cohort(hf_ledger_writer *writer, uint32_t number, const hf_tally *sample) {
    if (!number) return;
    hf_ledger_cohort *cohort = &writer->file->history.cohorts[number - 1];
    const hf_tally weight = *sample;
    if (cohort->live.samples > 1) {
        hf_tally_add_weighted(&cohort->live, &weight, -1);
        return;
    }
    cohort->live.samples = 0;
    cohort->row = writer->history.unused_cohort;
    writer->history.unused_cohort = number;
    writer->history.used_cohorts--;
}

HF_LEDGER_INLINE void hf_ledger_count_lifetime(hf_ledger_writer *writer, int32_t freed_row, const hf_tally *sample) {
    hf_tally *freed = &writer->file->history.freed[freed_row].freed;
    freed->bytes += sample->bytes;
    freed->objects += sample->objects;
    freed->bytes_variance += sample->bytes_variance;
    freed->objects_variance += sample->objects_variance;
    freed->samples += sample->samples;
}
