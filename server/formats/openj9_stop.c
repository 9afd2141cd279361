/*  <exclusive-start intervalms="406.180">...</exclusive-start>
 *  <cycle-start type="scavenge" />
 *  <gc-start type="scavenge"><mem-info free="4" total="10">...</mem-info></gc-start>
 *  <allocation-stats totalBytes="2">...</allocation-stats>
 *  <gc-op type="scavenge"><memory-copied type="tenure" bytes="1" /></gc-op>
 *  <gc-end type="scavenge" durationms="11.785"><mem-info free="6" total="10">...</mem-info></gc-end>
 *  <cycle-end type="scavenge" />
 *  <exclusive-end durationms="12.319" /> */
#include "formats/openj9_stop.h"

#include <expat.h>
#include <glib.h>
#include <math.h>
#include <string.h>

#include "base/clock.h"

enum { MAX_NESTING = 32 };
static const double MAX_PAUSE_MS = 86400e3, MAX_INTERVAL_MS = 3650 * 86400e3;
static const uint64_t MAX_BYTES = UINT64_C(1) << 48;

typedef struct {
    XML_Parser xml;
    hf_openj9_stop *out;
    hf_error *error;
    hf_status status;
    uint64_t line;
    unsigned nesting;

    const char *element; /* In hand, with its attributes. */
    const XML_Char **attributes;
    hf_gc_record next;
    hf_gc_record *sized; /* Whose <mem-info> comes next, or NULL. */
    uint64_t interval_ns, stop_ns;
    bool begins_major, has_percolated;
    int open_scavenges; /* A concurrent one begins in one stop and ends in another. */
} parser;

#define FAIL(p, ...)                                                                                                   \
    ((p)->status ? 0                                                                                                   \
                 : ((p)->status = hf_fail((p)->error, HF_ERR_MALFORMED, __VA_ARGS__),                                  \
                    (p)->line = XML_GetCurrentLineNumber((p)->xml), XML_StopParser((p)->xml, XML_FALSE)))

static bool is(const parser *p, const char *element) { return g_ascii_strcasecmp(p->element, element) == 0; }

/* "" if it is absent. */
static const char *attribute(const parser *p, const char *name) {
    for (const XML_Char **at = p->attributes; *at; at += 2)
        if (g_ascii_strcasecmp(*at, name) == 0) return at[1];
    return "";
}

static bool has_type(const parser *p, const char *type) { return g_ascii_strcasecmp(attribute(p, "type"), type) == 0; }
static bool is_minor(const parser *p) { return has_type(p, "scavenge") || has_type(p, "partial gc"); }

static uint64_t time_ns(parser *p, const char *name, double max_ms) {
    const char *text = attribute(p, name);
    char *end;
    const double ms = g_ascii_strtod(text, &end);
    if (g_ascii_isdigit(*text) && !*end && ms <= max_ms) return (uint64_t)llround(ms * HF_NS_PER_MS);
    FAIL(p, "<%s> has %s=\"%.20s\"; expected milliseconds, of at most %.0f days", p->element, name, text,
         max_ms / 86400e3);
    return 0;
}

static uint64_t bytes(parser *p, const char *name) {
    guint64 value = 0;
    if (!g_ascii_string_to_unsigned(attribute(p, name), 10, 0, MAX_BYTES, &value, NULL))
        FAIL(p, "<%s> has %s=\"%.20s\"; expected bytes, of at most 256 TiB", p->element, name, attribute(p, name));
    return value;
}

static void add_to(uint64_t *figure, uint64_t more) {
    *figure = MIN((*figure == HF_GC_UNKNOWN ? 0 : *figure) + more, MAX_BYTES);
}

static void take_sizes(parser *p) {
    const uint64_t total_bytes = bytes(p, "total"), free_bytes = bytes(p, "free");
    if (free_bytes > total_bytes) FAIL(p, "<mem-info> has more free than in total");
    p->sized->sizes_bytes[p->sized == &p->next ? HF_GC_MAJOR_BEFORE : HF_GC_MAJOR_AFTER] = total_bytes - free_bytes;
    p->sized->capacity_bytes = total_bytes;
    p->sized = NULL;
}

