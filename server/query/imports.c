#include "query/imports.h"

static char *labels_of(const hf_instance *instance) {
    GString *key = g_string_new(NULL);
    g_string_printf(key, "%u", instance->release);
    for (size_t i = 0; i < instance->identity.label_count; i++) /* No UTF-8 holds the byte 0xff. */
        g_string_append_printf(key, "\xff%s=%s", instance->identity.labels[i].name, instance->identity.labels[i].value);
    return g_string_free(key, false);
}

static int64_t arrival_ms(const hf_instance *instance) {
    return instance->identity.imported ? instance->progress.first_end_ms : instance->progress.start_ms;
}

int hf_instance_compare_arrival(const hf_instance *a, const hf_instance *b) {
    if (arrival_ms(a) != arrival_ms(b)) return arrival_ms(a) < arrival_ms(b) ? -1 : 1;
    return hf_instance_compare_meeting(a, b);
}

static int oldest_first(const void *left, const void *right) {
    return hf_instance_compare_arrival(*(const hf_instance *const *)left, *(const hf_instance *const *)right);
}

GHashTable *hf_imports_find_successors(const hf_instance *const *instances, size_t count) {
    g_autoptr(GPtrArray) imports = g_ptr_array_new();
    for (size_t i = 0; i < count; i++)
        if (instances[i]->identity.imported) g_ptr_array_add(imports, (void *)instances[i]);
    g_ptr_array_sort(imports, oldest_first);
    g_autoptr(GHashTable) newest = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    GHashTable *successors = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < imports->len; i++) {
        char *labels = labels_of(imports->pdata[i]);
        void *before = g_hash_table_lookup(newest, labels);
        if (before) g_hash_table_insert(successors, before, imports->pdata[i]);
        g_hash_table_insert(newest, labels, imports->pdata[i]);
    }
    return successors;
}
