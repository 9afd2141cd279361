#include "formats/source_line.h"

#include <glib.h>

hf_frame hf_frame_parse(char *text) {
    hf_frame frame = {text, "", 0};
    char *open = g_str_has_suffix(text, ")") ? strrchr(text, '(') : NULL;
    if (!open || open < text + 2 || open[-1] != ' ') return frame;
    char *close = open + strlen(open) - 1, *colon = strrchr(open, ':');
    const char *digits = colon ? colon + 1 + (colon[1] == '-') : close;
    const bool has_line = digits < close && digits + strspn(digits, "0123456789") == close;
    /* Anything else is part of the name, as in "operator new (unsigned long)". */
    if (!has_line && (!strpbrk(open, "./") || strstr(open, "...") || strchr(open, ','))) return frame;
    if (has_line) frame.line = (uint32_t)CLAMP(g_ascii_strtoll(colon + 1, NULL, 10), 0, UINT32_MAX);
    *(has_line ? colon : close) = open[-1] = '\0';
    frame.file = open + 1;
    return frame;
}
