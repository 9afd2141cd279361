/* Private to the symbols module: opening ELF files, and finding the debug files that belong to them. */
#pragma once

#include <libelf.h>

#include "symbols/symbols.h"

typedef struct {
    Elf *elf; /* NULL when there is no file. */
    int fd;
    hf_build_id build_id;
} hf_elf_file;

/* Works on a duplicate of `fd`. */
bool hf_elf_file_open(hf_elf_file *out, int fd);
bool hf_elf_file_open_debug(hf_elf_file *out, const hf_elf_file *program, const hf_symbols_source *source);
/* The file to which dwz moved some of `debug`'s entries: by its build id, or with a `source->path`, by its name. */
bool hf_elf_file_open_supplement(hf_elf_file *out, const hf_elf_file *debug, const hf_symbols_source *source);
/* Without symbolic links; NULL if it is gone. Free with g_free. */
char *hf_elf_file_path(const hf_elf_file *file);
void hf_elf_file_close(hf_elf_file *file);

hf_build_id hf_elf_build_id(Elf *elf);
/* NULL unless the file holds the contents of a section of that name. */
Elf_Scn *hf_elf_section(Elf *elf, const char *name);
bool hf_elf_has_dwarf(Elf *elf);
/* The name of the supplement that the file's DWARF needs, or NULL. `out_id` is empty then, and for a damaged link. */
const char *hf_elf_supplement(hf_build_id *out_id, Elf *elf);
/* The lowest address of any code. Linkers leave the debug information of discarded functions pointing below it. */
uint64_t hf_elf_code_start(Elf *elf);
