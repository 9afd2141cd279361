/* What an instance keeps only the latest of: its lists of snapshots, its free blocks, its last scan and its cursor. */
#include "store/merged.h"

#include "store/columns.h"
#include "store/packed.h"

/* The values are stored. The lists of snapshots come first, by their own numbers. */
enum { KIND_FREE_BLOCKS = 16, KIND_SCAN, KIND_CURSOR = 32 };

static hf_key key_of(const hf_instance *instance, unsigned kind) {
    hf_key key = hf_key_in_service(instance->service, instance->number);
    hf_key_add_number(&key, kind, 1);
    return key;
}

static hf_status put_record(hf_writer *writer, const hf_instance *instance, unsigned kind, hf_error *error) {
    const hf_key key = key_of(instance, kind);
    return hf_db_put(writer, HF_TABLE_DETAILS, &key, writer->record, error);
}

hf_status hf_detail_get(hf_bytes *out, hf_view *view, const hf_instance *instance, unsigned kind, hf_error *error) {
    if (view->merged) return hf_merged_detail(out, view->merged, instance, kind, error);
    const hf_key key = key_of(instance, kind);
    return hf_db_get(out, view, HF_TABLE_DETAILS, &key, error);
}

hf_status hf_writer_put_snapshots(hf_writer *writer, const hf_instance *instance, hf_snapshot_list which,
                                  hf_snapshots *list, hf_error *error) {
    GByteArray *record = hf_db_record(writer);
    hf_put_varint(record, list->count);
    for (size_t i = 0; i < list->count; i++) {
        hf_put_varint(record, list->items[i].age_ns);
        hf_put_varint(record, list->items[i].traffic_bytes);
        hf_columns_put_tally(record, &list->items[i].live);
        hf_put_varint(record, list->items[i].rows.count > 0);
        if (list->items[i].rows.count) hf_packed_put_profile(record, &list->items[i].rows);
    }
    return put_record(writer, instance, which, error);
}

hf_status hf_view_snapshots(hf_snapshots *out, hf_view *view, const hf_instance *instance, hf_snapshot_list which,
                            hf_error *error) {
    hf_bytes record;
    hf_status status = hf_detail_get(&record, view, instance, which, error);
    *out = (hf_snapshots){0};
    if (status) return status == HF_ERR_NOT_FOUND ? HF_OK : status;
    for (size_t count = hf_take_count(&record, HF_MAX_SNAPSHOTS); count--;) {
        hf_snapshot *snapshot = hf_snapshots_add(out);
        snapshot->age_ns = hf_take_varint(&record);
        snapshot->traffic_bytes = hf_take_varint(&record);
        hf_columns_take_tally(&snapshot->live, &record);
        if (hf_take_varint(&record)) hf_packed_take_profile(&snapshot->rows, &record, instance->service);
    }
    status = hf_db_require(HF_OK, &record, "a list of snapshots", error);
    for (size_t i = 0; !status && view->merged && i < out->count; i++)
        status = hf_merged_renumber(&out->items[i].rows, view->merged, instance, error);
    return status;
}

hf_status hf_writer_put_free_blocks(hf_writer *writer, const hf_instance *instance, const hf_free_blocks *blocks,
                                    hf_error *error) {
    GByteArray *record = hf_db_record(writer);
    hf_put_varint(record, blocks->age_ns);
    hf_put_varint(record, blocks->cost_ns);
    hf_put_text(record, blocks->heap);
    hf_put_varint(record, blocks->bin_count);
#define X(field) hf_put_varint(record, blocks->bins[i].field);
    for (size_t i = 0; i < blocks->bin_count; i++) {
        HF_EACH_FREE_BIN_FIELD(X)
    }
#undef X
    return put_record(writer, instance, KIND_FREE_BLOCKS, error);
}

hf_status hf_view_free_blocks(hf_free_blocks *out, hf_view *view, const hf_instance *instance, hf_error *error) {
    hf_bytes record;
    const hf_status status = hf_detail_get(&record, view, instance, KIND_FREE_BLOCKS, error);
    if (status) return status;
    out->age_ns = hf_take_varint(&record);
    out->cost_ns = hf_take_varint(&record);
    g_strlcpy(out->heap, hf_take_text(&record), sizeof out->heap);
    out->bin_count = hf_take_count(&record, HF_MAX_FREE_BINS);
#define X(field) out->bins[i].field = hf_take_varint(&record);
    for (size_t i = 0; i < out->bin_count; i++) {
        HF_EACH_FREE_BIN_FIELD(X)
    }
#undef X
    return hf_db_require(HF_OK, &record, "a histogram of free blocks", error);
}

hf_status hf_writer_put_scan_history(hf_writer *writer, const hf_instance *instance, const hf_scan_history *history,
                                     hf_error *error) {
    GByteArray *record = hf_db_record(writer);
    hf_put_varint(record, history->age_ns);
    hf_put_varint(record, history->count);
#define X(field) hf_put_varint(record, history->records[i].field);
    for (size_t i = 0; i < history->count; i++) {
        HF_EACH_SCAN_FIELD(X)
    }
#undef X
    return put_record(writer, instance, KIND_SCAN, error);
}

hf_status hf_view_scan_history(hf_scan_history *out, hf_view *view, const hf_instance *instance, hf_error *error) {
    hf_bytes record;
    const hf_status status = hf_detail_get(&record, view, instance, KIND_SCAN, error);
    if (status) return status;
    *out = (hf_scan_history){.age_ns = hf_take_varint(&record)};
    out->count = hf_take_count(&record, HF_SCAN_RECORDS);
#define X(field) out->records[i].field = hf_take_varint(&record);
    for (size_t i = 0; i < out->count; i++) {
        HF_EACH_SCAN_FIELD(X)
    }
#undef X
    return hf_db_require(HF_OK, &record, "a scan history", error);
}

hf_status hf_writer_put_cursor(hf_writer *writer, const hf_instance *instance, const hf_cursor *cursor,
                               hf_error *error) {
    GByteArray *record = hf_db_record(writer);
    hf_put_varint(record, cursor->count);
    for (size_t i = 0; i < cursor->count; i++) hf_put_varint(record, cursor->words[i]);
    return put_record(writer, instance, KIND_CURSOR, error);
}

hf_status hf_view_cursor(hf_cursor *out, hf_view *view, const hf_instance *instance, hf_error *error) {
    hf_bytes record;
    const hf_status status = hf_detail_get(&record, view, instance, KIND_CURSOR, error);
    out->count = 0;
    if (status) return status == HF_ERR_NOT_FOUND ? HF_OK : status;
    out->count = hf_take_count(&record, HF_MAX_CURSOR_WORDS);
    for (size_t i = 0; i < out->count; i++) out->words[i] = hf_take_varint(&record);
    return hf_db_require(HF_OK, &record, "a cursor", error);
}
