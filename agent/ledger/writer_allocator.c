#include "ledger/writer_allocator.h"

#include "ledger/writer_internal.h"

/* No store to a slot may come before that of the number which set the slot free. */
static uint64_t next_number(const _Atomic uint64_t *number) {
    atomic_thread_fence(memory_order_release);
    return LOAD(*number) + 1;
}

void hf_ledger_put_statistics(hf_ledger_writer *writer, const hf_ledger_statistics *statistics,
                              double more_live_bytes) {
    hf_ledger_counters *counters = &writer->file->counters;
    const double live_bytes = writer->live.bytes + counters->inherited.bytes + more_live_bytes;
    const uint64_t number = next_number(&counters->allocator.statistics_number);
    hf_ledger_statistics *slot = &counters->allocator.statistics[number % 2];
    *slot = *statistics;
    slot->live_bytes = live_bytes > 0 ? (uint64_t)live_bytes : 0;
    PUBLISH(counters->allocator.statistics_number, number);
}

const char *hf_ledger_peek_free_heap(const hf_ledger_writer *writer) {
    const uint64_t number = LOAD(writer->file->counters.allocator.free_blocks_number);
    return number ? writer->file->free_blocks.slots[number % 2].heap : "";
}

hf_free_blocks *hf_ledger_draft_free_blocks(hf_ledger_writer *writer) {
    hf_ledger_file *file = writer->file;
    if (!hf_ledger_back(writer, &file->free_blocks, &writer->backed_bytes.free_blocks, sizeof file->free_blocks))
        return NULL;
    return &file->free_blocks.slots[next_number(&file->counters.allocator.free_blocks_number) % 2];
}

void hf_ledger_publish_free_blocks(hf_ledger_writer *writer) {
    hf_ledger_allocator_counters *counters = &writer->file->counters.allocator;
    PUBLISH(counters->free_blocks_number, LOAD(counters->free_blocks_number) + 1);
}
