#include "store/db.h"

#include <errno.h>

void hf_key_add_number(hf_key *key, uint64_t number, size_t width_bytes) {
    while (width_bytes--) key->data[key->size_bytes++] = (uint8_t)(number >> 8 * width_bytes);
}

uint64_t hf_key_number_at(const MDB_val *key, size_t offset, size_t width_bytes) {
    uint64_t number = 0;
    for (size_t i = offset; i < offset + width_bytes && i < key->mv_size; i++)
        number = number << 8 | ((const uint8_t *)key->mv_data)[i];
    return number;
}

hf_key hf_key_of(const void *data, size_t size_bytes) {
    hf_key key;
    g_assert(size_bytes <= sizeof key.data);
    key.size_bytes = size_bytes;
    memcpy(key.data, data, size_bytes);
    return key;
}

hf_key hf_key_in_service(uint32_t service, uint64_t number) {
    hf_key key;
    key.size_bytes = 0;
    hf_key_add_number(&key, service, 4);
    hf_key_add_number(&key, number, 8);
    return key;
}

hf_key hf_key_of_name(uint32_t service, const char *name) {
    hf_key key = {0};
    hf_key_add_number(&key, service, HF_SERVICE_KEY_BYTES);
    for (; *name; name++) hf_key_add_number(&key, (uint8_t)*name, 1);
    return key;
}

hf_key hf_key_of_rollup(hf_level level, const hf_instance *instance, int64_t window_ms) {
    hf_key key = hf_key_of(&(uint8_t){level}, 1);
    hf_key_add_number(&key, instance->service, 4);
    hf_key_add_number(&key, instance->number, 8);
    hf_key_add_number(&key, (uint64_t)window_ms, 8);
    return key;
}

hf_key hf_key_of_release_rollup(hf_level level, uint32_t release, int64_t window_ms) {
    hf_key key = hf_key_of(&(uint8_t){level}, 1);
    hf_key_add_number(&key, release, 4);
    hf_key_add_number(&key, (uint64_t)window_ms, 8);
    return key;
}

hf_status hf_db_check(int result, hf_error *error) {
    if (!result) return HF_OK;
    if (result == MDB_NOTFOUND) return HF_ERR_NOT_FOUND;
    if (result == ENOSPC || result == EDQUOT || result == EFBIG)
        return hf_fail(error, HF_ERR_FULL, "the disk is full: %s", mdb_strerror(result));
    /* LMDB gives EIO for a write that was cut short, as the one that fills a disk is. */
    if (result == EIO) return hf_fail(error, HF_ERR_IO, "the disk is full or failing: a write was cut short or failed");
    const bool full = result == MDB_MAP_FULL || result == MDB_READERS_FULL;
    return hf_fail(error, full ? HF_ERR_FULL : HF_ERR_IO, "the store failed: %s", mdb_strerror(result));
}

hf_status hf_db_require(hf_status status, const hf_bytes *record, const char *what, hf_error *error) {
    if (status == HF_ERR_NOT_FOUND) return hf_fail(error, HF_ERR_IO, "the store is damaged: %s is missing", what);
    if (!status && record->damaged) return hf_fail(error, HF_ERR_IO, "the store is damaged: %s cannot be read", what);
    return status;
}

static MDB_val value_of(const hf_key *key) { return (MDB_val){key->size_bytes, (void *)key->data}; }

static hf_bytes bytes_of(const hf_view *view, MDB_val value) {
    return (hf_bytes){.next = value.mv_data, .left_bytes = value.mv_size, .copies = view->copies};
}

hf_status hf_db_get(hf_bytes *out, hf_view *view, hf_table table, const hf_key *key, hf_error *error) {
    MDB_val wanted = value_of(key), value = {0};
    const hf_status status = hf_db_check(mdb_get(view->txn, view->store->tables[table], &wanted, &value), error);
    *out = bytes_of(view, value);
    return status;
}

hf_status hf_db_get_floor(hf_bytes *out, hf_view *view, hf_table table, const hf_key *key, size_t prefix_bytes,
                          hf_error *error) {
    MDB_cursor *cursor;
    MDB_val wanted = value_of(key), found = wanted, value = {0};
    *out = bytes_of(view, value);
    int result = mdb_cursor_open(view->txn, view->store->tables[table], &cursor);
    if (result) return hf_db_check(result, error);
    result = mdb_cursor_get(cursor, &found, &value, MDB_SET_RANGE);
    if (result == MDB_NOTFOUND)
        result = mdb_cursor_get(cursor, &found, &value, MDB_LAST);
    else if (!result && mdb_cmp(view->txn, view->store->tables[table], &found, &wanted) > 0)
        result = mdb_cursor_get(cursor, &found, &value, MDB_PREV);
    mdb_cursor_close(cursor);
    if (result) return hf_db_check(result, error);
    if (found.mv_size < prefix_bytes || memcmp(found.mv_data, key->data, prefix_bytes) != 0) return HF_ERR_NOT_FOUND;
    *out = bytes_of(view, value);
    return HF_OK;
}

hf_status hf_db_get_number(uint64_t *out, hf_view *view, hf_table table, const hf_key *key, hf_error *error) {
    hf_bytes record;
    const hf_status status = hf_db_get(&record, view, table, key, error);
    *out = status ? 0 : hf_take_varint(&record);
    return status == HF_ERR_NOT_FOUND ? HF_OK : hf_db_require(status, &record, "an index", error);
}

