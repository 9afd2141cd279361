/* Stacks and their locations, kept once per service and numbered densely, which makes blocks small. */
#include "store/merged.h"

#include "wire/codec.h"

static hf_status get_by_id(hf_bytes *out, hf_view *view, hf_table table, uint64_t id, hf_error *error) {
    if (view->merged) return hf_merged_get(out, view->merged, table, id);
    const hf_key key = hf_key_in_service((uint32_t)(id >> 32), (uint32_t)id);
    return hf_db_get(out, view, table, &key, error);
}

void hf_stack_put(GByteArray *out, uint32_t flags, const uint64_t *locations, size_t depth, const hf_label *labels,
                  size_t label_count) {
    hf_put_varint(out, flags);
    hf_put_varint(out, depth);
    for (size_t i = 0; i < depth; i++) hf_put_varint(out, (uint32_t)locations[i]);
    hf_put_varint(out, label_count);
    for (size_t i = 0; i < label_count; i++) {
        hf_put_text(out, labels[i].name);
        hf_put_text(out, labels[i].value);
    }
}

hf_status hf_stack_take(hf_stored_stack *out, hf_status status, hf_bytes record, uint32_t service, hf_error *error) {
    out->flags = (uint32_t)hf_take_varint(&record);
    out->depth = hf_take_count(&record, HF_MAX_STACK_DEPTH);
    for (size_t i = 0; i < out->depth; i++)
        out->locations[i] = hf_stored_id(service, (uint32_t)hf_take_varint(&record));
    out->label_count = hf_take_count(&record, HF_MAX_ROW_LABELS);
    for (size_t i = 0; i < out->label_count; i++) {
        out->labels[i].name = hf_take_text(&record);
        out->labels[i].value = hf_take_text(&record);
    }
    return hf_db_require(status, &record, "a stack", error);
}

hf_status hf_view_stack(hf_stored_stack *out, hf_view *view, uint64_t id, hf_error *error) {
    hf_bytes record;
    const hf_status status = get_by_id(&record, view, HF_TABLE_STACKS, id, error);
    return hf_stack_take(out, status, record, (uint32_t)(id >> 32), error);
}

hf_status hf_location_take(hf_stored_location *out, hf_status status, hf_bytes record, hf_error *error) {
    hf_location *location = &out->location;
    location->module_path = hf_take_text(&record);
    const hf_bytes build_id = hf_take_blob(&record);
    location->build_id = build_id.next;
    location->build_id_bytes = build_id.left_bytes;
    location->offset = hf_take_varint(&record);
    location->frames = out->frames;
    location->frame_count = hf_take_count(&record, HF_MAX_INLINE_DEPTH);
    for (size_t i = 0; i < location->frame_count; i++) {
        out->frames[i].function = hf_take_text(&record);
        out->frames[i].file = hf_take_text(&record);
        out->frames[i].line = (uint32_t)hf_take_varint(&record);
    }
    location->is_file_offset = record.left_bytes && hf_take_varint(&record);
    return hf_db_require(status, &record, "a location", error);
}

hf_status hf_view_location(hf_stored_location *out, hf_view *view, uint64_t id, hf_error *error) {
    hf_bytes record;
    const hf_status status = get_by_id(&record, view, HF_TABLE_LOCATIONS, id, error);
    return hf_location_take(out, status, record, error);
}

typedef struct {
    hf_location_fn visit;
    void *context;
    hf_error *error;
} location_walk;

static hf_status visit_location(void *context, const MDB_val *key, hf_bytes record) {
    const location_walk *walk = context;
    hf_stored_location stored;
    (void)key;
    const hf_status status = hf_location_take(&stored, HF_OK, record, walk->error);
    return status ? status : walk->visit(walk->context, &stored.location);
}

hf_status hf_view_each_location(hf_view *view, hf_location_fn visit, void *context, hf_error *error) {
    const hf_key first = hf_key_in_service(0, 0), last = hf_key_in_service(UINT32_MAX, UINT64_MAX);
    return hf_db_each(view, HF_TABLE_LOCATIONS, &first, &last, visit_location, &(location_walk){visit, context, error},
                      error);
}

