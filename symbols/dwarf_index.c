#include "symbols/dwarf_index.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <stdlib.h>
#include <string.h>

#include "symbols/elf_file.h"
#include "symbols/range_index.h"

enum { MAX_NESTING = 256 };
static const uint32_t NO_PARENT = UINT32_MAX;

typedef struct {
    Dwarf_Die die;
    uint32_t parent;
} scope;

typedef struct {
    GArray *scopes;    /* Namespaces, types and functions, in the order of the file. */
    GArray *functions; /* Ranges whose items index `scopes`. */
} unit_contents;

struct hf_dwarf_index {
    Dwarf *dwarf;
    uint64_t code_start;
    GArray *units;        /* Of Dwarf_Die. */
    GArray *unit_ranges;  /* Items index `units`. */
    GHashTable *contents; /* By Dwarf_CU. */
};

static void free_contents(void *data) {
    unit_contents *contents = data;
    g_array_unref(contents->scopes);
    g_array_unref(contents->functions);
    g_free(contents);
}

static void add_ranges(const hf_dwarf_index *index, GArray *ranges, Dwarf_Die *die, uint32_t item) {
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
        if (start >= index->code_start) hf_range_index_add(ranges, start, end, item, 0);
}

/* dwz moves shared entries to another file, which libdw opens by its path without checking it. */
static bool has_wrong_supplement(Dwarf *dwarf) {
    const char *path;
    const void *wanted;
    const ssize_t wanted_bytes = dwelf_dwarf_gnu_debugaltlink(dwarf, &path, &wanted);
    if (wanted_bytes <= 0) return false;
    Dwarf *supplement = dwarf_getalt(dwarf);
    if (!supplement) return true;
    const hf_build_id found = hf_elf_build_id(dwarf_getelf(supplement));
    return found.size_bytes != (size_t)wanted_bytes || memcmp(found.bytes, wanted, found.size_bytes) != 0;
}

hf_dwarf_index *hf_dwarf_index_new(Elf *elf) {
    Dwarf *dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
    if (!dwarf || has_wrong_supplement(dwarf)) {
        dwarf_end(dwarf);
        return NULL;
    }
    hf_dwarf_index *index = g_new(hf_dwarf_index, 1);
    *index = (hf_dwarf_index){dwarf, hf_elf_code_start(elf), g_array_new(FALSE, FALSE, sizeof(Dwarf_Die)),
                              hf_range_index_new(), g_hash_table_new_full(NULL, NULL, NULL, free_contents)};
    Dwarf_Die unit;
    for (Dwarf_CU *cu = NULL; dwarf_get_units(dwarf, cu, &cu, NULL, NULL, &unit, NULL) == 0;) {
        if (!unit.addr) continue;
        add_ranges(index, index->unit_ranges, &unit, index->units->len);
        g_array_append_val(index->units, unit);
    }
    hf_range_index_seal(index->unit_ranges);
    return index;
}

void hf_dwarf_index_free(hf_dwarf_index *index) {
    if (!index) return;
    g_hash_table_unref(index->contents);
    g_array_unref(index->units);
    g_array_unref(index->unit_ranges);
    dwarf_end(index->dwarf);
    g_free(index);
}

static bool is_scope(int tag) {
    return tag == DW_TAG_subprogram || tag == DW_TAG_namespace || tag == DW_TAG_structure_type ||
           tag == DW_TAG_class_type || tag == DW_TAG_union_type || tag == DW_TAG_enumeration_type ||
           tag == DW_TAG_module;
}

static void collect_scopes(const hf_dwarf_index *index, unit_contents *contents, Dwarf_Die *die, uint32_t parent,
                           int nesting) {
    Dwarf_Die child;
    if (nesting > MAX_NESTING || dwarf_child(die, &child) != 0) return;
    do {
        const int tag = dwarf_tag(&child);
        if (tag == DW_TAG_lexical_block) collect_scopes(index, contents, &child, parent, nesting + 1);
        if (!is_scope(tag)) continue;
        const uint32_t item = contents->scopes->len;
        g_array_append_vals(contents->scopes, &(scope){child, parent}, 1);
        if (tag == DW_TAG_subprogram && !dwarf_hasattr(&child, DW_AT_declaration))
            add_ranges(index, contents->functions, &child, item);
        collect_scopes(index, contents, &child, item, nesting + 1);
    } while (dwarf_siblingof(&child, &child) == 0);
}

