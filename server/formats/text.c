#include "formats/text.h"

#include <inttypes.h>

static const char BYTE_ORDER_MARK[] = "\xef\xbb\xbf";

void hf_text_init(hf_text *text, hf_input *input) { *text = (hf_text){.input = input, .buffer = g_string_new(NULL)}; }

void hf_text_fini(hf_text *text) { g_string_free(text->buffer, true); }

void hf_text_explain(const hf_text *text, hf_error *error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *why = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    hf_error_set(error, "line %" PRIu64 ": %s%s", text->number, why,
                 text->lacks_ending ? "; the file ends there, and may be cut short" : "");
}

static hf_status read_line(hf_text *text, hf_error *error) {
    hf_input *input = text->input;
    g_string_truncate(text->buffer, 0);
    text->number++;
    while (input->size_bytes) {
        if (text->at == input->size_bytes) {
            text->at = 0;
            const hf_status status = hf_input_advance(input, error);
            if (status) return status;
            continue;
        }
        const char *start = input->data + text->at;
        const bool ends_crlf = text->is_after_cr && *start == '\n';
        text->is_after_cr = false;
        const size_t length = strcspn(start, "\r\n");
        if (text->buffer->len + length > HF_MAX_TEXT_LINE_BYTES)
            return hf_fail(error, HF_ERR_LIMIT, "line %" PRIu64 " is over %d MiB long", text->number,
                           HF_MAX_TEXT_LINE_BYTES >> 20);
        g_string_append_len(text->buffer, start, (gssize)length);
        text->at += length;
        if (text->at == input->size_bytes) continue;
        if (!start[length]) return hf_text_fail(text, error, "it holds a NUL byte, which is not text");
        text->at++;
        text->is_after_cr = start[length] == '\r';
        if (!ends_crlf) return HF_OK;
    }
    text->lacks_ending = text->buffer->len;
    text->number -= !text->buffer->len;
    return HF_OK;
}

static const char *skip_mark(const char *line) {
    return line + (strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0 ? strlen(BYTE_ORDER_MARK) : 0);
}

hf_status hf_text_next(hf_text *text, hf_error *error) {
    for (text->line = NULL; text->input->size_bytes;) {
        const hf_status status = read_line(text, error);
        if (status) return status;
        char *line = (char *)skip_mark(text->buffer->str), *end = text->buffer->str + text->buffer->len;
        while (end > line && g_ascii_isspace(end[-1])) *--end = '\0';
        if (!*line) continue;
        text->line = line;
        break;
    }
    return HF_OK;
}

const char *hf_input_find_line(const hf_input *input, const char *prefix) {
    for (const char *line = input->data; *line; line += strcspn(line, "\r\n")) {
        line = skip_mark(line + strspn(line, "\r\n"));
        line += strspn(line, " \t");
        if (g_ascii_strncasecmp(line, prefix, strlen(prefix)) == 0) return line;
    }
    return NULL;
}
