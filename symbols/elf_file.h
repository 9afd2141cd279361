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
void hf_elf_file_close(hf_elf_file *file);

hf_build_id hf_elf_build_id(Elf *elf);
bool hf_elf_has_dwarf(Elf *elf);
/* The lowest address of any code. Linkers leave the debug information of discarded functions pointing below it. */
uint64_t hf_elf_code_start(Elf *elf);
