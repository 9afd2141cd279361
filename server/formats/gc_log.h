/* A garbage collector's log, in pieces, as numbered records. */
#pragma once

#include "formats/lines.h"
#include "formats/openj9.h"

typedef enum { HF_DIALECT_SGEN = 1, HF_DIALECT_OPENJ9 = 2, HF_DIALECT_ANY = 3 } hf_gc_dialect;

/* `digest` is a hash of the log's records up to this one, and of nothing else in it. */
typedef void (*hf_gc_record_fn)(void *context, const hf_gc_record *record, uint64_t digest);

/* It must not move. */
typedef struct {
    hf_gc_dialect dialect; /* The first record settles it. */
    hf_complaints *complaints;
    hf_gc_record_fn visit;
    void *context;
    uint64_t digest;

    /* Private. */
    hf_lines lines;
    hf_openj9 openj9;
} hf_gc_log;

void hf_gc_log_init(hf_gc_log *log, hf_gc_dialect dialect, hf_complaints *complaints, hf_gc_record_fn visit,
                    void *context);
void hf_gc_log_fini(hf_gc_log *log);
void hf_gc_log_feed(hf_gc_log *log, const char *data, size_t size_bytes);
/* Says that no more will come, so that a last line with no ending is read. */
void hf_gc_log_finish(hf_gc_log *log);
