#include "symbols/symbols.h"

#include <glib.h>
#include <string.h>

#include "symbols/dwarf_names.h"
#include "symbols/elf_file.h"
#include "symbols/names.h"
#include "symbols/symbol_table.h"

/* libdw keeps all that it has parsed, so a walk of the whole file starts afresh after this many addresses. */
enum { ADDRESSES_PER_INDEX = 1 << 19 };

struct hf_symbols {
    hf_elf_file program, debug, supplement;
    hf_symbol_table *table;
    Elf *dwarf_elf;        /* NULL if there is no debug information to use. */
    hf_dwarf_index *dwarf; /* NULL also if it cannot be read. */
    GStringChunk *texts;
    GHashTable *known; /* Texts, by a file's name in libdw's memory or by the origin of an inlined call. */
    struct {
        const void *origin;
        const char *symbol, *name;
    } latest; /* Of the real functions. */
};

/* Without its supplement, DWARF would give some functions no name and others a partial one. */
static Elf *find_dwarf(hf_symbols *symbols, const hf_symbols_source *source) {
    const hf_elf_file *file = symbols->debug.elf ? &symbols->debug : &symbols->program;
    hf_build_id wanted;
    if (source->skip_dwarf || !hf_elf_has_dwarf(file->elf)) return NULL;
    if (!hf_elf_supplement(&wanted, file->elf)) return file->elf;
    return hf_elf_file_open_supplement(&symbols->supplement, file, source) ? file->elf : NULL;
}

static void index_dwarf(hf_symbols *symbols) {
    hf_dwarf_index_free(symbols->dwarf);
    g_hash_table_remove_all(symbols->known);
    symbols->latest.name = NULL;
    symbols->dwarf = symbols->dwarf_elf ? hf_dwarf_index_new(symbols->dwarf_elf, symbols->supplement.elf) : NULL;
}

hf_status hf_symbols_open(hf_symbols **out, const hf_symbols_source *source, hf_error *error) {
    hf_elf_file program;
    if (!hf_elf_file_open(&program, source->fd))
        return hf_fail(error, HF_ERR_MALFORMED, "%s is not an ELF file", source->path ? source->path : "it");
    hf_symbols *symbols = g_new0(hf_symbols, 1);
    symbols->program = program;
    if (!hf_elf_has_dwarf(program.elf)) hf_elf_file_open_debug(&symbols->debug, &program, source);
    symbols->table = hf_symbol_table_new(program.elf, symbols->debug.elf);
    symbols->texts = g_string_chunk_new(HF_MAX_SYMBOL_BYTES);
    symbols->known = g_hash_table_new(NULL, NULL);
    symbols->dwarf_elf = find_dwarf(symbols, source);
    index_dwarf(symbols);
    *out = symbols;
    return HF_OK;
}

void hf_symbols_free(hf_symbols *symbols) {
    g_hash_table_unref(symbols->known);
    g_string_chunk_free(symbols->texts);
    hf_dwarf_index_free(symbols->dwarf);
    hf_symbol_table_free(symbols->table);
    hf_elf_file_close(&symbols->supplement);
    hf_elf_file_close(&symbols->debug);
    hf_elf_file_close(&symbols->program);
    g_free(symbols);
}

static const char *keep_text(hf_symbols *symbols, const char *text) {
    g_autofree char *valid = hf_text_within(text ? text : "", SIZE_MAX, HF_MAX_SYMBOL_BYTES);
    return g_string_chunk_insert_const(symbols->texts, valid);
}

static const char *remember(hf_symbols *symbols, const void *key, const char *text) {
    const char *kept = keep_text(symbols, text);
    g_hash_table_insert(symbols->known, (void *)key, (void *)kept);
    return kept;
}

static char *name_from_dwarf(hf_symbols *symbols, Dwarf_Die *function) {
    g_autofree char *name = hf_dwarf_function_name(symbols->dwarf, function);
    if (!name) return NULL;
    /* So that hosts with and without a library's debug file agree on its functions' names. */
    const char *alias = hf_symbol_table_public_name(symbols->table, name);
    return alias == name ? g_steal_pointer(&name) : hf_name_of_symbol(alias);
}

/* `function` is NULL when DWARF does not know it. */
static char *name_of_real_function(hf_symbols *symbols, Dwarf_Die *function, const char *symbol) {
    g_autofree char *described = function ? name_from_dwarf(symbols, function) : NULL;
    if (!symbol || (described && strstr(described, "::"))) return g_steal_pointer(&described);
    /* Line-tables-only DWARF has bare names, where the symbol has the qualified one. */
    g_autofree char *listed = hf_name_of_symbol(symbol);
    return !described || strstr(listed, "::") ? g_steal_pointer(&listed) : g_steal_pointer(&described);
}

