/* A merged view's stacks and locations. Those of different sources that have the same content get the same number. */
#include "store/merged.h"

#include "base/hash.h"
#include "wire/codec.h"

typedef struct {
    uint64_t key;     /* First, for hf_hash_number_at. */
    uint64_t sources; /* A bit for each that has defined it. */
    uint32_t number;
    size_t size_bytes;
    uint8_t record[];
} entry;

void hf_merged_table_init(hf_merged_table *table) {
    *table =
        (hf_merged_table){g_hash_table_new(hf_hash_number_at, g_int64_equal), g_ptr_array_new_with_free_func(g_free)};
}

void hf_merged_table_fini(hf_merged_table *table) {
    g_hash_table_unref(table->by_key);
    g_ptr_array_unref(table->by_number);
}

/* What one source tells apart stays apart, so that the rows of a block stay unlike each other. */
static uint64_t intern(hf_merged_table *table, unsigned source, uint32_t service, uint64_t key, hf_bytes record) {
    key += service;
    entry *found = g_hash_table_lookup(table->by_key, &key);
    if (!found || found->sources >> source & 1) {
        entry *made = g_malloc(sizeof *made + record.left_bytes);
        *made = (entry){key, 0, table->by_number->len + 1, record.left_bytes};
        memcpy(made->record, record.next, record.left_bytes);
        g_ptr_array_add(table->by_number, made);
        if (!found) g_hash_table_add(table->by_key, made);
        found = made;
    }
    found->sources |= UINT64_C(1) << source;
    return hf_stored_id(service, found->number);
}

static bool define_location(hf_merged *merged, unsigned source, uint32_t service, uint64_t id, hf_bytes record) {
    hf_stored_location stored;
    if (hf_location_take(&stored, HF_OK, record, NULL)) return false;
    *hf_id_map_at(&merged->sources[source].locations, id) =
        intern(&merged->locations, source, service, hf_location_key(&stored.location), record);
    return true;
}

static bool define_stack(hf_merged *merged, unsigned source, uint32_t service, uint64_t id, hf_bytes record) {
    hf_stored_stack stack;
    if (hf_stack_take(&stack, HF_OK, record, (uint32_t)(id >> 32), NULL)) return false;
    for (size_t i = 0; i < stack.depth; i++)
        if (!(stack.locations[i] = *hf_id_map_at(&merged->sources[source].locations, stack.locations[i]))) return false;
    const uint64_t key =
        hf_labelled_key(hf_stack_key(stack.locations, stack.depth, stack.flags), stack.labels, stack.label_count);
    g_autoptr(GByteArray) own = g_byte_array_new();
    hf_stack_put(own, stack.flags, stack.locations, stack.depth, stack.labels, stack.label_count);
    *hf_id_map_at(&merged->sources[source].stacks, id) =
        intern(&merged->stacks, source, service, key, (hf_bytes){.next = own->data, .left_bytes = own->len});
    return true;
}

hf_status hf_merged_define(hf_merged *merged, unsigned source, hf_bytes definitions, hf_error *error) {
    bool is_sound = !definitions.damaged;
    while (is_sound && definitions.left_bytes) {
        const uint64_t table = hf_take_varint(&definitions), id = hf_take_varint(&definitions);
        const hf_bytes record = hf_take_blob(&definitions);
        const hf_merged_service *service =
            g_hash_table_lookup(merged->sources[source].services, GUINT_TO_POINTER(id >> 32));
        is_sound =
            service && record.next &&
            (table == HF_TABLE_STACKS ? define_stack : define_location)(merged, source, service->number, id, record);
    }
    return hf_merged_require(is_sound, error);
}

hf_status hf_merged_get(hf_bytes *out, hf_merged *merged, hf_table table, uint64_t id) {
    const GPtrArray *entries = (table == HF_TABLE_STACKS ? &merged->stacks : &merged->locations)->by_number;
    const uint32_t index = (uint32_t)id - 1;
    *out = (hf_bytes){0};
    if (index >= entries->len) return HF_ERR_NOT_FOUND;
    const entry *found = entries->pdata[index];
    *out = (hf_bytes){.next = found->record, .left_bytes = found->size_bytes};
    return HF_OK;
}

hf_status hf_merged_renumber(hf_profile *rows, hf_merged *merged, const hf_instance *instance, hf_error *error) {
    const unsigned source = hf_merged_instance_of(merged, instance)->source;
    const uint32_t service = hf_merged_service_at(merged, instance->service)->local_numbers[source];
    bool is_sound = true;
    for (size_t i = 0; i < rows->count; i++) {
        hf_row *row = &rows->rows[i];
        row->stack = *hf_id_map_at(&merged->sources[source].stacks, hf_stored_id(service, (uint32_t)row->stack));
        is_sound &= row->stack != 0;
    }
    return hf_merged_require(is_sound, error);
}
