#include "http/route.h"

static hf_status answer(hf_reply *out, hf_request *request, hf_error *error) {
    (void)request;
    (void)error;
    out->json = json_pack("{ss ss}", "status", "ok", "version", HF_VERSION);
    return HF_OK;
}

const hf_route hf_route_healthz = {"/healthz", .answer = answer, .without_store = true, .role = HF_ROLE_NONE};
