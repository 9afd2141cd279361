#include "formats/gc_log.h"

#include <xxhash.h>

#include "formats/sgen_line.h"

/* Servers hold the digests of followed logs, so each dialect's stay those of the fields that it first had. */
static void add_record(hf_gc_log *log, hf_gc_dialect dialect, const hf_gc_record *record) {
    if (!(log->dialect & dialect)) return;
    log->dialect = dialect;
    const size_t size_bytes =
        dialect == HF_DIALECT_SGEN ? offsetof(hf_gc_record, interval_ns) : offsetof(hf_gc_record, is_concurrent);
    log->digest = XXH3_64bits_withSeed(record, size_bytes, log->digest);
    log->visit(log->context, record, log->digest);
}

static void add_openj9_record(void *log, const hf_gc_record *record) { add_record(log, HF_DIALECT_OPENJ9, record); }

static void read_sgen_line(void *context, const char *line, uint64_t number) {
    hf_gc_log *log = context;
    hf_gc_record record;
    hf_error why;
    bool is_bad = false;
    for (hf_status status; (status = hf_sgen_next_record(&record, &line, &why)) != HF_ERR_NOT_FOUND;) {
        if (status && !is_bad) hf_complain(log->complaints, number, why.message);
        is_bad |= status != HF_OK;
        if (!status) add_record(log, HF_DIALECT_SGEN, &record);
    }
}

void hf_gc_log_init(hf_gc_log *log, hf_gc_dialect dialect, hf_complaints *complaints, hf_gc_record_fn visit,
                    void *context) {
    *log = (hf_gc_log){dialect, complaints, visit, .context = context};
    hf_lines_init(&log->lines, read_sgen_line, log);
    hf_openj9_init(&log->openj9, complaints, add_openj9_record, log);
}

void hf_gc_log_fini(hf_gc_log *log) {
    hf_lines_fini(&log->lines);
    hf_openj9_fini(&log->openj9);
}

void hf_gc_log_feed(hf_gc_log *log, const char *data, size_t size_bytes) {
    if (log->dialect & HF_DIALECT_OPENJ9) hf_openj9_feed(&log->openj9, data, size_bytes);
    if (log->dialect & HF_DIALECT_SGEN) hf_lines_feed(&log->lines, data, size_bytes);
}

void hf_gc_log_finish(hf_gc_log *log) {
    if (log->dialect & HF_DIALECT_SGEN) hf_lines_finish(&log->lines);
}
