#include "uplink/symbolizer.h"

#include "uplink/log.h"

/* Pushes wait for their names, and an instance that is silent for 60 s counts as lost. */
static const hf_worker_limits LIMITS = {.memory_bytes = UINT64_C(2) << 30, .seconds = 30};

void hf_symbolizer_fini(hf_symbolizer *symbolizer) {
    if (symbolizer->worker) hf_symbol_worker_free(symbolizer->worker);
    if (symbolizer->places) g_ptr_array_unref(symbolizer->places);
    *symbolizer = (hf_symbolizer){0};
}

static void leave_unnamed(hf_symbolizer *symbolizer, guint first) {
    for (guint i = first; i < symbolizer->places->len; i++)
        hf_module_name_place(symbolizer->module, symbolizer->places->pdata[i], NULL, 0);
}

static bool take_names(hf_symbolizer *symbolizer, hf_place *place) {
    hf_source_frame found[HF_MAX_INLINE_DEPTH];
    hf_frame frames[HF_MAX_INLINE_DEPTH];
    size_t count;
    if (!hf_symbol_worker_next(symbolizer->worker, found, &count)) return false;
    for (size_t i = 0; i < count; i++) frames[i] = (hf_frame){found[i].function, found[i].file, found[i].line};
    hf_module_name_place(symbolizer->module, place, frames, count);
    return true;
}

static void finish(hf_symbolizer *symbolizer) {
    hf_module *module = symbolizer->module;
    const GPtrArray *places = symbolizer->places;
    guint named = 0;
    while (named < places->len && take_names(symbolizer, places->pdata[named])) named++;
    if (named < places->len && !module->skip_dwarf) {
        hf_log("the debug information of %s is damaged, or takes over %u s or %u MiB to read; using its symbol table",
               module->path, LIMITS.seconds, (unsigned)(LIMITS.memory_bytes >> 20));
        module->skip_dwarf = true;
        for (; named < places->len; named++) g_ptr_array_add(module->wanted, places->pdata[named]);
    }
    leave_unnamed(symbolizer, named);
    hf_symbolizer_fini(symbolizer);
}

static gint by_address(gconstpointer left, gconstpointer right) {
    const uint64_t a = (*(hf_place *const *)left)->wire.offset, b = (*(hf_place *const *)right)->wire.offset;
    return (a > b) - (a < b);
}

static bool start(hf_symbolizer *symbolizer, hf_module *module) {
    static const char *const DEBUG_DIRS[] = {HF_SYSTEM_DEBUG_DIR, NULL};
    GPtrArray *places = module->wanted;
    *symbolizer = (hf_symbolizer){.module = module, .places = places};
    module->wanted = g_ptr_array_new();
    g_ptr_array_sort(places, by_address);
    g_autofree uint64_t *addresses = g_new(uint64_t, places->len);
    for (guint i = 0; i < places->len; i++) addresses[i] = ((hf_place *)places->pdata[i])->wire.offset;
    const hf_symbols_source source = {module->fd, module->path, DEBUG_DIRS, module->skip_dwarf};
    hf_error error;
    if (!hf_symbol_worker_start(&symbolizer->worker, &source, addresses, places->len, LIMITS, &error)) return true;
    hf_log("some functions of %s have no names: %s", module->path, error.message);
    leave_unnamed(symbolizer, 0);
    hf_symbolizer_fini(symbolizer);
    return false;
}

bool hf_symbolizer_step(hf_symbolizer *symbolizer, hf_modules *modules) {
    if (symbolizer->worker && !hf_symbol_worker_collect(symbolizer->worker)) return false;
    bool named = symbolizer->worker;
    if (named) finish(symbolizer);
    for (hf_module *module; (module = hf_modules_find_wanting(modules)) && !start(symbolizer, module);) named = true;
    return named;
}
