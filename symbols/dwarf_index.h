/* Private to the symbols module: where things are in a file's DWARF.
 *
 * libdw's own searches need .debug_aranges, which clang leaves out, and miss functions inside namespaces and those
 * that LTO moved between units. So this indexes the units' ranges once, and each unit's entries on first use. */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>

#include "symbols/symbols.h"

typedef struct hf_dwarf_index hf_dwarf_index;

/* NULL if the file has no DWARF that can be read. `elf` must outlive the index. */
hf_dwarf_index *hf_dwarf_index_new(Elf *elf);
void hf_dwarf_index_free(hf_dwarf_index *index); /* Takes NULL. */

/* A function that is active at an address, and the place in it. `file` may be NULL. */
typedef struct {
    Dwarf_Die function;
    const char *file;
    uint32_t line;
} hf_dwarf_frame;

/* The real function first, then those inlined into it; returns how many. When there are too many, those just before
 * the innermost are left out. With none, frames[0] still gets the file and line, which may be known. */
size_t hf_dwarf_index_frames(hf_dwarf_index *index, uint64_t address, hf_dwarf_frame frames[HF_MAX_INLINE_DEPTH]);

/* The namespace, type or function in which a function or type is declared. False at the top of its unit. */
bool hf_dwarf_index_parent(hf_dwarf_index *index, Dwarf_Die *die, Dwarf_Die *parent);
