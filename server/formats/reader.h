/* A reader turns another tool's file into the push that an agent would send. It is one file, and one line in import.c.
 */
#pragma once

#include <glib.h>

#include "formats/input.h"
#include "summary/metric.h"
#include "wire/push.h"

/* For `lacks`, of a source that tells nothing about allocations. */
enum { HF_LACKS_ALL = 15 };

/* Lines that were skipped, in a format where one bad line leaves the others true. */
typedef struct {
    void (*report)(void *context, uint64_t line, const char *why); /* May be NULL. */
    void *context;
    uint64_t count; /* With the one being reported. */
} hf_complaints;

static inline void hf_complain(hf_complaints *complaints, uint64_t line, const char *why) {
    complaints->count++;
    if (complaints->report) complaints->report(complaints->context, line, why);
}

#define HF_METRIC_LIST "alloc_bytes, alloc_objects, live_bytes, live_objects or peak_bytes"

typedef hf_status (*hf_send_fn)(hf_ack *out, void *context, const hf_push *push, hf_error *error);

typedef struct hf_site_table hf_site_table;

/* The sums of a text profile's records as they are written, before any is scaled up for sampling. */
typedef struct {
    bool is_known;
    double live_bytes, live_objects, allocated_bytes, allocated_objects;
} hf_unscaled;

/* What the whole of a collector's log holds, also the part that the server had already. */
typedef struct {
    uint64_t minor, major;
    uint64_t blocking_major, concurrent_major, sweeps; /* Only Mono tells these. */
    bool has_after_minor;
    uint64_t after_minor_bytes; /* The major heap in use after the last minor collection that tells it. */
} hf_log_contents;

typedef struct {
    hf_push push;         /* The reader adds what the file tells. */
    uint64_t digest;      /* Of what was parsed, so that copies that differ only in form are one file. */
    char summary[192];    /* "28 minor and 5 major collections" */
    uint64_t records;     /* Samples, lines of stacks, program points or snapshots. Zero where nothing is one. */
    GPtrArray *owned;     /* What the push points to, for g_free. */
    hf_site_table *sites; /* See sites.h. */
    GHashTable *inodes;   /* By path, of the files in its memory map. NULL stands for one that is not known. */
    hf_unscaled unscaled;
    hf_log_contents log;

    /* What the user says that the values are, for a format that does not. */
    bool has_metric;
    hf_metric metric;

    /* For a log that may have grown: its reader asks what the server has, and sets the id and the loss itself. */
    hf_send_fn send;
    void *send_context;
    bool has_id;
} hf_reading;

/* Begins the one, final push of an instance. */
void hf_reading_init(hf_reading *reading, const hf_identity *identity);
/* Also frees the push's profiles and snapshots. */
void hf_reading_fini(hf_reading *reading);

typedef struct {
    const char *name;
    /* Judges by the input's first piece. NULL for a format with no signature. */
    bool (*recognizes)(const hf_input *input);
    /* HF_ERR_NOT_FOUND: the file has nothing of this format. */
    hf_status (*read)(hf_reading *out, hf_input *input, hf_complaints *complaints, hf_error *error);
} hf_reader;
