#include "analysis/catalog.h"

void hf_catalog_init(hf_catalog *catalog) {
    *catalog = (hf_catalog){g_ptr_array_new(), g_ptr_array_new_with_free_func(g_free)};
}

void hf_catalog_fini(hf_catalog *catalog) {
    g_ptr_array_unref(catalog->names);
    g_ptr_array_unref(catalog->stacks);
}

hf_calls *hf_catalog_add_stack(hf_catalog *catalog, size_t depth) {
    hf_calls *stack = g_malloc0(sizeof *stack + depth * sizeof(hf_call));
    stack->depth = depth;
    g_ptr_array_add(catalog->stacks, stack);
    return stack;
}
