#include "formats/lines.h"

void hf_lines_init(hf_lines *lines, hf_line_fn visit, void *context) {
    *lines = (hf_lines){visit, context, .partial = g_string_new(NULL)};
}

void hf_lines_fini(hf_lines *lines) { g_string_free(lines->partial, true); }

static void end_line(hf_lines *lines) {
    lines->visit(lines->context, lines->partial->str, ++lines->count);
    g_string_truncate(lines->partial, 0);
}

void hf_lines_feed(hf_lines *lines, const char *data, size_t size_bytes) {
    for (const char *at = data; at < data + size_bytes; at++) {
        if (!*at) continue;
        if (*at != '\r' && *at != '\n') {
            if (lines->partial->len == HF_MAX_LINE_BYTES) g_string_erase(lines->partial, 0, HF_MAX_LINE_BYTES / 2);
            g_string_append_c(lines->partial, *at);
        } else if (*at == '\r' || !lines->is_after_cr) {
            end_line(lines);
        }
        lines->is_after_cr = *at == '\r';
    }
}

void hf_lines_finish(hf_lines *lines) {
    if (lines->partial->len) end_line(lines);
}