hf_status hf_db_each(hf_view *view, hf_table table, const hf_key *first, const hf_key *last, hf_record_fn visit,
                     void *context, hf_error *error) {
    const MDB_dbi dbi = view->store->tables[table];
    MDB_cursor *cursor;
    MDB_val key = value_of(first), limit = value_of(last), value;
    int result = mdb_cursor_open(view->txn, dbi, &cursor);
    if (result) return hf_db_check(result, error);
    hf_status status = HF_OK;
    result = mdb_cursor_get(cursor, &key, &value, MDB_SET_RANGE);
    while (!result && !status && mdb_cmp(view->txn, dbi, &key, &limit) <= 0) {
        status = visit(context, &key, bytes_of(view, value));
        result = mdb_cursor_get(cursor, &key, &value, MDB_NEXT);
    }
    mdb_cursor_close(cursor);
    return status || result == MDB_NOTFOUND ? status : hf_db_check(result, error);
}

GByteArray *hf_db_record(hf_writer *writer) { return g_byte_array_set_size(writer->record, 0); }

hf_status hf_db_put(hf_writer *writer, hf_table table, const hf_key *key, const GByteArray *record, hf_error *error) {
    MDB_val name = value_of(key), value = {record->len, record->data};
    /* Appending leaves the log's pages full, where an ordinary insert would split them in half. */
    const unsigned flags = table == HF_TABLE_LOG ? MDB_APPEND : 0;
    return hf_db_check(mdb_put(writer->view.txn, writer->view.store->tables[table], &name, &value, flags), error);
}

hf_status hf_db_put_number(hf_writer *writer, hf_table table, const hf_key *key, uint64_t number, hf_error *error) {
    uint8_t bytes[HF_MAX_VARINT_BYTES];
    return hf_db_put(writer, table, key, &(GByteArray){bytes, (guint)(hf_write_varint(bytes, number) - bytes)}, error);
}

hf_status hf_db_delete(hf_writer *writer, hf_table table, const hf_key *key, hf_error *error) {
    MDB_val name = value_of(key);
    const int result = mdb_del(writer->view.txn, writer->view.store->tables[table], &name, NULL);
    return result == MDB_NOTFOUND ? HF_OK : hf_db_check(result, error);
}

hf_status hf_db_next_number(uint64_t *out, hf_writer *writer, hf_table table, uint32_t service, hf_error *error) {
    const hf_key key = hf_key_in_service(service, table);
    const hf_status status = hf_db_get_number(out, &writer->view, HF_TABLE_COUNTERS, &key, error);
    return status ? status : hf_db_put_number(writer, HF_TABLE_COUNTERS, &key, ++*out, error);
}

uint64_t hf_key_number(const hf_key *key, size_t offset, size_t width_bytes) {
    const MDB_val value = value_of(key);
    return hf_key_number_at(&value, offset, width_bytes);
}

hf_status hf_db_get_next(hf_bytes *out, hf_key *key, hf_view *view, hf_table table, size_t prefix_bytes,
                         hf_error *error) {
    MDB_cursor *cursor;
    MDB_val after = value_of(key), found = after, value = {0};
    *out = bytes_of(view, value);
    int result = mdb_cursor_open(view->txn, view->store->tables[table], &cursor);
    if (result) return hf_db_check(result, error);
    result = mdb_cursor_get(cursor, &found, &value, MDB_SET_RANGE);
    if (!result && mdb_cmp(view->txn, view->store->tables[table], &found, &after) == 0)
        result = mdb_cursor_get(cursor, &found, &value, MDB_NEXT);
    mdb_cursor_close(cursor);
    if (result) return hf_db_check(result, error);
    if (found.mv_size < prefix_bytes || memcmp(found.mv_data, key->data, prefix_bytes) != 0) return HF_ERR_NOT_FOUND;
    *key = hf_key_of(found.mv_data, found.mv_size);
    *out = bytes_of(view, value);
    return HF_OK;
}

hf_status hf_db_measure(hf_extent *out, hf_view *view, hf_table table, hf_error *error) {
    MDB_stat stat = {0};
    const int result = mdb_stat(view->txn, view->store->tables[table], &stat);
    *out = (hf_extent){stat.ms_entries,
                       (stat.ms_branch_pages + stat.ms_leaf_pages + stat.ms_overflow_pages) * stat.ms_psize};
    return hf_db_check(result, error);
}

hf_status hf_db_delete_range(hf_extent *out, hf_writer *writer, hf_table table, const hf_key *first, const hf_key *last,
                             size_t limit, hf_error *error) {
    const MDB_dbi dbi = writer->view.store->tables[table];
    MDB_cursor *cursor;
    *out = (hf_extent){0};
    int result = mdb_cursor_open(writer->view.txn, dbi, &cursor);
    if (result) return hf_db_check(result, error);
    while (!result && out->count < limit) {
        MDB_val key = value_of(first), end = value_of(last), value;
        result = mdb_cursor_get(cursor, &key, &value, MDB_SET_RANGE);
        if (result || mdb_cmp(writer->view.txn, dbi, &key, &end) > 0) break;
        out->count++;
        out->size_bytes += value.mv_size;
        result = mdb_cursor_del(cursor, 0);
    }
    mdb_cursor_close(cursor);
    return result == MDB_NOTFOUND ? HF_OK : hf_db_check(result, error);
}
