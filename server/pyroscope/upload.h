/* One profile as a Pyroscope client sent it, whichever of the two protocols brought it. */
#pragma once

#include <glib.h>

#include "wire/push.h"

enum {
    HF_PYROSCOPE_MAX_UNPACKED_BYTES = 128 << 20, /* All that one request unpacks to. */
    HF_PYROSCOPE_MAX_PROFILES = 1024,            /* In one request. */
    HF_PYROSCOPE_MAX_LABELS = 256,               /* Of one profile, before those that do not fit are left out. */
};

typedef struct {
    const uint8_t *data; /* NULL if it was not sent. */
    size_t size_bytes;
} hf_slice;

/* What the allocation columns count. The in-use ones are always levels. */
typedef enum {
    HF_COUNTS_UNDECLARED,
    HF_COUNTS_SPAN, /* What was allocated since the last profile. */
    HF_COUNTS_LIFE, /* What was allocated since the process started. */
} hf_counts;

/* It owns nothing. */
typedef struct {
    const hf_label *labels; /* As they came, in any order; the application's name is `service_name`. */
    size_t label_count;
    hf_slice profile, previous; /* Each may be packed. */
    hf_counts counts;
    int64_t from_ns, until_ns; /* On the client's clock. Zero is unknown. */
    hf_slice id;               /* The client's own, for this profile. */
    const char *peer;          /* The sender's address, without its port. */
    bool spans_abut;           /* Each of a process's spans starts exactly where its last one ended. */
} hf_upload;

/* Takes each profile of a request. */
typedef hf_status (*hf_upload_fn)(void *context, hf_upload *upload, hf_error *error);

/* Appends the content of `packed`, which is gzip, zstd or plain, and takes its size off the budget.
 * HF_ERR_MALFORMED, HF_ERR_LIMIT. */
hf_status hf_upload_unpack(GString *out, size_t *budget_bytes, hf_slice packed, hf_error *error);
