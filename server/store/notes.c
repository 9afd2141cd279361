#include "store/notes.h"

#include "store/db.h"

hf_status hf_view_note(GVariant **out, hf_view *view, const char *name, const char *type, hf_error *error) {
    const hf_key key = hf_key_of(name, strlen(name));
    hf_bytes record;
    const hf_status status = hf_db_get(&record, view, HF_TABLE_NOTES, &key, error);
    *out = NULL;
    if (status) return status == HF_ERR_NOT_FOUND ? HF_OK : status;
    g_autoptr(GBytes) copy = g_bytes_new(record.next, record.left_bytes);
    *out = g_variant_ref_sink(g_variant_new_from_bytes(G_VARIANT_TYPE(type), copy, false));
    return HF_OK;
}

hf_status hf_writer_put_note(hf_writer *writer, const char *name, GVariant *note, hf_error *error) {
    g_autoptr(GVariant) held = g_variant_ref_sink(note);
    const hf_key key = hf_key_of(name, strlen(name));
    GByteArray *record = g_byte_array_set_size(hf_db_record(writer), (guint)g_variant_get_size(held));
    if (record->len) g_variant_store(held, record->data);
    return hf_db_put(writer, HF_TABLE_NOTES, &key, record, error);
}
