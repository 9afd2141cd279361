/* A request's parameters, as typed values.
 *
 * A parameter that is absent or empty, as a form's blank field is, gives the fallback. So does a bad one, and the
 * request remembers the first such fault: read all parameters, then ask hf_params_status once. A request with a fault
 * is answered 400 whatever its route returns. Text is valid UTF-8, and lasts as long as the request. */
#pragma once

#include <stdbool.h>

#include "naming/spool.h"
#include "query/selection.h"
#include "query/sites.h"

/* A list of strings that ends with NULL. */
#define HF_NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})
/* What hf_param_selection and hf_param_site_options read, for a route's list of parameters. */
#define HF_SELECTION_PARAMETERS "select", "from", "to"
#define HF_SITE_PARAMETERS "wrappers", "more_wrappers"

enum { HF_MAX_WRAPPER_PATTERNS = 100 };

typedef struct {
    hf_query *query;
    struct hf_server *server; /* For a route that tells of the server itself; see exchange.h. */
    hf_spool *file;           /* The body, for a route that takes a file. */

    /* Private. */
    GHashTable *values;
    const char *const *server_wrappers;
    GStrv wrappers;
    hf_status status;
    hf_error fault;
} hf_request;

/* `server_wrappers` may be NULL, and must outlive the request. */
void hf_request_init(hf_request *request, const char *const *server_wrappers);
/* Does not free the query. */
void hf_request_fini(hf_request *request);
/* Adds the parameters of "a=1&b=x%20y". One that is not in `known`, is repeated or does not decode is a fault. */
void hf_request_parse(hf_request *request, const char *encoded, size_t size_bytes, const char *const *known);

/* HF_ERR_MALFORMED: a parameter was at fault. */
hf_status hf_params_status(const hf_request *request, hf_error *error);
/* Makes it a fault to give any but these, since the others do not apply to `what`. */
void hf_params_allow_only(hf_request *request, const char *const *names, const char *what);

const char *hf_param_text(const hf_request *request, const char *name, const char *fallback);
/* Its absence is a fault, and gives "". */
const char *hf_param_required(hf_request *request, const char *name);
/* Makes its value a fault: it must be `expected`. */
void hf_param_refuse(hf_request *request, const char *name, const char *expected);
/* An index into `choices`, which ends with NULL. */
int hf_param_enum(hf_request *request, const char *name, const char *const *choices, int fallback);
/* Bounds are inclusive, and the fallback may lie outside them. */
int64_t hf_param_integer(hf_request *request, const char *name, int64_t min, int64_t max, int64_t fallback);
double hf_param_number(hf_request *request, const char *name, double min, double max, double fallback);
/* Such as 4096 or 64KiB. */
uint64_t hf_param_bytes(hf_request *request, const char *name, uint64_t fallback_bytes);
/* Zero or more. */
int64_t hf_param_duration_ns(hf_request *request, const char *name, int64_t fallback_ns);
/* Falls back to HF_TIME_DEFAULT. */
int64_t hf_param_time_ms(hf_request *request, const char *name);
hf_range hf_param_range(hf_request *request, const char *from_name, const char *to_name);
/* From `wrappers=on|off` and `more_wrappers=a,b*`, with the server's own patterns added. */
hf_site_options hf_param_site_options(hf_request *request);
/* If `instance` is given, sets `select` to choose it. HF_ERR_MALFORMED: it is no id, or `select` is given too.
 * HF_ERR_NOT_FOUND: there is no such instance. */
hf_status hf_param_instance(hf_request *request, hf_error *error);
/* Selects by `select`, `from` and `to`. Call it last: it fails as hf_params_status does, and then as hf_select. */
hf_status hf_param_selection(const hf_selection **out, hf_request *request, hf_error *error);
