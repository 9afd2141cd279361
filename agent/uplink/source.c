#include "uplink/source.h"

static void release(void *module) { ((hf_module *)module)->users--; }

void hf_source_init(hf_source *source, const char *path, hf_modules *modules) {
    *source = (hf_source){g_strdup(path), modules, .held = g_hash_table_new_full(NULL, NULL, release, NULL)};
}

void hf_source_fini(hf_source *source) {
    hf_source_close(source);
    g_hash_table_unref(source->held);
    g_free(source->path);
}

hf_status hf_source_open(hf_source *source, hf_error *error) {
    if (source->reader) return HF_OK;
    const hf_status status = hf_ledger_reader_new(&source->reader, source->path, error);
    if (status) return status;
    source->by_loaded = g_hash_table_new(NULL, NULL);
    source->gauge_files = HF_GAUGE_FILES_INIT;
    return HF_OK;
}

void hf_source_close(hf_source *source) {
    if (!source->reader) return;
    hf_ledger_reader_free(source->reader);
    g_hash_table_unref(source->by_loaded);
    hf_gauge_files_close(&source->gauge_files);
    *source = (hf_source){source->path, source->modules, .held = source->held};
}

hf_module *hf_source_module(hf_source *source, const hf_ledger_module *loaded) {
    hf_module *module = g_hash_table_lookup(source->by_loaded, loaded);
    if (module) return module;
    module = hf_modules_hold(source->modules, loaded, source->reader);
    g_hash_table_add(source->held, module); /* Which releases an earlier hold of the same one. */
    g_hash_table_insert(source->by_loaded, (void *)loaded, module);
    return module;
}

hf_status hf_source_read(hf_ledger_reading *reading, hf_source *source, hf_error *error) {
    hf_ledger_reading unwanted = {0};
    const hf_status status =
        reading ? hf_ledger_read(reading, source->reader, error) : hf_ledger_skim(&unwanted, source->reader, error);
    if (!reading) reading = &unwanted;
    source->was_read = !status;
    for (size_t i = 0; !status && i < reading->work_count; i++) source->work_units[i] = reading->work[i].unit;
    while (!status && source->opened_count < hf_ledger_module_count(source->reader))
        hf_source_module(source, hf_ledger_peek_module(source->reader, source->opened_count++));
    return status;
}

static gboolean has_unnamed(gpointer module, gpointer value, gpointer context) {
    (void)value, (void)context;
    return ((hf_module *)module)->unnamed > 0;
}

bool hf_source_awaits_names(const hf_source *source) { return g_hash_table_find(source->held, has_unnamed, NULL); }

size_t hf_source_place_count(const hf_source *source) {
    size_t count = 0;
    GHashTableIter modules;
    g_hash_table_iter_init(&modules, source->held);
    for (hf_module *each; g_hash_table_iter_next(&modules, (void **)&each, NULL);)
        count += g_hash_table_size(each->places);
    return count;
}
