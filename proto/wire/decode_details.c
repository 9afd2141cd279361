/* The parts of a push that explain its memory: lifetimes, snapshots, free blocks and a collector's figures. */
#include "wire/decoder.h"

#include "summary/lifetime.h"

/* No sum over a fleet overflows below this. It is 36 years, or an exbibyte. */
#define MAX_COUNT (UINT64_C(1) << 60)

static hf_status check_lifetimes(const hf_profile *rows, const hf_plain_rows *plain, hf_error *error,
                                 const char *table) {
    uint32_t highest = 0;
    for (size_t i = 0; i < rows->count; i++) highest = MAX(highest, rows->rows[i].size_class);
    for (size_t i = 0; plain && i < plain->count; i++) highest = MAX(highest, plain->classes[i]);
    if (highest < HF_LIFETIME_CLASS_COUNT) return HF_OK;
    return hf_fail(error, HF_ERR_MALFORMED, "`%s` has lifetime class %u, which does not exist", table, highest);
}

static hf_status decode_snapshots(hf_snapshots *out, hf_error *error, const Hf__Snapshots *m, size_t limit,
                                  const char *name) {
    if (!m) return HF_OK;
    if (m->n_items > limit)
        return hf_fail(error, HF_ERR_LIMIT, "`%s` has %zu snapshots; the limit is %zu", name, m->n_items, limit);
    hf_status status = HF_OK;
    for (size_t i = 0; !status && i < m->n_items; i++) {
        const Hf__Snapshot *given = m->items[i], *before = m->items[i ? i - 1 : 0];
        if (given->age_ns < before->age_ns || given->traffic_bytes < before->traffic_bytes || given->age_ns > MAX_COUNT)
            return hf_fail(error, HF_ERR_MALFORMED, "the snapshots of `%s` are out of order, or too old", name);
        hf_snapshot *snapshot = hf_snapshots_add(out);
        snapshot->age_ns = given->age_ns;
        snapshot->traffic_bytes = given->traffic_bytes;
        status = hf_decode_rows(&snapshot->rows, error, given->live, name);
        snapshot->live = hf_profile_total(&snapshot->rows);
        hf_profile_clear(&snapshot->rows);
        if (!status) status = hf_decode_rows(&snapshot->rows, error, given->rows, name);
    }
    return status;
}

