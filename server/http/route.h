/* A route is one file in routes/ and one line in routes.c:
 *
 *     static hf_status answer(hf_reply *out, hf_request *request, hf_error *error) {
 *         const char *function = hf_param_text(request, "function", NULL);
 *         const hf_status status = hf_param_selection(&selection, request, error);
 *         if (!status) out->json = json_pack(...);
 *         return status;
 *     }
 *     const hf_route hf_route_things = {"/api/v1/things", HF_NAMES(HF_SELECTION_PARAMETERS, "function"),
 *                                       .answer = answer, .role = HF_ROLE_READ};
 *
 * It answers GET and HEAD, on a worker thread. In a cluster, one for readers has a query over all partitions, and may
 * be run again if a server is lost meanwhile. Describe it in openapi/, against which the tests check it. */
#pragma once

#include "http/json.h"
#include "http/params.h"
#include "http/response.h"
#include "http/role.h"

/* Set `json`, or `body` and `content_type`. The framework takes them over, on failure too. Neither may point into the
 * query, which ends before they are sent. */
typedef struct {
    json_t *json;
    GString *body;
    GBytes *bytes;            /* In place of a `body` that is not on the heap. */
    const char *content_type; /* A constant. */
    bool is_immutable;        /* With a `body`: this URL always gives the same one. */
    bool runs_script;         /* With a `body`: it is the dashboard's page. */
    hf_download download;     /* With a `body`. */
    hf_error retention;       /* The framework's: hf_query_retention_note. */
    hf_error incomplete;      /* And hf_query_shortfall_note. */
} hf_reply;

struct hf_exchange;

typedef struct {
    const char *path;
    const char *const *parameters; /* All that it takes, or NULL. Any other is refused before `answer` runs. */
    /* A failure becomes problem details with the error's sentence. HF_ERR_MALFORMED, HF_ERR_MISMATCH and HF_ERR_LIMIT
     * give 400, HF_ERR_NOT_FOUND 404, HF_ERR_FULL 503, and the rest 500. */
    hf_status (*answer)(hf_reply *out, hf_request *request, hf_error *error);
    /* In place of `answer`, for a small form that needs the headers. `request` has only the URL's parameters. */
    hf_response (*respond)(const struct hf_exchange *exchange, const hf_request *request);
    hf_role role;          /* Whose token it needs. A route that names none is for admins alone. */
    bool takes_form;       /* The parameters may be too long for a URL, so they can also be POSTed as a form. */
    bool deletes;          /* It takes only DELETE. */
    bool is_page;          /* A failure is shown as a page to a client that asks for HTML. */
    bool is_read_by_pprof; /* A failure is sent to Go's client in a way that pprof shows. */
    bool takes_profiles;   /* It is Pyroscope's: it takes only POST, and hf_pyroscope_job answers it. */
    bool without_store; /* It gets no query and runs on the network thread, so it answers however busy the workers are.
                         */
    /* Not zero: it answers only POST, whose body may be this long and is streamed to `request->file`. It runs on a
     * thread for uploads, even if it is `without_store`. */
    uint64_t max_file_bytes;
    bool unpacks; /* Its file may come with a Content-Encoding of gzip or zstd. */
} hf_route;

/* NULL if no route has that path. */
const hf_route *hf_route_find(const char *path);

/* Adds to `out` what a route says of one selection. */
typedef hf_status (*hf_describe_fn)(json_t *out, const hf_selection *selection, const void *context, hf_error *error);

#define HF_BASE_PARAMETERS "base", "base_from", "base_to"

/* Answers for `select` and, if any of HF_BASE_PARAMETERS is given, for that selection too, as the answer's `base`. Call
 * it after reading the other parameters. */
hf_status hf_reply_beside_base(hf_reply *out, hf_request *request, hf_describe_fn describe, const void *context,
                               hf_error *error);
