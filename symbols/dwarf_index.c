#include "symbols/dwarf_index.h"

#include <dwarf.h>
#include <gelf.h>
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

/* A function, or a call that was inlined into one. */
typedef struct {
    hf_dwarf_frame frame; /* Its file and line are those of the call, in the caller. */
    GArray *inlined;      /* Of the calls directly within it; NULL until they are needed. */
    GArray *ranges;       /* Items index `inlined`. */
} call;

struct hf_dwarf_index {
    Dwarf *dwarf, *supplement;
    bool is_damaged;
    call latest; /* The function that was looked into last, since addresses mostly come in order. */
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

static void clear_call(void *data) {
    call *cleared = data;
    g_clear_pointer(&cleared->inlined, g_array_unref);
    g_clear_pointer(&cleared->ranges, g_array_unref);
}

/* For libdw's results of 0 for success, 1 for no more and -1 for an error. */
static bool succeeded(hf_dwarf_index *index, int result) {
    index->is_damaged |= result < 0;
    return result == 0;
}

/* libdw goes on without a section that it cannot unpack, and functions would then lack their names or their lines. */
static bool has_packed_section(Elf *elf) {
    static const char *const NEEDED[] = {".debug_info",        ".debug_abbrev", ".debug_str",
                                         ".debug_str_offsets", ".debug_line",   ".debug_line_str",
                                         ".debug_addr",        ".debug_ranges", ".debug_rnglists"};
    for (size_t i = 0; elf && i < G_N_ELEMENTS(NEEDED); i++) {
        GElf_Shdr header;
        if (gelf_getshdr(hf_elf_section(elf, NEEDED[i]), &header) && header.sh_flags & SHF_COMPRESSED) return true;
    }
    return false;
}

hf_dwarf_index *hf_dwarf_index_new(Elf *elf, Elf *supplement) {
    Dwarf *dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
    Dwarf *shared = dwarf && supplement ? dwarf_begin_elf(supplement, DWARF_C_READ, NULL) : NULL;
    if (!dwarf || (supplement && !shared)) {
        dwarf_end(dwarf);
        return NULL;
    }
    if (shared) dwarf_setalt(dwarf, shared);
    hf_dwarf_index *index = g_new(hf_dwarf_index, 1);
    *index = (hf_dwarf_index){.dwarf = dwarf,
                              .supplement = shared,
                              .is_damaged = has_packed_section(elf) || has_packed_section(supplement),
                              .code_start = hf_elf_code_start(elf),
                              .units = g_array_new(FALSE, FALSE, sizeof(Dwarf_Die)),
                              .unit_ranges = hf_range_index_new(),
                              .contents = g_hash_table_new_full(NULL, NULL, NULL, free_contents)};
    Dwarf_Die unit;
    for (Dwarf_CU *cu = NULL; succeeded(index, dwarf_get_units(dwarf, cu, &cu, NULL, NULL, &unit, NULL));) {
        index->is_damaged |= !unit.addr || dwarf_tag(&unit) == DW_TAG_invalid;
        const guint earlier_ranges = index->unit_ranges->len;
        if (unit.addr) add_ranges(index, index->unit_ranges, &unit, index->units->len);
        if (index->unit_ranges->len > earlier_ranges) g_array_append_val(index->units, unit);
    }
    hf_range_index_seal(index->unit_ranges);
    return index;
}

void hf_dwarf_index_free(hf_dwarf_index *index) {
    if (!index) return;
    clear_call(&index->latest);
    g_hash_table_unref(index->contents);
    g_array_unref(index->units);
    g_array_unref(index->unit_ranges);
    dwarf_end(index->dwarf);
    dwarf_end(index->supplement);
    g_free(index);
}

bool hf_dwarf_index_is_damaged(const hf_dwarf_index *index) { return index->is_damaged; }

size_t hf_dwarf_index_unit_count(const hf_dwarf_index *index) { return index->units->len; }

static bool is_scope(int tag) {
    return tag == DW_TAG_subprogram || tag == DW_TAG_namespace || tag == DW_TAG_structure_type ||
           tag == DW_TAG_class_type || tag == DW_TAG_union_type || tag == DW_TAG_enumeration_type ||
           tag == DW_TAG_module;
}

static void collect_scopes(hf_dwarf_index *index, unit_contents *contents, Dwarf_Die *die, uint32_t parent,
                           int nesting) {
    Dwarf_Die child;
    if (nesting > MAX_NESTING || !succeeded(index, dwarf_child(die, &child))) return;
    do {
        const int tag = dwarf_tag(&child);
        if (tag == DW_TAG_lexical_block) collect_scopes(index, contents, &child, parent, nesting + 1);
        if (!is_scope(tag)) continue;
        const uint32_t item = contents->scopes->len;
        g_array_append_vals(contents->scopes, &(scope){child, parent}, 1);
        if (tag == DW_TAG_subprogram && !dwarf_hasattr(&child, DW_AT_declaration))
            add_ranges(index, contents->functions, &child, item);
        collect_scopes(index, contents, &child, item, nesting + 1);
    } while (succeeded(index, dwarf_siblingof(&child, &child)));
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

static call inlined_call(Dwarf_Die *inlined, Dwarf_Die *unit) {
    call made = {.frame = {.function = *inlined, .origin = inlined->addr}};
    Dwarf_Attribute attribute;
    Dwarf_Word file, line;
    Dwarf_Files *files;
    Dwarf_Die origin;
    if (dwarf_formref_die(dwarf_attr(inlined, DW_AT_abstract_origin, &attribute), &origin))
        made.frame.origin = origin.addr;
    if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &line) == 0) made.frame.line = (uint32_t)line;
    if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &file) == 0 &&
        dwarf_getsrcfiles(unit, &files, NULL) == 0)
        made.frame.file = dwarf_filesrc(files, file, NULL, NULL);
    return made;
}

