/* Counting blocks by how long they lived, and live ones by when they were born. */
#include "ledger/writer_internal.h"

/* A cohort takes in its row's blocks for 66 µs, and for twice as long with every so many cohorts in use. So a heap of
 * few samples keeps nearly every birth, and the table is all but never full: its last cohorts span 39 hours. */
enum { FIRST_SPAN_LOG2_NS = 16, COHORTS_PER_DOUBLING = 2048 };

int32_t hf_ledger_add_freed_row(hf_ledger_writer *writer, uint32_t stack, unsigned lifetime_class) {
    hf_ledger_file *file = writer->file;
    hf_ledger_freed_row *rows = file->history.freed;
    const uint32_t count = LOAD(file->counters.history.freed_row_count);
    const uint32_t limit = HF_LEDGER_MAX_FREED_ROWS + (stack == HF_LEDGER_OVERFLOW_STACK ? HF_LIFETIME_CLASS_COUNT : 0);
    if (count >= limit ||
        !hf_ledger_back(writer, rows, &writer->history.backed_bytes.freed, (count + 1) * sizeof *rows))
        return HF_LEDGER_NO_ROOM;
    rows[count].stack = stack;
    rows[count].lifetime_class = lifetime_class;
    PUBLISH(file->counters.history.freed_row_count, count + 1);
    return (int32_t)count;
}

static __attribute__((noinline)) bool add_unused_cohort(hf_ledger_writer *writer) {
    hf_ledger_file *file = writer->file;
    const uint32_t count = LOAD(file->counters.history.cohort_count);
    if (count >= HF_LEDGER_MAX_COHORTS ||
        !hf_ledger_back(writer, file->history.cohorts, &writer->history.backed_bytes.cohorts,
                        (count + 1) * sizeof(hf_ledger_cohort)))
        return false;
    PUBLISH(file->counters.history.cohort_count, count + 1);
    writer->history.unused_cohort = count + 1;
    return true;
}

uint32_t hf_ledger_join_cohort(hf_ledger_writer *writer, uint32_t row_index, const hf_tally *sample, uint64_t age_ns) {
    hf_ledger_history_writer *history = &writer->history;
    hf_ledger_row *row = &writer->file->rows[row_index];
    hf_ledger_cohort *cohorts = writer->file->history.cohorts;
    const hf_tally weight = *sample;
    if (row->cohort) {
        hf_ledger_cohort *latest = &cohorts[row->cohort - 1];
        const unsigned span_log2_ns = FIRST_SPAN_LOG2_NS + history->used_cohorts / COHORTS_PER_DOUBLING;
        if (latest->row == row_index && latest->live.samples > 0 &&
            !((age_ns - latest->first_birth_ns) >> span_log2_ns)) {
            hf_tally_add(&latest->live, &weight);
            return row->cohort;
        }
    }
    if (!history->unused_cohort && !add_unused_cohort(writer)) return 0;
    row->cohort = history->unused_cohort;
    hf_ledger_cohort *cohort = &cohorts[row->cohort - 1];
    history->unused_cohort = cohort->row;
    history->used_cohorts++;
    *cohort = (hf_ledger_cohort){row_index, row->stack, age_ns, weight};
    return row->cohort;
}

void hf_ledger_leave_cohort(hf_ledger_writer *writer, uint32_t number, const hf_tally *sample) {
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
