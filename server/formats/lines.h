/* Splits text that comes in pieces into lines, which may end with LF, CRLF or CR. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* A line over this length loses its beginning, and keeps at least half as much. */
enum { HF_MAX_LINE_BYTES = 64 << 10 };

/* `line` has no ending and lasts only for the call. Lines count from 1. */
typedef void (*hf_line_fn)(void *context, const char *line, uint64_t number);

typedef struct {
    hf_line_fn visit;
    void *context;

    /* Private. */
    GString *partial;
    uint64_t count;
    bool is_after_cr;
} hf_lines;

void hf_lines_init(hf_lines *lines, hf_line_fn visit, void *context);
void hf_lines_fini(hf_lines *lines);
/* Visits the lines that this piece completes. NULs are dropped: a log that was truncated under its writer starts with
 * a hole of them. */
void hf_lines_feed(hf_lines *lines, const char *data, size_t size_bytes);
/* Visits the last line, if it has no ending. */
void hf_lines_finish(hf_lines *lines);
