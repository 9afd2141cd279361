#include "present/text.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static bool is_printable(gunichar character) {
    if (character < 0x80) return g_ascii_isprint(character);
    const GUnicodeType type = g_unichar_type(character);
    const bool is_noncharacter = (character & 0xfffe) == 0xfffe;
    return !is_noncharacter && type != G_UNICODE_CONTROL && type != G_UNICODE_FORMAT &&
           type != G_UNICODE_LINE_SEPARATOR && type != G_UNICODE_PARAGRAPH_SEPARATOR;
}

char *hf_text_printable(const char *text) {
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    GString *out = g_string_new(NULL);
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        const gunichar character = g_utf8_get_char(at);
        if (is_printable(character))
            g_string_append_unichar(out, character);
        else
            g_string_append_printf(out,
                                   character < 0x100     ? "\\x%02x"
                                   : character < 0x10000 ? "\\u%04x"
                                                         : "\\U%08x",
                                   character);
    }
    return g_string_free(out, FALSE);
}

/* GLib escapes a control character as a reference, "&#x1b;", which XML does not allow. This makes it \x1b. */
static void append_without_references(GString *out, const char *text) {
    for (const char *reference; (reference = strstr(text, "&#x"));) {
        g_string_append_len(out, text, reference - text);
        char *end;
        g_string_append_printf(out, "\\x%02lx", strtoul(reference + strlen("&#x"), &end, 16));
        text = end + (*end == ';');
    }
    g_string_append(out, text);
}

void hf_markup(GString *out, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *escaped = g_markup_vprintf_escaped(format, arguments);
    va_end(arguments);
    g_autofree char *printable = hf_text_printable(escaped);
    append_without_references(out, printable);
}
