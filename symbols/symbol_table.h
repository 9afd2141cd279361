/* Private to the symbols module: the functions that .symtab and .dynsym list. Names are raw, and point into the files.
 */
#pragma once

#include <glib.h>
#include <libelf.h>
#include <stdint.h>

typedef struct hf_symbol_table hf_symbol_table;

/* `debug` may be NULL. Both must outlive the table. */
hf_symbol_table *hf_symbol_table_new(Elf *program, Elf *debug);
void hf_symbol_table_free(hf_symbol_table *table);

/* The function whose extent holds the address, by the most public of its names. NULL if there is none. */
const char *hf_symbol_table_at(const hf_symbol_table *table, uint64_t address);

/* The most public name of the function called `name`, such as strdup for __strdup; else `name` itself. */
const char *hf_symbol_table_public_name(hf_symbol_table *table, const char *name);

/* Appends each function's start and end to an array of uint64_t. */
void hf_symbol_table_add_bounds(const hf_symbol_table *table, GArray *addresses);
