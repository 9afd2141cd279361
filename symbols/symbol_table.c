#include "symbols/symbol_table.h"

#include <gelf.h>
#include <stdbool.h>
#include <string.h>

#include "symbols/range_index.h"

struct hf_symbol_table {
    GPtrArray *names;
    GArray *extents;     /* Items index `names`. */
    GHashTable *by_name; /* Made on first use: name to extent, or to NULL when several functions have that name. */
};

/* Among aliases: exported, then with few leading underscores, then short. */
static uint32_t publicity(const char *name, bool exported) {
    const uint32_t underscores = (uint32_t)MIN(strspn(name, "_"), UINT8_MAX);
    const uint32_t length = (uint32_t)MIN(strcspn(name, "@"), UINT16_MAX);
    return (uint32_t)exported << 24 | (UINT8_MAX - underscores) << 16 | (UINT16_MAX - length);
}

static void add_section(hf_symbol_table *table, Elf *elf, Elf_Scn *section, const GElf_Shdr *header) {
    Elf_Data *data = elf_getdata(section, NULL);
    GElf_Sym symbol;
    for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
        if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF) continue;
        const char *name = elf_strptr(elf, header->sh_link, symbol.st_name);
        if (!name || !*name) continue;
        hf_range_index_add(table->extents, symbol.st_value, symbol.st_value + symbol.st_size, table->names->len,
                           publicity(name, header->sh_type == SHT_DYNSYM));
        g_ptr_array_add(table->names, (char *)name);
    }
}

static void add_file(hf_symbol_table *table, Elf *elf) {
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) && (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM))
            add_section(table, elf, section, &header);
    }
}

hf_symbol_table *hf_symbol_table_new(Elf *program, Elf *debug) {
    hf_symbol_table *table = g_new0(hf_symbol_table, 1);
    table->names = g_ptr_array_new();
    table->extents = hf_range_index_new();
    add_file(table, program);
    if (debug) add_file(table, debug);
    hf_range_index_seal(table->extents);
    return table;
}

void hf_symbol_table_free(hf_symbol_table *table) {
    g_ptr_array_unref(table->names);
    g_array_unref(table->extents);
    if (table->by_name) g_hash_table_unref(table->by_name);
    g_free(table);
}

const char *hf_symbol_table_at(const hf_symbol_table *table, uint64_t address) {
    const hf_range *extent = hf_range_index_find(table->extents, address);
    return extent ? table->names->pdata[extent->item] : NULL;
}

static void index_by_name(hf_symbol_table *table) {
    table->by_name = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < table->extents->len; i++) {
        hf_range *extent = &g_array_index(table->extents, hf_range, i);
        char *name = table->names->pdata[extent->item];
        hf_range *other = NULL;
        const bool known = g_hash_table_lookup_extended(table->by_name, name, NULL, (void **)&other);
        g_hash_table_insert(table->by_name, name, !known || (other && other->start == extent->start) ? extent : NULL);
    }
}

const char *hf_symbol_table_public_name(hf_symbol_table *table, const char *name) {
    /* Other aliases come from folding identical functions, where the name that was asked for is the better one. */
    if (*name != '_') return name;
    if (!table->by_name) index_by_name(table);
    const hf_range *extent = g_hash_table_lookup(table->by_name, name);
    return extent ? hf_symbol_table_at(table, extent->start) : name;
}

void hf_symbol_table_add_bounds(const hf_symbol_table *table, GArray *addresses) {
    hf_range_index_add_bounds(table->extents, addresses);
}
