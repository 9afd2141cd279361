/* hf_report_free_blocks. */
#include "heapfleet.h"

#include <errno.h>
#include <string.h>

#include "ledger/writer_allocator.h"
#include "probe/calls.h"
#include "probe/free_bins.h"

enum { MAX_RANGES = 1 << 16 };

static hf_free_bin bin_of(const hf_free_range *range) {
    return (hf_free_bin){range->min_bytes, range->max_bytes, range->count, range->bytes};
}

static bool is_sound(const char *heap, const hf_free_range *ranges, size_t count) {
    if (!heap || !*heap || strnlen(heap, HF_MAX_LABEL_VALUE_BYTES + 1) > HF_MAX_LABEL_VALUE_BYTES) return false;
    if (count > MAX_RANGES || (count && !ranges)) return false;
    uint64_t total_bytes = 0;
    for (size_t i = 0; i < count; i++) {
        const hf_free_bin bin = bin_of(&ranges[i]);
        if (!hf_free_bin_is_possible(&bin) || (total_bytes += bin.bytes) > HF_MAX_FREE_BYTES) return false;
    }
    return true;
}

/* Under the lock. */
static hf_bad_call put(hf_ledger_writer *ledger, const char *heap, const hf_free_range *ranges, size_t count,
                       uint64_t start_age_ns) {
    const char *owner = hf_ledger_peek_free_heap(ledger);
    if (*owner && strcmp(owner, heap) != 0) return HF_BAD_FREE_BLOCKS;
    hf_free_blocks *blocks = hf_ledger_draft_free_blocks(ledger);
    if (!blocks) return HF_BAD_NOTHING; /* The ledger has warned that the spool is full. */
    hf_free_bins_begin(blocks);
    for (size_t i = 0; i < count; i++) {
        const hf_free_bin bin = bin_of(&ranges[i]);
        hf_free_bins_add(blocks, &bin);
    }
    hf_free_bins_end(blocks);
    memcpy(blocks->heap, heap, strnlen(heap, HF_MAX_LABEL_VALUE_BYTES));
    blocks->age_ns = hf_instance_age_ns();
    blocks->cost_ns = blocks->age_ns - start_age_ns;
    hf_ledger_publish_free_blocks(ledger);
    return HF_BAD_NOTHING;
}

void hf_report_free_blocks(const char *heap, const hf_free_range *ranges, size_t count) {
    hf_ledger_file *file = hf_calls_ledger();
    if (!file) return;
    const uint64_t start_age_ns = hf_instance_age_ns();
    hf_bad_call fault = is_sound(heap, ranges, count) ? HF_BAD_REENTRY : HF_BAD_FREE_BLOCKS;
    if (fault == HF_BAD_REENTRY && hf_lock_take(&hf_self->lock)) {
        const int host_errno = errno;
        fault = put(&hf_self->ledger, heap, ranges, count, start_age_ns);
        errno = host_errno;
        hf_lock_release(&hf_self->lock);
    }
    if (fault) hf_ledger_count_bad_call(file, fault);
}
