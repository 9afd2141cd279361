#include "cli/import_progress.h"

#include <glib.h>
#include <inttypes.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/units.h"

/* A file under this size is done before a line could be read. */
enum { REDRAW_MS = 100, LEAST_SHOWN_BYTES = 1 << 20 };

void hf_progress_line_init(hf_progress_line *line, const char *name, FILE *file) {
    struct stat about;
    const bool has_size = !fstat(fileno(file), &about) && S_ISREG(about.st_mode);
    *line = (hf_progress_line){strrchr(name, '/') ? strrchr(name, '/') + 1 : name, has_size ? about.st_size : 0,
                               .next_ns = isatty(STDERR_FILENO) ? 0 : INT64_MAX};
}

static void draw(hf_progress_line *line, const char *state) {
    if (hf_clock_mono_ns() < line->next_ns) return;
    line->next_ns = hf_clock_mono_ns() + REDRAW_MS * HF_NS_PER_MS;
    g_autofree char *name = g_strescape(line->name, NULL), *text = g_strdup_printf("%.32s: %s", name, state);
    line->width = MAX(line->width, (int)strlen(text));
    fprintf(stderr, "%-*s\r", line->width, text);
}

hf_status hf_progress_line_read(void *line, uint64_t read_bytes, hf_error *error) {
    (void)error;
    hf_progress_line *self = line;
    if (read_bytes < LEAST_SHOWN_BYTES) return HF_OK;
    char state[64];
    if (self->size_bytes >= read_bytes)
        g_snprintf(state, sizeof state, "read %" PRIu64 "%% of %s", 100 * read_bytes / self->size_bytes,
                   hf_format_bytes((double)self->size_bytes).text);
    else
        g_snprintf(state, sizeof state, "read %s", hf_format_bytes((double)read_bytes).text);
    draw(self, state);
    return HF_OK;
}

void hf_progress_line_sent(hf_progress_line *line, uint64_t parts) {
    char state[64];
    g_snprintf(state, sizeof state, "sending part %" PRIu64, parts);
    if (parts > 1) draw(line, state);
}

void hf_progress_line_clear(hf_progress_line *line) {
    if (line->width) fprintf(stderr, "%*s\r", line->width, "");
    line->width = 0;
}
