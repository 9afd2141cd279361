#include "query/labels.h"

/* `positions` maps a name and value to their position in `uses`, plus one. */
static hf_label_use *find_use(GArray *uses, GHashTable *positions, hf_label label) {
    char *key = g_strconcat(label.name, "=", label.value, NULL);
    guint position = GPOINTER_TO_UINT(g_hash_table_lookup(positions, key));
    if (!position) position = g_array_append_vals(uses, &(hf_label_use){label.name, .value = label.value}, 1)->len;
    g_hash_table_insert(positions, key, GUINT_TO_POINTER(position));
    return &g_array_index(uses, hf_label_use, position - 1);
}

void hf_labels_of_instances(GArray *out, const hf_selection *selection) {
    g_autoptr(GHashTable) positions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < selection->count; i++) {
        const hf_identity *identity = &selection->instances[i]->identity;
        const hf_label own[] = {{"service", identity->service}, {"version", identity->version}};
        for (size_t k = 0; k < G_N_ELEMENTS(own) + identity->label_count; k++) {
            const hf_label label = k < G_N_ELEMENTS(own) ? own[k] : identity->labels[k - G_N_ELEMENTS(own)];
            if (*label.value) find_use(out, positions, label)->instances++;
        }
    }
}

static void add_row(GArray *uses, GHashTable *positions, hf_label label, const hf_tally *tally) {
    if (!*label.value) return;
    hf_label_use *use = find_use(uses, positions, label);
    use->of_rows = true;
    hf_tally_add(&use->tally, tally);
}

hf_status hf_labels_of_rows(GArray *out, hf_sites *sites, const hf_profile *rows, hf_error *error) {
    g_autoptr(GHashTable) positions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < rows->count; i++) {
        const hf_site *site;
        const hf_status status = hf_sites_get(&site, sites, rows->rows[i].stack, error);
        if (status) return status;
        /* malloc's heap has no label of its own. */
        const hf_label heap = {HF_HEAP_LABEL, hf_label_value(site->labels, site->label_count, HF_HEAP_LABEL)};
        add_row(out, positions, heap, &rows->rows[i].tally);
        for (size_t k = 0; k < site->label_count; k++)
            if (!g_str_equal(site->labels[k].name, HF_HEAP_LABEL))
                add_row(out, positions, site->labels[k], &rows->rows[i].tally);
    }
    return HF_OK;
}
