#include "store/internal.h"

enum { COPIES_CHUNK_BYTES = 4096 };

hf_writer *hf_writer_new(hf_store *store) {
    hf_writer *writer = g_new(hf_writer, 1);
    *writer = (hf_writer){.view = {.store = store, .copies = g_string_chunk_new(COPIES_CHUNK_BYTES)},
                          .record = g_byte_array_new(),
                          .segment = g_byte_array_new(),
                          .held_services = g_hash_table_new(NULL, NULL),
                          .claims.by_service = g_hash_table_new(NULL, NULL)};
    return writer;
}

void hf_writer_free(hf_writer *writer) {
    hf_block_codec_fini(&writer->view.codec);
    g_string_chunk_free(writer->view.copies);
    g_byte_array_unref(writer->record);
    g_byte_array_unref(writer->segment);
    hf_memos_clear(&writer->memos);
    hf_memos_clear(&writer->location_memos);
    g_hash_table_unref(writer->claims.by_service);
    g_hash_table_unref(writer->held_services);
    g_free(writer);
}

void hf_writer_set_bounds(hf_writer *writer, const hf_bounds *bounds) { writer->bounds = *bounds; }

void hf_writer_admit_all(hf_writer *writer) { writer->admits_all = true; }

void hf_writer_set_time(hf_writer *writer, int64_t now_ms, int64_t counted_ms) {
    writer->used_until_ms = hf_level_window_ms(HF_LEVEL_DAY, counted_ms);
    writer->today_ms = hf_level_window_ms(HF_LEVEL_DAY, now_ms);
    hf_claims_set_time(&writer->claims, now_ms);
}

hf_view *hf_writer_view(hf_writer *writer) { return &writer->view; }

hf_status hf_writer_begin(hf_writer *writer, hf_error *error) {
    g_string_chunk_clear(writer->view.copies);
    /* A backup that was killed beside the server would keep every page from being reused. */
    mdb_reader_check(writer->view.store->env, NULL);
    return hf_db_check(mdb_txn_begin(writer->view.store->env, NULL, 0, &writer->view.txn), error);
}

hf_status hf_writer_commit(hf_writer *writer, hf_error *error) {
    hf_status status = hf_log_flush(writer, error);
    if (!status) status = hf_db_check(mdb_txn_commit(g_steal_pointer(&writer->view.txn)), error);
    if (status) hf_writer_abort(writer);
    return status;
}

void hf_writer_abort(hf_writer *writer) {
    g_clear_pointer(&writer->view.txn, mdb_txn_abort);
    g_byte_array_set_size(writer->segment, 0);
    /* Some memos may name stacks that were never committed. */
    hf_memos_clear(&writer->memos);
    hf_memos_clear(&writer->location_memos);
    /* Its pushes will come again, and must not be charged for each attempt. */
    g_hash_table_remove_all(writer->claims.by_service);
}
