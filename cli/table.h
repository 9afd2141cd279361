/* Aligned columns for a terminal. Cells are made harmless to print, and wide characters keep their columns. */
#pragma once

#include <glib.h>

typedef struct hf_text_table hf_text_table;

/* `headings` ends with NULL. One that starts with '>' aligns its column to the right. */
hf_text_table *hf_text_table_new(const char *const *headings);
#define hf_text_table_of(...) hf_text_table_new((const char *const[]){__VA_ARGS__, NULL})
void hf_text_table_free(hf_text_table *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(hf_text_table, hf_text_table_free)

/* Fills the next cell, row by row. */
void hf_text_table_add(hf_text_table *table, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Adds a whole row that is empty but for its last cell. */
void hf_text_table_add_last(hf_text_table *table, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Writes it to stdout, without the columns whose cells are all empty. On a terminal, the last column gives up the
 * middle of a cell that would not fit. */
void hf_text_table_print(const hf_text_table *table);

/* Writes one line to stdout, made harmless. */
void hf_print_line(const char *format, ...) __attribute__((format(printf, 1, 2)));
