/* Other people's text, made safe to show. */
#pragma once

#include <glib.h>

/* Valid UTF-8 on one line: control characters, and the invisible ones that reorder or hide text, are spelled out as
 * \x1b or \u202e. Release the result with g_free. */
char *hf_text_printable(const char *text);

/* Appends HTML or XML. The format is markup on one line, with no `&#x` references. What its arguments give is escaped
 * and made printable, and stays text even in an attribute. */
void hf_markup(GString *out, const char *format, ...) __attribute__((format(printf, 2, 3)));
