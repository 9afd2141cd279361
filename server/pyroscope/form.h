/* The requests of POST /ingest: one profile, as the body or in a multipart form, and its labels in the query. */
#pragma once

#include "pyroscope/upload.h"

/* The query's parameters that matter, decoded, and the header. Each is "" if it was not given. */
typedef struct {
    const char *name, *format, *spy_name, *content_type;
    int64_t from_ns, until_ns;
} hf_form_head;

/* Visits the profile. HF_ERR_NOT_FOUND: it is in another format than pprof. HF_ERR_MALFORMED, HF_ERR_LIMIT, and what
 * the visitor gives. */
hf_status hf_form_read(const hf_form_head *head, hf_slice body, hf_upload_fn visit, void *context, hf_error *error);

/* Clients give Unix seconds, milliseconds, microseconds or nanoseconds. Zero for what is none of them. */
int64_t hf_form_parse_time_ns(const char *text);
