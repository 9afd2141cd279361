#include "http/route.h"

extern const char hf_openapi_document[];

static hf_status answer(hf_reply *out, hf_request *request, hf_error *error) {
    (void)request;
    (void)error;
    *out = (hf_reply){.body = g_string_new(hf_openapi_document), .content_type = "application/json"};
    return HF_OK;
}

const hf_route hf_route_openapi = {"/openapi.json", .answer = answer, .without_store = true};
