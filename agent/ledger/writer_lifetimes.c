/* Growing the tables of lifetimes and of births. */
#include "ledger/writer_internal.h"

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

bool hf_ledger_add_unused_cohort(hf_ledger_writer *writer) {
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
