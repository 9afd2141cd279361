/* The names of all the code of one build, in a file that needs no parsing: a look-up is a binary search of a mapping.
 * Reading one is safe whatever it holds, and any number of threads may share it. */
#pragma once

#include "symbols/inspect.h"

typedef struct hf_name_table hf_name_table;

/* Reads all of the source's debug information, so it belongs in a confined process. `fd` is an empty file.
 * HF_ERR_MALFORMED: the source is damaged. HF_ERR_LIMIT: it has over 4 GiB of names. HF_ERR_FULL: `fd` takes no more.
 */
hf_status hf_name_table_write(int fd, const hf_symbols_source *source, const hf_elf_summary *summary, hf_error *error);

/* NULL if there is no such file, or it is not a whole table. */
hf_name_table *hf_name_table_open(const char *path);
void hf_name_table_free(hf_name_table *table); /* Takes NULL. */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(hf_name_table, hf_name_table_free)

hf_detail hf_name_table_detail(const hf_name_table *table);
/* Of two tables of one build, whether the first knows more. */
bool hf_name_table_is_better(const hf_name_table *table, const hf_name_table *other);
/* Gives the table at `path` the layout of `other`, if only that one comes from the file that is run. */
hf_status hf_name_table_learn_layout(const char *path, const hf_name_table *other, hf_error *error);

/* Zero if no code lies at that offset of the executable or library. */
uint64_t hf_name_table_address_of(const hf_name_table *table, uint64_t file_offset);
/* The frames of the byte at `address`, ordered as by hf_symbols_lookup. Their texts last as long as the table. */
size_t hf_name_table_lookup(const hf_name_table *table, uint64_t address, hf_source_frame frames[HF_MAX_INLINE_DEPTH]);
