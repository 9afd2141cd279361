/* What the files of the writer share. */
#pragma once

#include "ledger/writer.h"

#define LOAD(word) atomic_load_explicit(&(word), memory_order_relaxed)
#define PUBLISH(word, value) atomic_store_explicit(&(word), (value), memory_order_release)

/* Makes sure that the start of a table, which is on a page boundary, has storage. The second warns if it has not. */
bool hf_ledger_back_pages(void *table, size_t *backed_bytes, size_t want_bytes);
bool hf_ledger_back_table(hf_ledger_writer *writer, void *table, size_t *backed_bytes, size_t want_bytes);

/* The same for a table that every sample would try again: it stops growing once the file system has been full. */
static inline bool hf_ledger_back(hf_ledger_writer *writer, void *table, size_t *backed_bytes, size_t want_bytes) {
    return want_bytes <= *backed_bytes ||
           (!writer->is_out_of_space && hf_ledger_back_table(writer, table, backed_bytes, want_bytes));
}

/* An emptied tally is set to zero, where subtracting would leave the rounding of its fractions behind. */
static inline void hf_ledger_subtract(hf_tally *live, const hf_tally *weight) {
    if (live->samples <= 1)
        *live = (hf_tally){0};
    else
        hf_tally_add_weighted(live, weight, -1);
}

void hf_ledger_take_snapshots(hf_ledger_writer *writer, uint64_t age_ns);
bool hf_ledger_add_unused_cohort(hf_ledger_writer *writer);
