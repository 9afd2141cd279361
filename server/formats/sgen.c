#include "formats/sgen.h"

#include <inttypes.h>
#include <xxhash.h>

/* Three times, each printed to a hundredth of a millisecond. */
enum { ROUNDING_NS = 15000 };

static void read_line(void *context, const char *line, uint64_t number) {
    hf_sgen_log *log = context;
    hf_sgen_record record;
    hf_error why;
    bool is_bad = false;
    for (hf_status status; (status = hf_sgen_next_record(&record, &line, &why)) != HF_ERR_NOT_FOUND;) {
        if (status && !is_bad) hf_complain(log->complaints, number, why.message);
        is_bad |= status != HF_OK;
        if (status) continue;
        log->digest = XXH3_64bits_withSeed(&record, sizeof record, log->digest);
        log->visit(log->context, &record, log->digest);
    }
}

void hf_sgen_log_init(hf_sgen_log *log, hf_complaints *complaints, hf_sgen_record_fn visit, void *context) {
    *log = (hf_sgen_log){.complaints = complaints, .visit = visit, .context = context};
    hf_lines_init(&log->lines, read_line, log);
}

static void count_collection(hf_gc *gc, const hf_sgen_record *record) {
    hf_collections *kind = &gc->kinds[record->kind == HF_SGEN_MAJOR ? HF_GC_KIND_MAJOR : HF_GC_KIND_MINOR];
    hf_collections_add_pause(kind, record->stop_ns == HF_SGEN_UNKNOWN ? record->work_ns : record->stop_ns);
    kind->overflows += record->overflow != HF_SGEN_ORDINARY;
    if (record->bridge_ns != HF_SGEN_UNKNOWN) {
        kind->bridge_count++;
        kind->bridge_total_ns += record->bridge_ns;
        kind->bridge_max_ns = MAX(kind->bridge_max_ns, record->bridge_ns);
    }
    if (record->promoted_bytes != HF_SGEN_UNKNOWN) {
        kind->promoted_count++;
        kind->promoted_bytes += record->promoted_bytes;
    }
}

/* Mono logs the whole stop on the first collection's line. Each takes its own part, so that the total stays true. */
static void share_stop(hf_sgen_sum *sum, hf_sgen_record *second) {
    hf_sgen_record *first = &sum->last;
    first->overflow = HF_SGEN_OVERFLOWED;
    if (first->stop_ns == HF_SGEN_UNKNOWN || first->stop_ns + ROUNDING_NS < first->work_ns + second->work_ns) return;
    second->stop_ns = sum->is_last_counted ? 0 : MIN(second->work_ns, first->stop_ns);
    first->stop_ns -= second->stop_ns;
}

void hf_sgen_sum_add(hf_sgen_sum *sum, const hf_sgen_record *record) {
    for (hf_gc_size which = 0; which < HF_GC_SIZE_COUNT; which++) {
        if (record->sizes_bytes[which] == HF_SGEN_UNKNOWN) continue;
        uint64_t *largest_bytes = &sum->gc.largest_bytes[hf_gc_space_of(which)];
        *largest_bytes = MAX(*largest_bytes, record->sizes_bytes[which]);
        hf_gc_set_size(&sum->gc, which, record->sizes_bytes[which]);
    }
    if (record->kind == HF_SGEN_SWEEP) return;
    hf_sgen_record next = *record;
    if (sum->has_last && next.overflow == HF_SGEN_OF_OVERFLOW) share_stop(sum, &next);
    hf_sgen_sum_finish(sum);
    sum->last = next;
    sum->has_last = true;
    sum->is_last_counted = false;
}

void hf_sgen_sum_follow(hf_sgen_sum *sum, const hf_sgen_record *counted) {
    if (counted->kind == HF_SGEN_SWEEP) return;
    sum->last = *counted;
    sum->has_last = sum->is_last_counted = true;
}

void hf_sgen_sum_finish(hf_sgen_sum *sum) {
    if (sum->has_last && !sum->is_last_counted) count_collection(&sum->gc, &sum->last);
    sum->is_last_counted = true;
}

static void add_record(void *sum, const hf_sgen_record *record, uint64_t digest) {
    (void)digest;
    hf_sgen_sum_add(sum, record);
}

static hf_status read_log(hf_reading *out, hf_input *input, hf_complaints *complaints, hf_error *error) {
    hf_sgen_sum *sum = g_new0(hf_sgen_sum, 1);
    g_ptr_array_add(out->owned, sum);
    hf_sgen_log log;
    hf_sgen_log_init(&log, complaints, add_record, sum);
    hf_status status = HF_OK;
    for (; !status && input->size_bytes; status = hf_input_advance(input, error))
        hf_lines_feed(&log.lines, input->data, input->size_bytes);
    hf_lines_finish(&log.lines);
    hf_lines_fini(&log.lines);
    hf_sgen_sum_finish(sum);
    if (status) return status;
    const uint64_t minor = sum->gc.kinds[HF_GC_KIND_MINOR].count, major = sum->gc.kinds[HF_GC_KIND_MAJOR].count;
    if (!minor && !major)
        return hf_fail(error, HF_ERR_NOT_FOUND,
                       "it has no whole GC_MINOR or GC_MAJOR line, which Mono writes with MONO_LOG_LEVEL=debug "
                       "MONO_LOG_MASK=gc");
    out->push.gc = &sum->gc;
    out->push.identity.lacks = HF_LACKS_ALL;
    out->digest = log.digest;
    g_snprintf(out->summary, sizeof out->summary, "%" PRIu64 " minor and %" PRIu64 " major collections", minor, major);
    return HF_OK;
}

static bool recognizes(const hf_input *input) {
    return strstr(input->data, "GC_MINOR: ") || strstr(input->data, "GC_MAJOR: ");
}

const hf_reader hf_reader_sgen = {"sgen", recognizes, read_log};
