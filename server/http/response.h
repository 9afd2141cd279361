/* An answer that is ready to send. Any thread may make one. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <microhttpd.h>
#include <stdbool.h>

#include "base/status.h"

/* Room for a service or an instance comes slowly. */
enum { HF_QUOTA_RETRY_S = 60 };

/* What a browser is to save a body as, or "". It may be any bytes; all but letters, digits and "._-" are sent as "_".
 */
typedef struct {
    char name[128];
} hf_download;

typedef struct {
    unsigned code; /* Zero while there is no answer. */
    const char *content_type;
    GBytes *body;
    const char *allow;       /* For 405. */
    char *location, *cookie; /* For a redirect. Like the body, they are its own. */
    bool is_immutable, runs_script;
    bool is_for_pprof; /* pprof is to print the body of this failure. */
    hf_download download;
    unsigned retry_after_s; /* If this is zero, a 503 has 1 and a 429 has HF_QUOTA_RETRY_S. */
    hf_error retention;     /* "", or hf_query_retention_note. */
    hf_error incomplete;    /* "", or hf_query_shortfall_note. */
} hf_response;

void hf_response_fini(hf_response *response);

/* Takes over `json`. */
hf_response hf_response_json(json_t *json);
/* RFC 9457 problem details. The format makes its `detail`, which need not come out as valid UTF-8. */
hf_response hf_response_problem(unsigned code, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* 303 See Other. Takes over `cookie`, a value for Set-Cookie or NULL. */
hf_response hf_response_redirect(const char *location, char *cookie);

/* On the network thread. `response` stays the caller's. */
enum MHD_Result hf_response_queue(const hf_response *response, struct MHD_Connection *connection);