static hf_status decode_free_blocks(hf_decoder *decoder, const Hf__FreeBlocks *m) {
    if (m->n_count > HF_MAX_FREE_BINS)
        return hf_fail(decoder->error, HF_ERR_LIMIT, "`free_blocks` has %zu bins; the limit is %d", m->n_count,
                       HF_MAX_FREE_BINS);
    hf_free_blocks *blocks = hf_decoder_take(decoder, sizeof *blocks);
    *blocks = (hf_free_blocks){.age_ns = MIN(m->age_ns, MAX_COUNT), .cost_ns = m->cost_ns, .bin_count = m->n_count};
#define X(field)                                                                                                       \
    if (m->n_##field != m->n_count)                                                                                    \
        return hf_fail(decoder->error, HF_ERR_MALFORMED, "the columns of `free_blocks` differ in length");             \
    for (size_t i = 0; i < m->n_count; i++) blocks->bins[i].field = m->field[i];
    HF_EACH_FREE_BIN_FIELD(X)
#undef X
    for (size_t i = 0; i < m->n_count; i++)
        if (!hf_free_bin_is_possible(&blocks->bins[i]))
            return hf_fail(decoder->error, HF_ERR_MALFORMED,
                           "bin %zu of `free_blocks` has bytes that do not fit its sizes", i);
    const char *heap;
    const hf_status status = hf_decode_text(&heap, decoder, m->heap, HF_MAX_LABEL_VALUE_BYTES, "the free blocks' heap");
    if (status) return status;
    g_strlcpy(blocks->heap, heap, sizeof blocks->heap);
    decoder->push.free_blocks = blocks;
    return HF_OK;
}

static hf_status decode_collections(hf_collections *out, hf_error *error, const Hf__Collections *m) {
    if (!m) return HF_OK;
    bool is_sound = m->n_pause_classes == m->n_pause_counts && m->n_pause_counts <= HF_PAUSE_CLASS_COUNT &&
                    m->pause_max_ns <= m->pause_total_ns && m->bridge_max_ns <= m->bridge_total_ns &&
                    MAX(m->overflows, MAX(m->bridge_count, m->promoted_count)) <= m->count;
#define X(field) is_sound &= (out->field = m->field) <= MAX_COUNT;
    HF_EACH_COLLECTIONS_FIELD(X)
#undef X
    uint64_t left = m->count;
    for (size_t i = 0; is_sound && i < m->n_pause_counts; i++) {
        is_sound = m->pause_classes[i] < HF_PAUSE_CLASS_COUNT && m->pause_counts[i] <= left;
        if (is_sound) out->pauses[m->pause_classes[i]] += m->pause_counts[i];
        left -= m->pause_counts[i];
    }
    return is_sound && !left ? HF_OK : hf_fail(error, HF_ERR_MALFORMED, "the figures in `gc` contradict each other");
}

static hf_status decode_gc(hf_decoder *decoder, const Hf__Gc *m) {
    hf_gc *gc = hf_decoder_take(decoder, sizeof *gc);
    *gc = (hf_gc){
        .known_sizes = m->known_sizes & ((1u << HF_GC_SIZE_COUNT) - 1),
        .sizes_bytes = {m->major_before_bytes, m->major_after_bytes, m->large_before_bytes, m->large_after_bytes},
        .largest_bytes = {m->major_largest_bytes, m->large_largest_bytes}};
    decoder->push.gc = gc;
    decoder->push.gc_extras =
        (hf_gc_extras){{m->minor_work_ns, m->major_work_ns}, m->allocated_bytes, m->capacity_bytes};
    if (MAX(MAX(m->minor_work_ns, m->major_work_ns), MAX(m->allocated_bytes, m->capacity_bytes)) > MAX_COUNT)
        return hf_fail(decoder->error, HF_ERR_MALFORMED, "a figure in `gc` is too large");
    const hf_status status = decode_collections(&gc->kinds[HF_GC_KIND_MINOR], decoder->error, m->minor);
    return status ? status : decode_collections(&gc->kinds[HF_GC_KIND_MAJOR], decoder->error, m->major);
}

static hf_status decode_scan(hf_decoder *decoder, const Hf__ScanHistory *m) {
    if (m->n_end_ns > HF_SCAN_RECORDS)
        return hf_fail(decoder->error, HF_ERR_LIMIT, "`scan` has %zu records; the limit is %d", m->n_end_ns,
                       HF_SCAN_RECORDS);
    hf_scan_history *history = hf_decoder_take(decoder, sizeof *history);
    *history = (hf_scan_history){.age_ns = MIN(m->age_ns, MAX_COUNT), .count = m->n_end_ns};
#define X(field)                                                                                                       \
    if (m->n_##field != m->n_end_ns)                                                                                   \
        return hf_fail(decoder->error, HF_ERR_MALFORMED, "the columns of `scan` differ in length");                    \
    for (size_t i = 0; i < m->n_end_ns; i++) history->records[i].field = m->field[i];
    HF_EACH_SCAN_FIELD(X)
#undef X
    for (size_t i = 0; i < m->n_end_ns; i++)
        if (m->copied_slots[i] > m->scanned_slots[i] || (i && m->end_ns[i] < m->end_ns[i - 1]))
            return hf_fail(decoder->error, HF_ERR_MALFORMED,
                           "record %zu of `scan` copies more than it scans, or is out of order", i);
    decoder->push.scan = history;
    return HF_OK;
}

static hf_status decode_cursor(hf_decoder *decoder, const Hf__Push *m) {
    if (m->n_cursor > HF_MAX_CURSOR_WORDS)
        return hf_fail(decoder->error, HF_ERR_LIMIT, "`cursor` has %zu numbers; the limit is %d", m->n_cursor,
                       HF_MAX_CURSOR_WORDS);
    hf_cursor *cursor = hf_decoder_take(decoder, sizeof *cursor);
    cursor->count = m->n_cursor;
    memcpy(cursor->words, m->cursor, m->n_cursor * sizeof *m->cursor);
    decoder->push.cursor = cursor;
    return HF_OK;
}

hf_status hf_decode_details(hf_decoder *decoder, const Hf__Push *m) {
    hf_error *error = decoder->error;
    hf_snapshots *lists = decoder->push.snapshots, *ages = &lists[HF_SNAPSHOTS_OF_AGES];
    hf_status status = hf_decode_rows(&decoder->push.freed, error, m->freed, "freed");
    hf_plain_rows *plain = &decoder->push.plain[HF_PLAIN_FREED];
    if (!status) status = hf_decode_plain_rows(plain, &decoder->push.freed, decoder, m->plain_freed, "plain_freed");
    if (!status) status = check_lifetimes(&decoder->push.freed, plain, error, "freed");
    if (!status)
        status = decode_snapshots(&lists[HF_SNAPSHOTS_BY_TIME], error, m->by_time, HF_MAX_SNAPSHOTS, "by_time");
    if (!status)
        status = decode_snapshots(&lists[HF_SNAPSHOTS_BY_BYTES], error, m->by_bytes, HF_MAX_SNAPSHOTS, "by_bytes");
    if (!status) status = decode_snapshots(ages, error, m->ages, 1, "ages");
    if (!status && ages->count) status = check_lifetimes(&ages->items->rows, NULL, error, "ages");
    if (!status && m->free_blocks) status = decode_free_blocks(decoder, m->free_blocks);
    if (!status && m->gc) status = decode_gc(decoder, m->gc);
    if (!status && m->scan) status = decode_scan(decoder, m->scan);
    if (!status && m->n_cursor) status = decode_cursor(decoder, m);
    return status;
}
