#include "ledger/writer_calls.h"

#include <string.h>

#include "ledger/writer_internal.h"

int32_t hf_ledger_add_texts(hf_ledger_writer *writer, const char *first, const char *second) {
    hf_ledger_file *file = writer->file;
    const size_t first_bytes = strnlen(first, HF_LEDGER_MAX_TEXT_BYTES);
    const size_t second_bytes = strnlen(second, HF_LEDGER_MAX_TEXT_BYTES);
    const size_t start = LOAD(file->counters.calls.text_bytes), end = start + first_bytes + second_bytes + 2;
    if (end > HF_LEDGER_TEXT_BYTES || !hf_ledger_back(writer, file->calls.texts, &writer->backed_bytes.texts, end))
        return HF_LEDGER_NO_ROOM;
    /* The file's zeros end them. */
    memcpy(&file->calls.texts[start], first, first_bytes);
    memcpy(&file->calls.texts[start + first_bytes + 1], second, second_bytes);
    PUBLISH(file->counters.calls.text_bytes, (uint32_t)end);
    return (int32_t)start;
}

bool hf_ledger_is_crowded(const hf_ledger_writer *writer) {
    const hf_ledger_counters *counters = &writer->file->counters;
    return LOAD(counters->row_count) >= HF_LEDGER_MAX_ROWS / 4 * 3 ||
           LOAD(counters->stack_count) >= HF_LEDGER_MAX_STACKS / 4 * 3 ||
           writer->frame_count >= HF_LEDGER_MAX_FRAMES / 4 * 3 ||
           LOAD(counters->calls.text_bytes) >= HF_LEDGER_TEXT_BYTES / 4 * 3;
}

void hf_ledger_count_heap_alloc(hf_ledger_writer *writer, uint32_t row, const hf_tally *sample, uint64_t age_ns) {
    hf_tally_add(&writer->file->rows[row].allocated, sample);
    hf_tally_add(&writer->file->rows[row].live, sample);
    PUBLISH(writer->file->counters.calls.heaps_age_ns, age_ns);
}

void hf_ledger_count_heap_free(hf_ledger_writer *writer, uint32_t row, const hf_tally *sample, uint64_t age_ns) {
    hf_ledger_subtract(&writer->file->rows[row].live, sample);
    PUBLISH(writer->file->counters.calls.heaps_age_ns, age_ns);
}

static bool put_version(void *pair, _Atomic uint64_t *version, const void *value, size_t size_bytes) {
    const uint64_t next = LOAD(*version) + 1;
    if (next == 1 && !hf_ledger_back_pages(pair, &(size_t){0}, 2 * size_bytes)) return false;
    /* A reader that sees any of these bytes must also see the version that gave up their place. */
    atomic_thread_fence(memory_order_release);
    memcpy((char *)pair + next % 2 * size_bytes, value, size_bytes);
    PUBLISH(*version, next);
    return true;
}

bool hf_ledger_put_gc(hf_ledger_file *file, const hf_ledger_gc *gc, uint64_t age_ns) {
    PUBLISH(file->counters.calls.collector_age_ns, age_ns);
    return put_version(file->calls.gc, &file->counters.calls.gc_version, gc, sizeof *gc);
}

bool hf_ledger_put_scan(hf_ledger_file *file, const hf_scan_history *scan, uint64_t age_ns) {
    PUBLISH(file->counters.calls.collector_age_ns, age_ns);
    return put_version(file->calls.scans, &file->counters.calls.scan_version, scan, sizeof *scan);
}

void hf_ledger_count_bad_call(hf_ledger_file *file, hf_bad_call kind) {
    atomic_compare_exchange_strong(&file->counters.calls.first_bad_call, &(uint32_t){HF_BAD_NOTHING}, kind);
    hf_ledger_count_loss(file, HF_LOSS_BAD_CALLS);
}
