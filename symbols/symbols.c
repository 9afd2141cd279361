#include "symbols/symbols.h"

#include <glib.h>
#include <string.h>

#include "symbols/dwarf_names.h"
#include "symbols/elf_file.h"
#include "symbols/names.h"
#include "symbols/symbol_table.h"

struct hf_symbols {
    hf_elf_file program, debug;
    hf_symbol_table *table;
    hf_dwarf_index *dwarf; /* NULL without debug information. */
    GStringChunk *texts;
};

hf_status hf_symbols_open(hf_symbols **out, const hf_symbols_source *source, hf_error *error) {
    hf_elf_file program;
    if (!hf_elf_file_open(&program, source->fd))
        return hf_fail(error, HF_ERR_MALFORMED, "%s is not an ELF file", source->path);
    hf_symbols *symbols = g_new0(hf_symbols, 1);
    symbols->program = program;
    if (!hf_elf_has_dwarf(program.elf)) hf_elf_file_open_debug(&symbols->debug, &program, source);
    symbols->table = hf_symbol_table_new(program.elf, symbols->debug.elf);
    if (!source->skip_dwarf) symbols->dwarf = hf_dwarf_index_new(symbols->debug.elf ? symbols->debug.elf : program.elf);
    symbols->texts = g_string_chunk_new(HF_MAX_SYMBOL_BYTES);
    *out = symbols;
    return HF_OK;
}

void hf_symbols_free(hf_symbols *symbols) {
    g_string_chunk_free(symbols->texts);
    hf_dwarf_index_free(symbols->dwarf);
    hf_symbol_table_free(symbols->table);
    hf_elf_file_close(&symbols->debug);
    hf_elf_file_close(&symbols->program);
    g_free(symbols);
}

static const char *keep_text(hf_symbols *symbols, const char *text) {
    g_autofree char *valid = hf_text_within(text ? text : "", SIZE_MAX, HF_MAX_SYMBOL_BYTES);
    return g_string_chunk_insert_const(symbols->texts, valid);
}

static char *name_from_dwarf(hf_symbols *symbols, Dwarf_Die *function) {
    g_autofree char *name = hf_dwarf_function_name(symbols->dwarf, function);
    if (!name) return NULL;
    /* So that hosts with and without a library's debug file agree on its functions' names. */
    const char *alias = hf_symbol_table_public_name(symbols->table, name);
    return alias == name ? g_steal_pointer(&name) : hf_name_of_symbol(alias);
}

/* `function` is NULL when DWARF does not know it. */
static char *name_of_real_function(hf_symbols *symbols, Dwarf_Die *function, uint64_t address) {
    g_autofree char *described = function ? name_from_dwarf(symbols, function) : NULL;
    const char *symbol = hf_symbol_table_at(symbols->table, address);
    if (!symbol || (described && strstr(described, "::"))) return g_steal_pointer(&described);
    /* Line-tables-only DWARF has bare names, where the symbol has the qualified one. */
    g_autofree char *listed = hf_name_of_symbol(symbol);
    return !described || strstr(listed, "::") ? g_steal_pointer(&listed) : g_steal_pointer(&described);
}

size_t hf_symbols_lookup(hf_symbols *symbols, uint64_t return_address, hf_source_frame frames[HF_MAX_INLINE_DEPTH]) {
    /* The return address may already belong to the next line, or after a call that never returns, the next function. */
    const uint64_t address = return_address - 1;
    hf_dwarf_frame found[HF_MAX_INLINE_DEPTH];
    found[0] = (hf_dwarf_frame){0};
    const size_t depth = symbols->dwarf ? hf_dwarf_index_frames(symbols->dwarf, address, found) : 0;
    size_t count = 0;
    for (size_t i = MAX(depth, 1); i-- > 0;) {
        g_autofree char *name = i ? name_from_dwarf(symbols, &found[i].function)
                                  : name_of_real_function(symbols, depth ? &found[0].function : NULL, address);
        if (!name || !*name) continue;
        frames[count++] = (hf_source_frame){keep_text(symbols, name), keep_text(symbols, found[i].file), found[i].line};
    }
    return count;
}
