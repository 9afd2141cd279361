#include "ledger/reader_collector.h"

#include "ledger/reader_internal.h"

enum { ATTEMPTS = 64 };

/* The most that the server takes. */
#define MAX_COUNT (UINT64_C(1) << 60)

/* `out` is all zeros if there is no version yet, or if each copy was overtaken by a new one. */
static hf_status copy_latest(void *out, size_t size_bytes, size_t pair_offset, size_t version_offset,
                             const hf_ledger_reader *reader, hf_error *error) {
    uint64_t version, before;
    hf_status status = hf_ledger_copy(&version, reader, version_offset, sizeof version, error);
    for (int attempt = 0; !status && version && attempt < ATTEMPTS; attempt++) {
        before = version;
        status = hf_ledger_copy(out, reader, pair_offset + version % 2 * size_bytes, size_bytes, error);
        if (!status) status = hf_ledger_copy(&version, reader, version_offset, sizeof version, error);
        if (version == before) return status;
    }
    memset(out, 0, size_bytes);
    return status;
}

#define COPY_LATEST(out, pair, version, reader, error)                                                                 \
    copy_latest((out), sizeof *(out), offsetof(hf_ledger_file, calls.pair),                                            \
                offsetof(hf_ledger_file, counters.calls.version), (reader), (error))

/* False if the figures cannot have come from collections. */
static bool find_growth(hf_collections *out, const hf_ledger_gc *stored, const hf_gc *seen, hf_gc_kind_index kind) {
    const hf_collections *now = &stored->totals.kinds[kind], *before = &seen->kinds[kind];
    bool is_sound = true;
#define X(field) is_sound &= (out->field = now->field - before->field) <= MAX_COUNT;
    HF_EACH_COLLECTIONS_FIELD(X)
#undef X
    uint64_t classed = 0;
    for (unsigned i = 0; i < HF_PAUSE_CLASS_COUNT; i++) {
        out->pauses[i] = now->pauses[i] - before->pauses[i];
        classed += out->pauses[i];
        is_sound &= out->pauses[i] <= out->count && classed <= out->count;
    }
    out->pause_max_ns = MIN(hf_recent_max_since(&stored->pauses_ns[kind], before->count), out->pause_total_ns);
    out->bridge_max_ns = MIN(hf_recent_max_since(&stored->bridges_ns[kind], before->count), out->bridge_total_ns);
    return is_sound && classed == out->count &&
           MAX(out->overflows, MAX(out->bridge_count, out->promoted_count)) <= out->count;
}

hf_status hf_ledger_read_gc(hf_gc *out, hf_gc *out_totals, const hf_gc *seen, hf_ledger_reader *reader,
                            hf_error *error) {
    static const hf_gc NOTHING;
    hf_ledger_gc stored;
    *out = NOTHING;
    if (!seen) seen = &NOTHING;
    if (!reader->calls.gc_version) return HF_OK;
    const hf_status status = COPY_LATEST(&stored, gc, gc_version, reader, error);
    if (status || hf_gc_is_empty(&stored.totals)) return status;
    for (hf_gc_kind_index kind = 0; kind < HF_GC_KIND_COUNT; kind++)
        if (!find_growth(&out->kinds[kind], &stored, seen, kind))
            return hf_ledger_corrupt(reader, "its collections are impossible", error);
    if (hf_gc_is_empty(out)) return HF_OK;
    for (hf_gc_size which = 0; which < HF_GC_SIZE_COUNT; which++)
        if (stored.totals.known_sizes >> which & 1) hf_gc_set_size(out, which, stored.totals.sizes_bytes[which]);
    for (hf_gc_space space = 0; space < HF_GC_SPACE_COUNT; space++)
        out->largest_bytes[space] = hf_recent_max_since(&stored.sizes_bytes[space], hf_gc_count(seen));
    *out_totals = stored.totals;
    return HF_OK;
}

uint64_t hf_ledger_scan_count(const hf_ledger_reader *reader) { return reader->calls.scan_version; }

hf_status hf_ledger_read_scan(hf_scan_history *out, hf_ledger_reader *reader, hf_error *error) {
    const hf_status status = COPY_LATEST(out, scans, scan_version, reader, error);
    if (status) return status;
    bool is_sound = out->count <= HF_SCAN_RECORDS;
    for (const hf_scan_record *record = out->records; is_sound && record < out->records + out->count; record++)
        is_sound = record->copied_slots <= record->scanned_slots &&
                   (record == out->records || record->end_ns >= record[-1].end_ns);
    return is_sound ? HF_OK : hf_ledger_corrupt(reader, "its scan history is impossible", error);
}
