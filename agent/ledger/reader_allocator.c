#include "ledger/reader_allocator.h"

#include "ledger/reader_internal.h"

enum { ATTEMPTS = 8 };

typedef struct {
    size_t number_offset, slots_offset, slot_bytes;
} slot_pair;

/* Copies the latest slot, unless its number is `*known`, and then sets that. A host that is always ahead is left for
 * another time. */
static hf_status copy_latest(void *out, uint64_t *known, const hf_ledger_reader *reader, slot_pair pair,
                             hf_error *error) {
    uint64_t number = 0;
    hf_status status = hf_ledger_copy(&number, reader, pair.number_offset, sizeof number, error);
    for (int attempt = 0; !status && number && number != *known && attempt < ATTEMPTS; attempt++) {
        const uint64_t copied = number;
        status = hf_ledger_copy(out, reader, pair.slots_offset + copied % 2 * pair.slot_bytes, pair.slot_bytes, error);
        if (!status) status = hf_ledger_copy(&number, reader, pair.number_offset, sizeof number, error);
        if (!status && number == copied) *known = number;
    }
    return status;
}

hf_status hf_ledger_read_statistics(hf_ledger_statistics *out, hf_ledger_reader *reader, hf_error *error) {
    hf_ledger_statistics told;
    uint64_t number = 0;
    const slot_pair pair = {offsetof(hf_ledger_file, counters.allocator.statistics_number),
                            offsetof(hf_ledger_file, counters.allocator.statistics), sizeof told};
    const hf_status status = copy_latest(&told, &number, reader, pair, error);
    if (status || !number) return status;
    if ((told.age_ns | told.used_bytes | told.hole_bytes | told.unreturned_bytes | told.other_free_bytes |
         told.metadata_bytes | told.live_bytes | told.cost_ns) > INT64_MAX)
        return hf_ledger_corrupt(reader, "its allocator's statistics are impossible", error);
    *out = told;
    return HF_OK;
}

hf_status hf_ledger_read_free_blocks(hf_free_blocks *out, uint64_t *number, hf_ledger_reader *reader, hf_error *error) {
    uint64_t latest = *number;
    const slot_pair pair = {offsetof(hf_ledger_file, counters.allocator.free_blocks_number),
                            offsetof(hf_ledger_file, free_blocks), sizeof *out};
    const hf_status status = copy_latest(out, &latest, reader, pair, error);
    if (status || latest == *number) return status;
    bool is_sound = out->bin_count <= HF_MAX_FREE_BINS && (out->age_ns | out->cost_ns) <= INT64_MAX;
    for (size_t i = 0; is_sound && i < out->bin_count; i++) is_sound = hf_free_bin_is_possible(&out->bins[i]);
    if (!is_sound) return hf_ledger_corrupt(reader, "its free blocks are impossible", error);
    hf_ledger_keep_text(reader, out->heap, sizeof out->heap);
    *number = latest;
    return HF_OK;
}
