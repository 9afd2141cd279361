/* Finds the stops in OpenJ9's verbose GC log as it comes in pieces.
 *
 * The log is one XML document only once the JVM has exited, and on stderr never. So each stop is parsed by itself, and
 * whatever lies between two is passed over. */
#pragma once

#include "formats/openj9_stop.h"
#include "formats/reader.h"

enum { HF_MAX_STOP_BYTES = 1 << 20 };

typedef struct {
    hf_complaints *complaints;
    void (*visit)(void *context, const hf_gc_record *record);
    void *context;

    /* Private. */
    GString *text; /* The stop in hand, or else the tag in hand. */
    size_t tag_at; /* In `text`, or SIZE_MAX between tags. */
    bool is_in_stop, is_in_quotes;
    uint64_t line, stop_line;
} hf_openj9;

void hf_openj9_init(hf_openj9 *log, hf_complaints *complaints, void (*visit)(void *, const hf_gc_record *),
                    void *context);
void hf_openj9_fini(hf_openj9 *log);
/* Visits the records of the stops that this piece completes. */
void hf_openj9_feed(hf_openj9 *log, const char *data, size_t size_bytes);