hf_status hf_view_has_row_label(bool *out, hf_view *view, uint32_t service, const char *name, hf_error *error) {
    if (view->merged) return hf_merged_has_row_label(out, view->merged, service, name, error);
    *out = false;
    if (strlen(name) > HF_MAX_LABEL_NAME_BYTES) return HF_OK;
    const hf_key key = hf_key_of_name(service, name);
    uint64_t found;
    const hf_status status = hf_db_get_number(&found, view, HF_TABLE_ROW_LABELS, &key, error);
    *out = found;
    return status;
}

static void put_location(GByteArray *out, const hf_location *location) {
    hf_put_text(out, location->module_path);
    hf_put_blob(out, location->build_id, location->build_id_bytes);
    hf_put_varint(out, location->offset);
    hf_put_varint(out, location->frame_count);
    for (size_t i = 0; i < location->frame_count; i++) {
        hf_put_text(out, location->frames[i].function);
        hf_put_text(out, location->frames[i].file);
        hf_put_varint(out, location->frames[i].line);
    }
    if (location->is_file_offset) hf_put_varint(out, 1);
}

/* Stores the writer's scratch record under a new number, and that number in `index` under `hash`. */
static hf_status add_record(uint64_t *out_number, hf_writer *writer, hf_table table, hf_table index, uint32_t service,
                            uint64_t hash, hf_error *error) {
    hf_status status = hf_db_next_number(out_number, writer, table, service, error);
    if (status) return status;
    if (*out_number > UINT32_MAX) return hf_fail(error, HF_ERR_FULL, "the service has used up its 2^32 stacks");
    const hf_key key = hf_key_in_service(service, *out_number), index_key = hf_key_in_service(service, hash);
    status = hf_db_put(writer, table, &key, writer->record, error);
    return status ? status : hf_db_put_number(writer, index, &index_key, *out_number, error);
}

static hf_status intern_location(uint64_t *out_number, hf_writer *writer, uint32_t service, const hf_location *location,
                                 hf_error *error) {
    const uint64_t hash = hf_location_key(location);
    hf_memo_table *memos = hf_memos_of(&writer->location_memos, service);
    const hf_memo *memo = hf_memo_find(memos, hash);
    *out_number = memo->number;
    if (memo->day) return HF_OK;
    const hf_key key = hf_key_in_service(service, hash);
    hf_status status = hf_db_get_number(out_number, &writer->view, HF_TABLE_LOCATION_KEYS, &key, error);
    if (!status && !*out_number) {
        put_location(hf_db_record(writer), location);
        status = add_record(out_number, writer, HF_TABLE_LOCATIONS, HF_TABLE_LOCATION_KEYS, service, hash, error);
    }
    if (!status) hf_memos_put(&writer->location_memos, memos, (hf_memo){hash, (uint32_t)*out_number, .day = 1});
    return status;
}

void hf_location_forget(hf_writer *writer, uint32_t service, uint64_t key) {
    hf_memo_find(hf_memos_of(&writer->location_memos, service), key)->day = 0;
}

/* `location_numbers` remembers the push's locations by address, since its stacks share most of them. */
static hf_status add_stack(hf_writer *writer, GHashTable *location_numbers, uint32_t service, const hf_stack *stack,
                           hf_error *error) {
    uint64_t locations[HF_MAX_STACK_DEPTH], number;
    for (size_t i = 0; i < stack->depth; i++) {
        locations[i] = GPOINTER_TO_SIZE(g_hash_table_lookup(location_numbers, stack->locations[i]));
        if (locations[i]) continue;
        const hf_status status = intern_location(&locations[i], writer, service, stack->locations[i], error);
        if (status) return status;
        g_hash_table_insert(location_numbers, (void *)stack->locations[i], GSIZE_TO_POINTER(locations[i]));
    }
    for (size_t i = 0; i < stack->label_count; i++) {
        const hf_key key = hf_key_of_name(service, stack->labels[i].name);
        const hf_status status = hf_db_put_number(writer, HF_TABLE_ROW_LABELS, &key, 1, error);
        if (status) return status;
    }
    hf_stack_put(hf_db_record(writer), stack->flags, locations, stack->depth, stack->labels, stack->label_count);
    return add_record(&number, writer, HF_TABLE_STACKS, HF_TABLE_STACK_KEYS, service, stack->key, error);
}

