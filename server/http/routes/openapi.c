#include "http/route.h"

#include <string.h>

/* The files of openapi/, one after another. */
extern const char hf_openapi_parts[];

static hf_status answer(hf_reply *out, hf_request *request, hf_error *error) {
    (void)request;
    out->json = json_object();
    for (const char *at = hf_openapi_parts; at[strspn(at, "\n")];) {
        json_error_t where;
        json_t *part = json_loads(at, JSON_DISABLE_EOF_CHECK, &where);
        if (!part) return hf_fail(error, HF_ERR_IO, "a part of the OpenAPI document is not JSON: %s", where.text);
        json_object_update_recursive(out->json, part);
        json_decref(part);
        at += where.position;
    }
    return HF_OK;
}

const hf_route hf_route_openapi = {"/openapi.json", .answer = answer, .without_store = true, .role = HF_ROLE_READ};
