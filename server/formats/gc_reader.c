#include "formats/gc_reader.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/units.h"
#include "formats/gc_log.h"
#include "formats/gc_slot.h"
#include "formats/import.h"

/* A log on the server that begins as this one does. */
typedef struct {
    unsigned slot;
    hf_ack had;
} tenant;

typedef struct {
    hf_reading *out;
    hf_complaints *complaints;
    hf_error *error;
    hf_status status;
    hf_gc_trail trail;

    GArray *tenants; /* The shortest first. */
    guint passed;    /* Those that are no longer than the trail. */
    tenant own;      /* The longest that this log continues, or else the first free slot. */
    hf_gc_sum *news; /* What follows that one. */
    uint64_t known_complaints;
} importer;

static hf_status ask(hf_ack *out, const importer *m) {
    *out = (hf_ack){0};
    const hf_push question = hf_gc_slot_question(&m->out->push.identity);
    return m->out->send ? m->out->send(out, m->out->send_context, &question, m->error) : HF_OK;
}

static int shortest_first(const void *left, const void *right) {
    const uint64_t a = ((const tenant *)left)->had.last_sequence, b = ((const tenant *)right)->had.last_sequence;
    return (a > b) - (a < b);
}

static hf_status list_tenants(importer *m) {
    for (;; m->own.slot++) {
        hf_status status = hf_gc_slot_name(&m->out->push.identity, &m->trail, m->own.slot, m->error);
        if (!status) status = ask(&m->own.had, m);
        if (status) return status;
        if (!m->own.had.last_sequence) break;
        g_array_append_val(m->tenants, m->own);
    }
    g_array_sort(m->tenants, shortest_first);
    return HF_OK;
}

static void count_record(hf_log_contents *log, const hf_gc_record *record) {
    const bool is_minor = record->kind == HF_RECORD_MINOR, is_major = record->kind == HF_RECORD_MAJOR;
    log->minor += is_minor;
    log->major += is_major;
    log->blocking_major += is_major && record->is_concurrent == 0;
    log->concurrent_major += is_major && record->is_concurrent == 1;
    log->sweeps += record->kind == HF_RECORD_SWEEP;
    if (!is_minor || record->sizes_bytes[HF_GC_MAJOR_AFTER] == HF_GC_UNKNOWN) return;
    log->has_after_minor = true;
    log->after_minor_bytes = record->sizes_bytes[HF_GC_MAJOR_AFTER];
}

static void add_record(void *context, const hf_gc_record *record, uint64_t digest) {
    importer *m = context;
    hf_gc_trail_add(&m->trail, digest);
    if (m->trail.count == 1) m->status = list_tenants(m);
    count_record(&m->out->log, record);
    hf_gc_sum_add(m->news, record);
    for (; m->passed < m->tenants->len; m->passed++) {
        const tenant *next = &g_array_index(m->tenants, tenant, m->passed);
        if (next->had.last_sequence > m->trail.count) break;
        if (hf_gc_slot_digest(&next->had) != digest) continue;
        m->own = *next;
        m->known_complaints = m->complaints->count;
        const hf_gc_sum counted = *m->news;
        *m->news = (hf_gc_sum){0};
        if (counted.has_last) hf_gc_sum_follow(m->news, &counted.last);
    }
}

/* Before logs could grow, a file was kept whole, under the digest of all its records. */
static hf_status find_whole_copy(bool *out, importer *m) {
    g_autofree char *key = g_strdup_printf("sgen %016" PRIx64, m->trail.digest);
    hf_import_derive_id(&m->out->push.identity, key);
    hf_ack had;
    const hf_status status = ask(&had, m);
    *out = !status && had.last_sequence;
    return status;
}

