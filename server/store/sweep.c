#include "store/sweep.h"

#include "store/internal.h"

struct hf_sweep {
    hf_writer *writer;
    uint32_t service;
    int64_t expired_ms;
    GArray *stacks, *locations; /* A bit for each number that is in use. */
    GHashTable *label_names;
    enum { JUDGING_STACKS, JUDGING_LOCATIONS, JUDGING_LABELS } phase;
    hf_key key;          /* The last that this phase has judged. */
    uint64_t read_stack; /* Up to it, the stacks' locations and labels have been marked. */
};

static hf_key service_prefix(uint32_t service) { return hf_key_of_name(service, ""); }

hf_sweep *hf_sweep_new(hf_writer *writer, uint32_t service, int64_t expired_ms) {
    hf_sweep *sweep = g_new(hf_sweep, 1);
    *sweep = (hf_sweep){writer,
                        service,
                        expired_ms,
                        g_array_new(false, true, 1),
                        g_array_new(false, true, 1),
                        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                        .key = service_prefix(service)};
    return sweep;
}

void hf_sweep_free(hf_sweep *sweep) {
    g_array_unref(sweep->stacks);
    g_array_unref(sweep->locations);
    g_hash_table_unref(sweep->label_names);
    g_free(sweep);
}

static void mark(GArray *bits, uint64_t id) {
    const uint32_t number = (uint32_t)id;
    if (number / 8 >= bits->len) g_array_set_size(bits, number / 8 + 1);
    g_array_index(bits, uint8_t, number / 8) |= 1 << number % 8;
}

static bool is_marked(const GArray *bits, uint64_t number) {
    return number / 8 < bits->len && g_array_index(bits, uint8_t, number / 8) >> number % 8 & 1;
}

static void keep_rows(hf_sweep *sweep, const hf_profile *rows) {
    for (size_t i = 0; i < rows->count; i++) mark(sweep->stacks, rows->rows[i].stack);
}

static hf_status keep_block(void *sweep, const hf_block *block) {
    keep_rows(sweep, &block->allocated);
    keep_rows(sweep, &block->live);
    keep_rows(sweep, &block->held);
    keep_rows(sweep, &block->freed);
    return HF_OK;
}

hf_status hf_sweep_keep(hf_sweep *sweep, const hf_instance *instance, hf_error *error) {
    if (instance->progress.met_ms > sweep->expired_ms) return HF_OK;
    hf_view *view = &sweep->writer->view;
    const hf_scan base = {.to_ms = sweep->expired_ms, .parts = HF_PART_ALL, .visit = keep_block, .context = sweep};
    hf_status status = hf_scan_live(view, instance, base, error);
    if (!status) status = hf_view_scan_peak(view, instance, keep_block, sweep, error);
    for (hf_snapshot_list which = 0; !status && which < HF_SNAPSHOT_LIST_COUNT; which++) {
        hf_snapshots list;
        status = hf_view_snapshots(&list, view, instance, which, error);
        for (size_t i = 0; i < list.count; i++) keep_rows(sweep, &list.items[i].rows);
        hf_snapshots_fini(&list);
    }
    return status;
}

static hf_status next_record(hf_bytes *out, hf_sweep *sweep, hf_table table, hf_error *error) {
    return hf_db_get_next(out, &sweep->key, &sweep->writer->view, table, HF_SERVICE_KEY_BYTES, error);
}

static hf_status delete_pair(hf_sweep *sweep, hf_table index, hf_table table, uint64_t number, hf_error *error) {
    const hf_key key = hf_key_in_service(sweep->service, number);
    const hf_status status = hf_db_delete(sweep->writer, index, &sweep->key, error);
    return status ? status : hf_db_delete(sweep->writer, table, &key, error);
}

static hf_status judge_stack(hf_sweep *sweep, hf_error *error) {
    hf_bytes record;
    const hf_status status = next_record(&record, sweep, HF_TABLE_STACK_KEYS, error);
    if (status) return status;
    const hf_stack_use use = hf_stack_take_use(&record);
    if (use.until_ms > sweep->expired_ms || is_marked(sweep->stacks, use.number)) return HF_OK;
    hf_stack_forget(sweep->writer, sweep->service, hf_key_number(&sweep->key, HF_SERVICE_KEY_BYTES, 8));
    return delete_pair(sweep, HF_TABLE_STACK_KEYS, HF_TABLE_STACKS, use.number, error);
}

static hf_status read_stack(hf_sweep *sweep, hf_error *error) {
    hf_view *view = &sweep->writer->view;
    hf_key key = hf_key_in_service(sweep->service, sweep->read_stack);
    hf_status status = hf_db_get_next(&(hf_bytes){0}, &key, view, HF_TABLE_STACKS, HF_SERVICE_KEY_BYTES, error);
    if (status) return status;
    sweep->read_stack = hf_key_number(&key, HF_SERVICE_KEY_BYTES, 8);
    hf_stored_stack stack;
    status = hf_view_stack(&stack, view, hf_stored_id(sweep->service, (uint32_t)sweep->read_stack), error);
    for (size_t i = 0; i < stack.depth; i++) mark(sweep->locations, stack.locations[i]);
    for (size_t i = 0; i < stack.label_count; i++) g_hash_table_add(sweep->label_names, g_strdup(stack.labels[i].name));
    return status;
}

static hf_status judge_location(hf_sweep *sweep, hf_error *error) {
    hf_bytes record;
    const hf_status status = next_record(&record, sweep, HF_TABLE_LOCATION_KEYS, error);
    const uint64_t number = hf_take_varint(&record);
    if (status || is_marked(sweep->locations, number)) return status;
    hf_location_forget(sweep->writer, sweep->service, hf_key_number(&sweep->key, HF_SERVICE_KEY_BYTES, 8));
    return delete_pair(sweep, HF_TABLE_LOCATION_KEYS, HF_TABLE_LOCATIONS, number, error);
}

static hf_status judge_label(hf_sweep *sweep, hf_error *error) {
    const hf_status status = next_record(&(hf_bytes){0}, sweep, HF_TABLE_ROW_LABELS, error);
    if (status) return status;
    g_autofree char *name =
        g_strndup((const char *)sweep->key.data + HF_SERVICE_KEY_BYTES, sweep->key.size_bytes - HF_SERVICE_KEY_BYTES);
    if (g_hash_table_contains(sweep->label_names, name)) return HF_OK;
    return hf_db_delete(sweep->writer, HF_TABLE_ROW_LABELS, &sweep->key, error);
}

hf_status hf_sweep_step(bool *out_done, hf_sweep *sweep, hf_error *error) {
    *out_done = false;
    /* Numbers only grow, so this also catches up with stacks that came since the last step. */
    hf_status status = sweep->phase == JUDGING_STACKS ? HF_ERR_NOT_FOUND : read_stack(sweep, error);
    if (status != HF_ERR_NOT_FOUND) return status;
    status = sweep->phase == JUDGING_STACKS      ? judge_stack(sweep, error)
             : sweep->phase == JUDGING_LOCATIONS ? judge_location(sweep, error)
                                                 : judge_label(sweep, error);
    if (status != HF_ERR_NOT_FOUND) return status;
    *out_done = sweep->phase == JUDGING_LABELS;
    if (!*out_done) sweep->phase++;
    sweep->key = service_prefix(sweep->service);
    return HF_OK;
}