static const unit_contents *contents_of(hf_dwarf_index *index, Dwarf_Die *unit) {
    unit_contents *contents = g_hash_table_lookup(index->contents, unit->cu);
    if (contents) return contents;
    contents = g_new(unit_contents, 1);
    *contents = (unit_contents){g_array_new(FALSE, FALSE, sizeof(scope)), hf_range_index_new()};
    collect_scopes(index, contents, unit, NO_PARENT, 0);
    hf_range_index_seal(contents->functions);
    g_hash_table_insert(index->contents, unit->cu, contents);
    return contents;
}

static int compare_scopes(const void *left, const void *right) {
    const uintptr_t a = (uintptr_t)((const scope *)left)->die.addr, b = (uintptr_t)((const scope *)right)->die.addr;
    return (a > b) - (a < b);
}

bool hf_dwarf_index_parent(hf_dwarf_index *index, Dwarf_Die *die, Dwarf_Die *parent) {
    Dwarf_Die unit;
    if (!dwarf_diecu(die, &unit, NULL, NULL)) return false;
    GArray *scopes = contents_of(index, &unit)->scopes;
    guint at;
    if (!g_array_binary_search(scopes, &(scope){.die = *die}, compare_scopes, &at)) return false;
    const uint32_t item = g_array_index(scopes, scope, at).parent;
    if (item != NO_PARENT) *parent = g_array_index(scopes, scope, item).die;
    return item != NO_PARENT;
}

/* The call that is inlined directly into `die` at the address. */
static bool find_inlined(Dwarf_Die *out, Dwarf_Die *die, uint64_t address, int nesting) {
    Dwarf_Die child;
    if (nesting > MAX_NESTING || dwarf_child(die, &child) != 0) return false;
    do {
        const int tag = dwarf_tag(&child);
        if (tag == DW_TAG_inlined_subroutine && dwarf_haspc(&child, address) > 0) {
            *out = child;
            return true;
        }
        if (tag != DW_TAG_lexical_block) continue;
        const bool has_code = dwarf_hasattr(&child, DW_AT_low_pc) || dwarf_hasattr(&child, DW_AT_ranges);
        if ((!has_code || dwarf_haspc(&child, address) > 0) && find_inlined(out, &child, address, nesting + 1))
            return true;
    } while (dwarf_siblingof(&child, &child) == 0);
    return false;
}

static void place_at_call(hf_dwarf_frame *caller, Dwarf_Die *inlined, Dwarf_Die *unit) {
    Dwarf_Attribute attribute;
    Dwarf_Word file, line;
    Dwarf_Files *files;
    if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &line) == 0) caller->line = (uint32_t)line;
    if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &file) == 0 &&
        dwarf_getsrcfiles(unit, &files, NULL) == 0)
        caller->file = dwarf_filesrc(files, file, NULL, NULL);
}

static void place_at_address(hf_dwarf_frame *frame, Dwarf_Die *unit, uint64_t address) {
    Dwarf_Line *row = dwarf_getsrc_die(unit, address);
    int line;
    if (!row || dwarf_lineno(row, &line) != 0) return;
    frame->file = dwarf_linesrc(row, NULL, NULL);
    frame->line = (uint32_t)line;
}

/* With split DWARF, the unit's entries are in a .dwo file and only its lines are here. */
static Dwarf_Die entries_of(Dwarf_Die *unit) {
    uint8_t type;
    Dwarf_Die split;
    const bool is_split = dwarf_cu_info(unit->cu, NULL, &type, NULL, &split, NULL, NULL, NULL) == 0 &&
                          type == DW_UT_skeleton && split.addr;
    return is_split ? split : *unit;
}

size_t hf_dwarf_index_frames(hf_dwarf_index *index, uint64_t address, hf_dwarf_frame frames[HF_MAX_INLINE_DEPTH]) {
    frames[0] = (hf_dwarf_frame){0};
    const hf_range *in_unit = hf_range_index_find(index->unit_ranges, address);
    if (!in_unit) return 0;
    Dwarf_Die *unit = &g_array_index(index->units, Dwarf_Die, in_unit->item);
    Dwarf_Die entries = entries_of(unit);
    const unit_contents *contents = contents_of(index, &entries);
    const hf_range *in_function = hf_range_index_find(contents->functions, address);
    size_t last = 0;
    if (in_function) {
        frames[0].function = g_array_index(contents->scopes, scope, in_function->item).die;
        for (Dwarf_Die inlined; find_inlined(&inlined, &frames[last].function, address, 0);) {
            place_at_call(&frames[last], &inlined, unit);
            last = MIN(last + 1, HF_MAX_INLINE_DEPTH - 1);
            frames[last] = (hf_dwarf_frame){.function = inlined};
        }
    }
    place_at_address(&frames[last], unit, address);
    return in_function ? last + 1 : 0;
}