static const char *real_name(hf_symbols *symbols, hf_dwarf_frame *frame, uint64_t address) {
    const char *symbol = hf_symbol_table_at(symbols->table, address);
    if (!symbols->latest.name || symbols->latest.origin != frame->origin || symbols->latest.symbol != symbol) {
        g_autofree char *name = name_of_real_function(symbols, frame->origin ? &frame->function : NULL, symbol);
        symbols->latest.origin = frame->origin;
        symbols->latest.symbol = symbol;
        symbols->latest.name = keep_text(symbols, name);
    }
    return symbols->latest.name;
}

static const char *inlined_name(hf_symbols *symbols, hf_dwarf_frame *frame) {
    const char *known = g_hash_table_lookup(symbols->known, frame->origin);
    if (known) return known;
    g_autofree char *name = name_from_dwarf(symbols, &frame->function);
    return remember(symbols, frame->origin, name);
}

static size_t frames_at(hf_symbols *symbols, uint64_t address, hf_source_frame frames[HF_MAX_INLINE_DEPTH]) {
    hf_dwarf_frame found[HF_MAX_INLINE_DEPTH];
    found[0] = (hf_dwarf_frame){0};
    const size_t depth = symbols->dwarf ? hf_dwarf_index_frames(symbols->dwarf, address, found) : 0;
    size_t count = 0;
    for (size_t i = MAX(depth, 1); i-- > 0;) {
        const char *name = i ? inlined_name(symbols, &found[i]) : real_name(symbols, &found[0], address);
        if (!*name) continue;
        const char *file = g_hash_table_lookup(symbols->known, found[i].file);
        if (!file) file = remember(symbols, found[i].file, found[i].file);
        frames[count++] = (hf_source_frame){name, file, found[i].line};
    }
    return count;
}

size_t hf_symbols_lookup(hf_symbols *symbols, uint64_t return_address, hf_source_frame frames[HF_MAX_INLINE_DEPTH]) {
    /* The return address may already belong to the next line, or after a call that never returns, the next function. */
    return frames_at(symbols, return_address - 1, frames);
}

static int by_address(const void *left, const void *right) {
    const uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

typedef struct {
    hf_symbols *symbols;
    hf_frames_fn visit;
    void *context;
    GArray *bounds;    /* Sorted: where symbols and units start and end. */
    bool *bounds_done; /* For each, whether it has been visited. */
} walk;

static void sort_and_thin(GArray *addresses) {
    g_array_sort(addresses, by_address);
    uint64_t *all = (uint64_t *)addresses->data;
    guint count = 0;
    for (guint i = 0; i < addresses->len; i++)
        if (!count || all[count - 1] != all[i]) all[count++] = all[i];
    g_array_set_size(addresses, count);
}

static void visit_address(const walk *w, uint64_t address) {
    hf_source_frame frames[HF_MAX_INLINE_DEPTH];
    w->visit(w->context, address, frames, frames_at(w->symbols, address, frames));
}

/* Returns how many addresses it visited. */
static size_t walk_unit(const walk *w, size_t unit) {
    g_autoptr(GArray) addresses = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    hf_dwarf_index_add_unit_changes(w->symbols->dwarf, unit, addresses);
    sort_and_thin(addresses);
    for (guint i = 0, at; i < addresses->len; i++) {
        const uint64_t *address = &g_array_index(addresses, uint64_t, i);
        if (g_array_binary_search(w->bounds, address, by_address, &at)) w->bounds_done[at] = true;
        visit_address(w, *address);
    }
    return addresses->len;
}

static bool is_sound(const hf_symbols *symbols) {
    return symbols->dwarf ? !hf_dwarf_index_is_damaged(symbols->dwarf) : !symbols->dwarf_elf;
}

bool hf_symbols_each(hf_symbols *symbols, hf_frames_fn visit, void *context) {
    g_autoptr(GArray) bounds = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    hf_symbol_table_add_bounds(symbols->table, bounds);
    if (symbols->dwarf) hf_dwarf_index_add_unit_bounds(symbols->dwarf, bounds);
    sort_and_thin(bounds);
    g_autofree bool *done = g_new0(bool, bounds->len + 1);
    const walk w = {symbols, visit, context, bounds, done};
    const size_t unit_count = symbols->dwarf ? hf_dwarf_index_unit_count(symbols->dwarf) : 0;
    for (size_t unit = 0, visited = 0; unit < unit_count && is_sound(symbols); unit++) {
        visited += walk_unit(&w, unit);
        if (visited < ADDRESSES_PER_INDEX || !is_sound(symbols)) continue;
        index_dwarf(symbols);
        visited = 0;
    }
    for (guint i = 0; i < bounds->len; i++)
        if (!done[i]) visit_address(&w, g_array_index(bounds, uint64_t, i));
    return is_sound(symbols);
}
