#include "formats/openj9.h"

static const char START[] = "<exclusive-start", END[] = "<exclusive-end";

void hf_openj9_init(hf_openj9 *log, hf_complaints *complaints, void (*visit)(void *, const hf_gc_record *),
                    void *context) {
    *log = (hf_openj9){complaints, visit, context, g_string_new(NULL), .tag_at = SIZE_MAX, .line = 1};
}

void hf_openj9_fini(hf_openj9 *log) { g_string_free(log->text, true); }

static void leave_stop(hf_openj9 *log) {
    g_string_truncate(log->text, 0);
    log->tag_at = SIZE_MAX;
    log->is_in_stop = false;
}

static void end_stop(hf_openj9 *log) {
    hf_openj9_stop stop;
    uint64_t line;
    hf_error why;
    if (hf_openj9_parse_stop(&stop, &line, log->text->str, log->text->len, &why))
        hf_complain(log->complaints, log->stop_line + line, why.message);
    else
        for (size_t i = 0; i < stop.count; i++) log->visit(log->context, &stop.records[i]);
}

static bool tag_is(const hf_openj9 *log, const char *name, size_t length) {
    return g_ascii_strncasecmp(log->text->str + log->tag_at, name, length) == 0;
}

static void end_tag(hf_openj9 *log) {
    if (tag_is(log, END, sizeof END - 1)) {
        if (log->is_in_stop) end_stop(log);
        leave_stop(log);
    }
    log->tag_at = SIZE_MAX;
}

/* A JVM that was killed in a stop may be followed by another in the same file. */
static void begin_stop(hf_openj9 *log) {
    if (log->is_in_stop) hf_complain(log->complaints, log->stop_line, "a stop has no <exclusive-end>");
    g_string_erase(log->text, 0, (gssize)log->tag_at);
    log->tag_at = 0;
    log->is_in_stop = true;
    log->stop_line = log->line;
}

/* Only tags are kept, with the line breaks between them, so that other output and prefixes of lines do no harm. */
static void take_byte(hf_openj9 *log, char byte) {
    GString *text = log->text;
    log->line += byte == '\n';
    if (byte == '<') {
        if (!log->is_in_stop) g_string_truncate(text, 0);
        log->tag_at = text->len;
        log->is_in_quotes = false;
    }
    if (log->tag_at == SIZE_MAX && !(byte == '\n' && log->is_in_stop)) return;
    g_string_append_c(text, (unsigned char)byte < ' ' && byte != '\n' ? ' ' : byte);
    if (log->tag_at != SIZE_MAX && text->len - log->tag_at == sizeof START - 1) {
        if (tag_is(log, START, sizeof START - 1))
            begin_stop(log);
        else if (!log->is_in_stop)
            leave_stop(log);
    }
    log->is_in_quotes ^= byte == '"';
    if (byte == '>' && log->tag_at != SIZE_MAX && !log->is_in_quotes) end_tag(log);
    if (text->len <= HF_MAX_STOP_BYTES) return;
    hf_complain(log->complaints, log->stop_line, "a stop is over 1 MiB long");
    leave_stop(log);
}

/* A log that was truncated under its writer starts with a hole of NULs. */
void hf_openj9_feed(hf_openj9 *log, const char *data, size_t size_bytes) {
    for (size_t i = 0; i < size_bytes; i++)
        if (data[i]) take_byte(log, data[i]);
}