hf_stack_use hf_stack_take_use(hf_bytes *record) {
    const uint64_t number = hf_take_varint(record);
    const int64_t day = record->left_bytes ? (int64_t)hf_take_varint(record) : 0;
    return (hf_stack_use){number, day * hf_level_width_ms(HF_LEVEL_DAY)};
}

void hf_stack_forget(hf_writer *writer, uint32_t service, uint64_t key) {
    hf_memo_find(hf_memos_of(&writer->memos, service), key)->day = 0;
}

static uint32_t day_of(int64_t time_ms) { return (uint32_t)(time_ms / hf_level_width_ms(HF_LEVEL_DAY)); }

static hf_status look_up(uint64_t *out_id, hf_writer *writer, hf_memo_table *memos, uint32_t service, uint64_t key,
                         hf_error *error) {
    const hf_key index_key = hf_key_in_service(service, key);
    hf_bytes record;
    hf_status status = hf_db_get(&record, &writer->view, HF_TABLE_STACK_KEYS, &index_key, error);
    *out_id = 0;
    if (status) return status == HF_ERR_NOT_FOUND ? HF_OK : status;
    const hf_stack_use use = hf_stack_take_use(&record);
    status = hf_db_require(HF_OK, &record, "an index", error);
    if (status) return status;
    *out_id = hf_stored_id(service, (uint32_t)use.number);
    hf_memos_put(&writer->memos, memos,
                 (hf_memo){key, (uint32_t)use.number, day_of(MAX(use.until_ms, writer->used_until_ms)) + 1});
    if (use.until_ms >= writer->used_until_ms) return HF_OK;
    hf_put_varint(hf_db_record(writer), use.number);
    hf_put_varint(writer->record, day_of(writer->used_until_ms));
    return hf_db_put(writer, HF_TABLE_STACK_KEYS, &index_key, writer->record, error);
}

hf_status hf_writer_find_stacks(uint64_t *ids, size_t count, hf_writer *writer, uint32_t service, hf_error *error) {
    hf_memo_table *memos = hf_memos_of(&writer->memos, service);
    const uint32_t day = day_of(writer->used_until_ms);
    for (size_t i = 0; i < count; i++) __builtin_prefetch(&memos->places[hf_memo_first_place(memos, ids[i])]);
    for (size_t i = 0; i < count; i++) {
        const hf_memo *memo = hf_memo_find(memos, ids[i]);
        if (memo->day > day) {
            ids[i] = hf_stored_id(service, memo->number);
            continue;
        }
        const hf_status status = look_up(&ids[i], writer, memos, service, ids[i], error);
        if (status) return status;
    }
    return HF_OK;
}

hf_status hf_writer_find_stack(uint64_t *out_id, hf_writer *writer, uint32_t service, uint64_t key, hf_error *error) {
    *out_id = key;
    return hf_writer_find_stacks(out_id, 1, writer, service, error);
}

hf_status hf_writer_add_stacks(hf_writer *writer, uint32_t service, const hf_stack *stacks, size_t count,
                               hf_error *error) {
    if (!count) return HF_OK;
    g_autoptr(GHashTable) location_numbers = g_hash_table_new(NULL, NULL);
    hf_status status = HF_OK;
    for (size_t i = 0; !status && i < count; i++) {
        uint64_t id;
        status = hf_writer_find_stack(&id, writer, service, stacks[i].key, error);
        if (!status && !id) status = add_stack(writer, location_numbers, service, &stacks[i], error);
    }
    return status;
}
