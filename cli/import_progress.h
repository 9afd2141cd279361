/* A line on stderr that shows how far an import has come, if stderr is a terminal. */
#pragma once

#include "formats/input.h"

typedef struct {
    const char *name;
    uint64_t size_bytes; /* Zero for a pipe. */
    int64_t next_ns;
    int width; /* Of the line that is showing. */
} hf_progress_line;

void hf_progress_line_init(hf_progress_line *line, const char *name, FILE *file);
/* For an hf_input_watcher. It never fails. */
hf_status hf_progress_line_read(void *line, uint64_t read_bytes, hf_error *error);
void hf_progress_line_sent(hf_progress_line *line, uint64_t parts);
/* Before anything else is printed. */
void hf_progress_line_clear(hf_progress_line *line);