static hf_status compose(importer *m) {
    hf_push *push = &m->out->push;
    push->identity.lacks = HF_LACKS_ALL;
    m->out->has_id = true;
    for (guint i = m->passed; i < m->tenants->len && m->own.had.last_sequence < m->trail.count; i++)
        if (hf_gc_slot_agrees(&g_array_index(m->tenants, tenant, i).had, &m->trail))
            m->own = g_array_index(m->tenants, tenant, i);
    const uint64_t known = m->own.had.last_sequence;
    bool is_known_whole = false;
    const hf_status status = known ? HF_OK : find_whole_copy(&is_known_whole, m);
    if (status || is_known_whole) return status;

    hf_cursor *cursor = g_new0(hf_cursor, 1);
    g_ptr_array_add(m->out->owned, cursor);
    hf_gc_sum_finish(m->news);
    hf_gc_slot_compose(push, cursor, m->news, &m->trail, &m->own.had, HF_GC_UNDATED, hf_clock_unix_ns());
    push->first_sequence = known + 1;
    push->loss.bad_calls = m->complaints->count - m->known_complaints;
    /* With nothing new, it repeats the server's last number, and is acknowledged as a duplicate. */
    if (known >= m->trail.count) push->first_sequence = push->last_sequence = known;
    return hf_gc_slot_name(&push->identity, &m->trail, m->own.slot, m->error);
}

static void summarize(const importer *m) {
    const hf_log_contents *log = &m->out->log;
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%" PRIu64 " minor and %" PRIu64 " major collections", log->minor, log->major);
    if (m->own.had.last_sequence && m->own.had.last_sequence < m->trail.count)
        g_string_append_printf(text, ", %" PRIu64 " of them new", hf_gc_count(&m->news->gc));
    if (log->blocking_major || log->concurrent_major)
        g_string_append_printf(text, " (major: %" PRIu64 " blocking, %" PRIu64 " concurrent, %" PRIu64 " sweep%s)",
                               log->blocking_major, log->concurrent_major, log->sweeps, log->sweeps == 1 ? "" : "s");
    if (log->has_after_minor)
        g_string_append_printf(text, ", %s in use after the last minor one",
                               hf_format_bytes((double)log->after_minor_bytes).text);
    g_strlcpy(m->out->summary, text->str, sizeof m->out->summary);
}

static hf_status read_log(hf_reading *out, hf_input *input, hf_gc_dialect dialect, hf_complaints *complaints,
                          hf_error *error) {
    g_autoptr(GArray) tenants = g_array_new(false, false, sizeof(tenant));
    importer m = {out, complaints, error, .tenants = tenants, .news = g_new0(hf_gc_sum, 1)};
    g_ptr_array_add(out->owned, m.news);
    hf_gc_log log;
    hf_gc_log_init(&log, dialect, complaints, add_record, &m);
    while (!m.status && input->size_bytes) {
        hf_gc_log_feed(&log, input->data, input->size_bytes);
        if (!m.status) m.status = hf_input_advance(input, error);
    }
    if (!m.status) hf_gc_log_finish(&log);
    const uint64_t open_line = log.openj9.is_in_stop ? log.openj9.stop_line : 0;
    hf_gc_log_fini(&log);
    if (m.status) return m.status;
    if (out->log.minor || out->log.major) {
        const hf_status status = compose(&m);
        summarize(&m);
        return status;
    }
    if (open_line)
        return hf_fail(error, HF_ERR_NOT_FOUND, "line %" PRIu64 ": the log is cut short in its first collection",
                       open_line);
    return hf_fail(error, HF_ERR_NOT_FOUND, "%s",
                   dialect == HF_DIALECT_SGEN
                       ? "it has no whole GC_MINOR or GC_MAJOR line, which Mono writes with MONO_LOG_LEVEL=debug "
                         "MONO_LOG_MASK=gc"
                       : "it has no whole collection, from <exclusive-start> to <exclusive-end>; the metronome policy "
                         "and IBM's format before Java 7 are not read");
}

static hf_status read_sgen(hf_reading *out, hf_input *input, hf_complaints *complaints, hf_error *error) {
    return read_log(out, input, HF_DIALECT_SGEN, complaints, error);
}

static hf_status read_openj9(hf_reading *out, hf_input *input, hf_complaints *complaints, hf_error *error) {
    return read_log(out, input, HF_DIALECT_OPENJ9, complaints, error);
}

static bool recognizes_sgen(const hf_input *input) {
    return strstr(input->data, "GC_MINOR: ") || strstr(input->data, "GC_MAJOR: ");
}

static bool recognizes_openj9(const hf_input *input) {
    return strcasestr(input->data, "<verbosegc") || strcasestr(input->data, "<exclusive-start ");
}

const hf_reader hf_reader_sgen = {"sgen", recognizes_sgen, read_sgen};
const hf_reader hf_reader_openj9 = {"openj9", recognizes_openj9, read_openj9};
