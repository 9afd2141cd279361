/* Private to the symbols module: where things are in a file's DWARF.
 *
 * libdw's own searches need .debug_aranges, which clang leaves out, and miss functions inside namespaces and those
 * that LTO moved between units. So this indexes the units' ranges once, and each unit's entries on first use. */
#pragma once

#include <elfutils/libdw.h>
#include <glib.h>
#include <stdbool.h>

#include "symbols/symbols.h"

typedef struct hf_dwarf_index hf_dwarf_index;

/* NULL if the file has no DWARF that can be read. `supplement` is NULL, or the file to which dwz moved shared entries.
 * Both must outlive the index. */
hf_dwarf_index *hf_dwarf_index_new(Elf *elf, Elf *supplement);
void hf_dwarf_index_free(hf_dwarf_index *index); /* Takes NULL. */

/* A function that is active at an address, and the place in it. `file` may be NULL. */
typedef struct {
    Dwarf_Die function;
    const void *origin; /* The same for the inlined calls of one function within a unit. */
    const char *file;
    uint32_t line;
} hf_dwarf_frame;

/* The real function first, then those inlined into it; returns how many. When there are too many, those just before
 * the innermost are left out. With none, frames[0] still gets the file and line, which may be known. */
size_t hf_dwarf_index_frames(hf_dwarf_index *index, uint64_t address, hf_dwarf_frame frames[HF_MAX_INLINE_DEPTH]);

/* The namespace, type or function in which a function or type is declared. False at the top of its unit. */
bool hf_dwarf_index_parent(hf_dwarf_index *index, Dwarf_Die *die, Dwarf_Die *parent);

/* Whether something that was read so far could not be parsed. */
bool hf_dwarf_index_is_damaged(const hf_dwarf_index *index);
size_t hf_dwarf_index_unit_count(const hf_dwarf_index *index);
/* Each appends uint64_t addresses at which the frames may change: within one unit, or because a unit starts or ends. */
void hf_dwarf_index_add_unit_changes(hf_dwarf_index *index, size_t unit, GArray *addresses);
void hf_dwarf_index_add_unit_bounds(const hf_dwarf_index *index, GArray *addresses);
