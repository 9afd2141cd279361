#include "symbols/name_table.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "symbols/name_table_format.h"

enum { RECENT_BITS = 16 };

typedef struct {
    GArray *rows, *frames;
    GString *texts;
    GHashTable *text_offsets; /* By the text's address; the offset plus one. */
    /* Frames by their hash. Equal ones are met close together, so the few that this forgets cost little room. */
    uint32_t *recent;
} builder;

static uint32_t add_text(builder *b, const char *text) {
    size_t known = GPOINTER_TO_SIZE(g_hash_table_lookup(b->text_offsets, text));
    if (!known) {
        known = b->texts->len + 1;
        g_hash_table_insert(b->text_offsets, (void *)text, GSIZE_TO_POINTER(known));
        g_string_append_len(b->texts, text, (gssize)strlen(text) + 1);
    }
    return (uint32_t)(known - 1);
}

static uint32_t add_frame(builder *b, const hf_source_frame *source, uint32_t caller) {
    const hf_name_table_frame frame = {add_text(b, source->function), add_text(b, source->file), source->line, caller};
    const uint64_t odd = UINT64_C(0x9e3779b97f4a7c15);
    const uint64_t hash = (((frame.function * odd + frame.file) * odd + frame.line) * odd + caller) * odd;
    uint32_t *slot = &b->recent[hash >> (64 - RECENT_BITS)];
    if (!*slot || memcmp(&g_array_index(b->frames, hf_name_table_frame, *slot - 1), &frame, sizeof frame) != 0)
        *slot = g_array_append_val(b->frames, frame)->len;
    return *slot;
}

static void add_row(void *context, uint64_t address, const hf_source_frame *frames, size_t count) {
    builder *b = context;
    hf_name_table_row row = {.address = address};
    while (count--) row.frame = add_frame(b, &frames[count], row.frame);
    g_array_append_val(b->rows, row);
}

static int by_address(const void *left, const void *right) {
    const uint64_t a = ((const hf_name_table_row *)left)->address, b = ((const hf_name_table_row *)right)->address;
    return (a > b) - (a < b);
}

static void sort_and_join(GArray *array) {
    g_array_sort(array, by_address);
    hf_name_table_row *rows = (hf_name_table_row *)array->data;
    guint count = 0;
    for (guint i = 0; i < array->len; i++)
        if (rows[i].frame != (count ? rows[count - 1].frame : 0)) rows[count++] = rows[i];
    g_array_set_size(array, count);
}

static bool put(FILE *file, const void *data, size_t size_bytes) {
    return !size_bytes || fwrite(data, size_bytes, 1, file) == 1;
}

static hf_status save(int fd, const builder *b, const hf_elf_summary *summary, hf_error *error) {
    if (b->texts->len > UINT32_MAX) return hf_fail(error, HF_ERR_LIMIT, "it has more than 4 GiB of names");
    const hf_name_table_header header = {HF_NAME_TABLE_MAGIC, summary->detail, b->rows->len,
                                         b->frames->len,      b->texts->len,   summary->layout};
    FILE *file = fdopen(dup(fd), "w");
    const bool saved = file && put(file, &header, sizeof header) &&
                       put(file, b->rows->data, b->rows->len * sizeof(hf_name_table_row)) &&
                       put(file, b->frames->data, b->frames->len * sizeof(hf_name_table_frame)) &&
                       put(file, b->texts->str, b->texts->len) && fflush(file) == 0 && fsync(fd) == 0;
    const hf_status status =
        saved ? HF_OK : hf_fail(error, HF_ERR_FULL, "cannot save its names: %s", g_strerror(errno));
    if (file) fclose(file);
    return status;
}

hf_status hf_name_table_write(int fd, const hf_symbols_source *source, const hf_elf_summary *summary, hf_error *error) {
    hf_symbols *symbols;
    const hf_status status = hf_symbols_open(&symbols, source, error);
    if (status) return status;
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(hf_name_table_row));
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(hf_name_table_frame));
    g_autoptr(GString) texts = g_string_new_len("", 1);
    g_autoptr(GHashTable) text_offsets = g_hash_table_new(NULL, NULL);
    g_autofree uint32_t *recent = g_new0(uint32_t, 1 << RECENT_BITS);
    builder b = {rows, frames, texts, text_offsets, recent};
    const bool is_sound = hf_symbols_each(symbols, add_row, &b);
    hf_symbols_free(symbols);
    if (!is_sound)
        return hf_fail(error, HF_ERR_MALFORMED,
                       "its debug information is damaged; after `strip --strip-debug` it may still name functions");
    sort_and_join(rows);
    return save(fd, &b, summary, error);
}
