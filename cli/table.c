#include "cli/table.h"

#include <stdbool.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "present/text.h"

enum { GAP = 2, MIN_LAST_WIDTH = 30, MAX_PADDED_WIDTH = 80 };

struct hf_text_table {
    GPtrArray *cells; /* The headings first. */
    guint column_count;
    bool *aligns_right;
};

hf_text_table *hf_text_table_new(const char *const *headings) {
    hf_text_table *table = g_new0(hf_text_table, 1);
    table->cells = g_ptr_array_new_with_free_func(g_free);
    table->column_count = g_strv_length((char **)headings);
    table->aligns_right = g_new(bool, table->column_count);
    for (guint i = 0; i < table->column_count; i++) {
        table->aligns_right[i] = headings[i][0] == '>';
        hf_text_table_add(table, "%s", headings[i] + table->aligns_right[i]);
    }
    return table;
}

void hf_text_table_free(hf_text_table *table) {
    g_ptr_array_unref(table->cells);
    g_free(table->aligns_right);
    g_free(table);
}

__attribute__((format(printf, 1, 0))) static char *format_printable(const char *format, va_list arguments) {
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    return g_strchomp(hf_text_printable(text));
}

void hf_text_table_add(hf_text_table *table, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(table->cells, format_printable(format, arguments));
    va_end(arguments);
}

void hf_text_table_add_last(hf_text_table *table, const char *format, ...) {
    for (guint i = 1; i < table->column_count; i++) g_ptr_array_add(table->cells, g_strdup(""));
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(table->cells, format_printable(format, arguments));
    va_end(arguments);
}

void hf_print_line(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = format_printable(format, arguments);
    va_end(arguments);
    puts(line);
}

static int character_width(const char *at) {
    const gunichar character = g_utf8_get_char(at);
    return g_unichar_iszerowidth(character) ? 0 : 1 + g_unichar_iswide(character);
}

static int text_width(const char *text) {
    int width = 0;
    for (; *text; text = g_utf8_next_char(text)) width += character_width(text);
    return width;
}

/* Zero for a column with nothing under its heading. One very long cell does not widen all the others. */
static int column_width(const hf_text_table *table, guint column) {
    int width = 0;
    for (guint i = table->column_count + column; i < table->cells->len; i += table->column_count) {
        const int cell_width = text_width(table->cells->pdata[i]);
        width = MAX(width, MIN(cell_width, MAX_PADDED_WIDTH));
    }
    return width ? MAX(width, text_width(table->cells->pdata[column])) : 0;
}

/* Both ends of a long C++ name say more than its middle. */
static void append_shortened(GString *line, const char *text, int max_width) {
    int left = text_width(text), room = max_width - 1;
    if (left > max_width) {
        for (; room > max_width / 2; text = g_utf8_next_char(text)) {
            g_string_append_unichar(line, g_utf8_get_char(text));
            room -= character_width(text);
            left -= character_width(text);
        }
        g_string_append(line, "…");
        for (; left > room; text = g_utf8_next_char(text)) left -= character_width(text);
    }
    g_string_append(line, text);
}

static void print_row(const hf_text_table *table, char *const *cells, const int *widths, int line_width) {
    g_autoptr(GString) line = g_string_new(NULL);
    for (guint i = 0; i < table->column_count; i++) {
        if (!widths[i]) continue;
        const int padding = MAX(widths[i] - text_width(cells[i]), 0);
        const int before = table->aligns_right[i] ? padding : 0;
        g_string_append_printf(line, "%*s", before, "");
        const int room = i + 1 == table->column_count ? line_width - text_width(line->str) : G_MAXINT;
        append_shortened(line, cells[i], MAX(room, MIN_LAST_WIDTH));
        g_string_append_printf(line, "%*s", padding - before + GAP, "");
    }
    puts(g_strchomp(line->str));
}

void hf_text_table_print(const hf_text_table *table) {
    struct winsize window;
    const int line_width = ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col ? window.ws_col : G_MAXINT;
    int *widths = g_new(int, table->column_count);
    for (guint i = 0; i < table->column_count; i++) widths[i] = column_width(table, i);
    for (guint i = 0; i + table->column_count <= table->cells->len; i += table->column_count)
        print_row(table, (char *const *)table->cells->pdata + i, widths, line_width);
    g_free(widths);
}
