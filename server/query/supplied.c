#include "query/supplied.h"

#include "query/internal.h"

struct hf_supplied {
    const hf_suppliers *suppliers;
    GHashTable *tables; /* By build id; NULL for a build that has none. */
};

static void free_supplied(void *supplied) {
    g_hash_table_unref(((hf_supplied *)supplied)->tables);
    g_free(supplied);
}

void hf_query_use_suppliers(hf_query *query, const hf_suppliers *suppliers) {
    hf_supplied *supplied = g_new(hf_supplied, 1);
    *supplied = (hf_supplied){
        suppliers, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)hf_name_table_free)};
    *hf_query_supplied(query) = hf_query_own(query, supplied, free_supplied);
}

const hf_name_table *hf_query_name_table(hf_query *query, const hf_location *location) {
    const hf_supplied *supplied = *hf_query_supplied(query);
    if (!supplied || !location->build_id_bytes) return NULL;
    const hf_build_id_text id = hf_build_id_format(location->build_id, location->build_id_bytes);
    hf_name_table *table;
    if (g_hash_table_lookup_extended(supplied->tables, id.text, NULL, (void **)&table)) return table;
    table = hf_library_open_table(supplied->suppliers->library, id.text);
    g_hash_table_insert(supplied->tables, g_strdup(id.text), table);
    if (supplied->suppliers->debuginfod && (!table || hf_name_table_detail(table) < HF_DETAIL_LINES))
        hf_debuginfod_want(supplied->suppliers->debuginfod, location->build_id, location->build_id_bytes);
    return table;
}

void hf_query_supply_names(hf_query *query, hf_stored_location *stored) {
    hf_location *location = &stored->location;
    const hf_name_table *table = hf_location_is_poor(location) ? hf_query_name_table(query, location) : NULL;
    if (!table) return;
    const uint64_t address =
        location->is_file_offset ? hf_name_table_address_of(table, location->offset) : location->offset - 1;
    hf_source_frame found[HF_MAX_INLINE_DEPTH];
    const size_t count = address ? hf_name_table_lookup(table, address, found) : 0;
    if (!count || (location->frame_count && *stored->frames[0].function && !*found[0].file)) return;
    for (size_t i = 0; i < count; i++) stored->frames[i] = (hf_frame){found[i].function, found[i].file, found[i].line};
    location->frame_count = count;
}