static void collect_inlined(hf_dwarf_index *index, call *caller, Dwarf_Die *die, Dwarf_Die *unit, int nesting) {
    Dwarf_Die child;
    if (nesting > MAX_NESTING || !succeeded(index, dwarf_child(die, &child))) return;
    do {
        const int tag = dwarf_tag(&child);
        if (tag == DW_TAG_lexical_block) collect_inlined(index, caller, &child, unit, nesting + 1);
        if (tag != DW_TAG_inlined_subroutine) continue;
        add_ranges(index, caller->ranges, &child, caller->inlined->len);
        const call found = inlined_call(&child, unit);
        g_array_append_val(caller->inlined, found);
    } while (succeeded(index, dwarf_siblingof(&child, &child)));
}

/* The call that is inlined directly into `caller` at the address, or NULL. */
static call *find_inlined(hf_dwarf_index *index, call *caller, Dwarf_Die *unit, uint64_t address) {
    if (!caller->inlined) {
        caller->inlined = g_array_new(FALSE, FALSE, sizeof(call));
        g_array_set_clear_func(caller->inlined, clear_call);
        caller->ranges = hf_range_index_new();
        collect_inlined(index, caller, &caller->frame.function, unit, 0);
        hf_range_index_seal(caller->ranges);
    }
    const hf_range *range = hf_range_index_find(caller->ranges, address);
    return range ? &g_array_index(caller->inlined, call, range->item) : NULL;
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
        const Dwarf_Die function = g_array_index(contents->scopes, scope, in_function->item).die;
        if (index->latest.frame.origin != function.addr) {
            clear_call(&index->latest);
            index->latest.frame = (hf_dwarf_frame){.function = function, .origin = function.addr};
        }
        frames[0] = index->latest.frame;
        for (call *inner = &index->latest; (inner = find_inlined(index, inner, unit, address));) {
            frames[last].file = inner->frame.file;
            frames[last].line = inner->frame.line;
            last = MIN(last + 1, HF_MAX_INLINE_DEPTH - 1);
            frames[last] = (hf_dwarf_frame){.function = inner->frame.function, .origin = inner->frame.origin};
        }
    }
    place_at_address(&frames[last], unit, address);
    return in_function ? last + 1 : 0;
}

static void add_inlined_ranges(hf_dwarf_index *index, GArray *ranges, Dwarf_Die *die, int nesting) {
    Dwarf_Die child;
    if (nesting > MAX_NESTING || !succeeded(index, dwarf_child(die, &child))) return;
    do {
        const int tag = dwarf_tag(&child);
        if (tag == DW_TAG_inlined_subroutine) add_ranges(index, ranges, &child, 0);
        if (tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block)
            add_inlined_ranges(index, ranges, &child, nesting + 1);
    } while (succeeded(index, dwarf_siblingof(&child, &child)));
}

static void add_line_starts(hf_dwarf_index *index, Dwarf_Die *unit, GArray *addresses) {
    Dwarf_Lines *lines;
    size_t count;
    if (!dwarf_hasattr(unit, DW_AT_stmt_list) || !succeeded(index, dwarf_getsrclines(unit, &lines, &count))) return;
    for (size_t i = 0; i < count; i++) {
        Dwarf_Addr address;
        if (dwarf_lineaddr(dwarf_onesrcline(lines, i), &address) == 0) g_array_append_val(addresses, address);
    }
}

void hf_dwarf_index_add_unit_changes(hf_dwarf_index *index, size_t number, GArray *addresses) {
    Dwarf_Die *unit = &g_array_index(index->units, Dwarf_Die, number);
    Dwarf_Die entries = entries_of(unit);
    const unit_contents *contents = contents_of(index, &entries);
    g_autoptr(GArray) inlined = hf_range_index_new(), all = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    g_autofree bool *seen = g_new0(bool, contents->scopes->len + 1);
    for (guint i = 0; i < contents->functions->len; i++) {
        const uint32_t item = g_array_index(contents->functions, hf_range, i).item;
        if (!seen[item]) add_inlined_ranges(index, inlined, &g_array_index(contents->scopes, scope, item).die, 0);
        seen[item] = true;
    }
    hf_range_index_add_bounds(contents->functions, all);
    hf_range_index_add_bounds(inlined, all);
    add_line_starts(index, unit, all);
    /* A unit also describes its copies of functions that the linker took from another. */
    for (guint i = 0; i < all->len; i++) {
        const uint64_t address = g_array_index(all, uint64_t, i);
        const hf_range *owner = hf_range_index_find(index->unit_ranges, address);
        if (owner && owner->item == number) g_array_append_val(addresses, address);
    }
}

void hf_dwarf_index_add_unit_bounds(const hf_dwarf_index *index, GArray *addresses) {
    hf_range_index_add_bounds(index->unit_ranges, addresses);
}
