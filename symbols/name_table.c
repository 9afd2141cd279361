#include "symbols/name_table.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "symbols/name_table_format.h"

struct hf_name_table {
    GMappedFile *file;
    hf_name_table_header header;
    const hf_name_table_row *rows;
    const hf_name_table_frame *frames;
    const char *texts;
};

static bool find_parts(hf_name_table *table) {
    const char *bytes = g_mapped_file_get_contents(table->file);
    const size_t size_bytes = g_mapped_file_get_length(table->file);
    hf_name_table_header *header = &table->header;
    if (size_bytes <= sizeof *header) return false;
    memcpy(header, bytes, sizeof *header);
    if (header->magic != HF_NAME_TABLE_MAGIC || header->detail > HF_DETAIL_LINES ||
        (header->row_count | header->frame_count | header->text_bytes) > UINT32_MAX)
        return false;
    const size_t frames_at = sizeof *header + header->row_count * sizeof *table->rows;
    const size_t texts_at = frames_at + header->frame_count * sizeof *table->frames;
    if (texts_at + header->text_bytes != size_bytes || bytes[size_bytes - 1]) return false;
    table->rows = (const void *)(bytes + sizeof *header);
    table->frames = (const void *)(bytes + frames_at);
    table->texts = bytes + texts_at;
    return true;
}

hf_name_table *hf_name_table_open(const char *path) {
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) return NULL;
    g_autoptr(hf_name_table) table = g_new0(hf_name_table, 1);
    table->file = g_mapped_file_new_from_fd(fd, FALSE, NULL);
    close(fd);
    return table->file && find_parts(table) ? g_steal_pointer(&table) : NULL;
}

void hf_name_table_free(hf_name_table *table) {
    if (table && table->file) g_mapped_file_unref(table->file);
    g_free(table);
}

hf_detail hf_name_table_detail(const hf_name_table *table) { return (hf_detail)table->header.detail; }

bool hf_name_table_is_better(const hf_name_table *table, const hf_name_table *other) {
    const hf_name_table_header *a = &table->header, *b = &other->header;
    return a->detail != b->detail ? a->detail > b->detail : a->frame_count > b->frame_count;
}

hf_status hf_name_table_learn_layout(const char *path, const hf_name_table *other, hf_error *error) {
    const hf_code_layout *layout = &other->header.layout;
    g_autoptr(hf_name_table) table = hf_name_table_open(path);
    if (!table || !table->header.layout.is_inferred || layout->is_inferred) return HF_OK;
    const int fd = open(path, O_WRONLY | O_DSYNC | O_CLOEXEC);
    const bool written =
        fd >= 0 && pwrite(fd, layout, sizeof *layout, offsetof(hf_name_table_header, layout)) == sizeof *layout;
    const hf_status status =
        written ? HF_OK : hf_fail(error, HF_ERR_IO, "cannot write %s: %s", path, g_strerror(errno));
    if (fd >= 0) close(fd);
    return status;
}

uint64_t hf_name_table_address_of(const hf_name_table *table, uint64_t file_offset) {
    const hf_code_layout *layout = &table->header.layout;
    for (size_t i = 0; i < HF_MAX_CODE_SEGMENTS; i++) {
        const uint64_t within = file_offset - layout->segments[i].offset;
        if (within < layout->segments[i].size_bytes) return layout->segments[i].address + within;
    }
    return 0;
}

/* NULL if it is damaged. */
static const char *text_at(const hf_name_table *table, uint32_t offset) {
    if (offset >= table->header.text_bytes) return NULL;
    const char *text = table->texts + offset;
    const size_t length = strnlen(text, HF_MAX_SYMBOL_BYTES + 1);
    return length <= HF_MAX_SYMBOL_BYTES && g_utf8_validate_len(text, length, NULL) ? text : NULL;
}

size_t hf_name_table_lookup(const hf_name_table *table, uint64_t address, hf_source_frame frames[HF_MAX_INLINE_DEPTH]) {
    size_t after = 0, count = 0;
    for (size_t high = table->header.row_count; after < high;) {
        const size_t middle = after + (high - after) / 2;
        if (table->rows[middle].address <= address)
            after = middle + 1;
        else
            high = middle;
    }
    for (uint32_t number = after ? table->rows[after - 1].frame : 0; number; count++) {
        if (number > table->header.frame_count || count == HF_MAX_INLINE_DEPTH) return 0;
        const hf_name_table_frame *frame = &table->frames[number - 1];
        frames[count] = (hf_source_frame){text_at(table, frame->function), text_at(table, frame->file), frame->line};
        if (!frames[count].function || !frames[count].file) return 0;
        number = frame->caller;
    }
    return count;
}
