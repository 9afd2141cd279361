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
    if (!status) source->by_loaded = g_hash_table_new(NULL, NULL);
    return status;
}

void hf_source_close(hf_source *source) {
    if (!source->reader) return;
    hf_ledger_reader_free(source->reader);
    g_hash_table_unref(source->by_loaded);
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
    if (!reading) reading = &unwanted;
    const hf_status status = hf_ledger_read(reading, source->reader, error);
    source->was_read = !status;
    for (size_t i = 0; !status && i < reading->work_count; i++) source->work_units[i] = reading->work[i].unit;
    for (size_t i = 0; !status && i < hf_ledger_module_count(source->reader); i++)
        hf_source_module(source, hf_ledger_peek_module(source->reader, i));
    hf_ledger_reading_fini(&unwanted);
    return status;
}

static gboolean has_unnamed(gpointer module, gpointer value, gpointer context) {
    (void)value, (void)context;
    return ((hf_module *)module)->unnamed > 0;
}

bool hf_source_awaits_names(const hf_source *source) { return g_hash_table_find(source->held, has_unnamed, NULL); }