static void end_collection(parser *p) {
    if (p->out->count == HF_MAX_STOP_COLLECTIONS) {
        FAIL(p, "one stop has over %d collections", HF_MAX_STOP_COLLECTIONS);
        return;
    }
    p->next.kind = is_minor(p) ? HF_RECORD_MINOR : HF_RECORD_MAJOR;
    p->next.work_ns = time_ns(p, "durationms", MAX_PAUSE_MS);
    /* A scavenge that tenures nothing has no line for it. */
    if (has_type(p, "scavenge")) add_to(&p->next.promoted_bytes, 0);
    p->sized = &p->out->records[p->out->count++];
    *p->sized = p->next;
    p->next = hf_gc_record_of(HF_RECORD_MINOR, HF_GC_ORDINARY);
}

static void start_element(void *context, const XML_Char *element, const XML_Char **attributes) {
    parser *p = context;
    p->element = element;
    p->attributes = attributes;
    if (++p->nesting > MAX_NESTING) FAIL(p, "elements nest over %d levels deep", MAX_NESTING);
    if (is(p, "exclusive-start") && *attribute(p, "intervalms"))
        p->interval_ns = time_ns(p, "intervalms", MAX_INTERVAL_MS);
    if (is(p, "exclusive-end")) p->stop_ns = time_ns(p, "durationms", MAX_PAUSE_MS);
    if (is(p, "cycle-start")) p->begins_major |= !is_minor(p);
    if (has_type(p, "scavenge")) p->open_scavenges += is(p, "cycle-start") - is(p, "cycle-end");
    if (is(p, "percolate-collect")) p->has_percolated = true;
    if (is(p, "gc-start")) p->sized = &p->next;
    if (is(p, "mem-info") && p->sized) take_sizes(p);
    if (is(p, "allocation-stats")) add_to(&p->next.allocated_bytes, bytes(p, "totalBytes"));
    if (is(p, "memory-copied") && has_type(p, "tenure")) add_to(&p->next.promoted_bytes, bytes(p, "bytes"));
    if (is(p, "gc-end")) end_collection(p);
}

static void end_element(void *context, const XML_Char *element) {
    parser *p = context;
    (void)element;
    if (--p->nesting == 1) p->sized = NULL;
}

/* Each later collection takes its own time, and the first one the rest, so that the total stays true. */
static void share_stop(parser *p) {
    hf_openj9_stop *stop = p->out;
    if (!stop->count)
        stop->records[stop->count++] =
            hf_gc_record_of(p->begins_major ? HF_RECORD_MAJOR_STOP : HF_RECORD_MINOR_STOP, HF_GC_ORDINARY);
    const bool has_overflowed = p->has_percolated || stop->records[0].kind != stop->records[stop->count - 1].kind;
    uint64_t left_ns = p->stop_ns;
    for (size_t i = stop->count; i--;) {
        hf_gc_record *record = &stop->records[i];
        record->stop_ns = i ? MIN(record->work_ns, left_ns) : left_ns;
        left_ns -= record->stop_ns;
        if (has_overflowed) record->overflow = HF_GC_OVERFLOWED;
        if (p->open_scavenges) record->promoted_bytes = HF_GC_UNKNOWN; /* Most is copied between the stops. */
    }
    stop->records[0].interval_ns = p->interval_ns;
}

/* The text follows a root element of our own, so it can declare no entity. As Latin-1, any thread's name is valid. */
hf_status hf_openj9_parse_stop(hf_openj9_stop *out, uint64_t *out_line, const char *text, size_t size_bytes,
                               hf_error *error) {
    static const char OPEN[] = "<stop>", CLOSE[] = "</stop>";
    parser p = {XML_ParserCreate("ISO-8859-1"),
                out,
                error,
                .next = hf_gc_record_of(HF_RECORD_MINOR, HF_GC_ORDINARY),
                .interval_ns = HF_GC_UNKNOWN,
                .stop_ns = HF_GC_UNKNOWN};
    *out_line = out->count = 0;
    if (!p.xml) return hf_fail(error, HF_ERR_NOMEM, "out of memory");
    XML_SetUserData(p.xml, &p);
    XML_SetElementHandler(p.xml, start_element, end_element);
    if (!XML_Parse(p.xml, OPEN, sizeof OPEN - 1, XML_FALSE) || !XML_Parse(p.xml, text, (int)size_bytes, XML_FALSE) ||
        !XML_Parse(p.xml, CLOSE, sizeof CLOSE - 1, XML_TRUE))
        FAIL(&p, "it is not XML: %s", XML_ErrorString(XML_GetErrorCode(p.xml)));
    if (p.stop_ns == HF_GC_UNKNOWN) FAIL(&p, "a stop has no <exclusive-end>");
    XML_ParserFree(p.xml);
    if (p.status) *out_line = p.line - 1;
    if (!p.status) share_stop(&p);
    return p.status;
}
