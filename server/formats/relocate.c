/* Changes a reading's locations in place. Keys are hashes of content, so every stack and row gets a new one. */
#include "formats/site_table.h"
#include "formats/sites.h"

/* Returns the new key of each old one. */
static GHashTable *rekey_stacks(hf_site_table *table) {
    GHashTable *keys = g_hash_table_new(NULL, NULL);
    g_hash_table_remove_all(table->flags);
    guint kept = 0;
    for (guint i = 0; i < table->stacks->len; i++) {
        hf_stack stack = g_array_index(table->stacks, hf_stack, i);
        const uint64_t old_key = stack.key;
        stack.key = hf_site_table_key_of(&stack);
        g_hash_table_insert(keys, GSIZE_TO_POINTER(old_key), GSIZE_TO_POINTER(stack.key));
        if (g_hash_table_insert(table->flags, GSIZE_TO_POINTER(stack.key), GUINT_TO_POINTER(stack.flags + 1)))
            g_array_index(table->stacks, hf_stack, kept++) = stack;
    }
    g_array_set_size(table->stacks, kept);
    return keys;
}

static void rekey_rows(hf_profile *rows, GHashTable *keys) {
    hf_profile made = {0};
    hf_profile_reserve(&made, rows->count);
    for (size_t i = 0; i < rows->count; i++) {
        const hf_row *row = &rows->rows[i];
        const uint64_t key = GPOINTER_TO_SIZE(g_hash_table_lookup(keys, GSIZE_TO_POINTER(row->stack)));
        hf_tally_add(hf_profile_at(&made, key, row->size_class), &row->tally);
    }
    hf_profile_fini(rows);
    *rows = made;
}

void hf_reading_relocate(hf_reading *reading, hf_relocate_fn change, void *context) {
    hf_site_table *table = reading->sites;
    hf_push *push = &reading->push;
    hf_site_table_change_locations(table, change, context);
    g_autoptr(GHashTable) keys = rekey_stacks(table);
    hf_profile *const tables[] = {&push->allocated, &push->live, &push->peak, &push->freed};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) rekey_rows(tables[i], keys);
    for (hf_snapshots *list = push->snapshots; list < push->snapshots + HF_SNAPSHOT_LIST_COUNT; list++)
        for (size_t i = 0; i < list->count; i++) rekey_rows(&list->items[i].rows, keys);
    push->stacks = (const hf_stack *)table->stacks->data;
    push->stack_count = table->stacks->len;
}
