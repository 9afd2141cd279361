#include "http/exchange.h"

static hf_status answer(hf_reply *out, hf_request *request, hf_error *error) {
    (void)error;
    hf_cluster *cluster = request->server->cluster;
    const char *status = cluster && hf_cluster_is_behind(cluster) ? "behind" : "ok";
    out->json = json_pack("{ss ss}", "status", status, "version", HF_VERSION);
    return HF_OK;
}

const hf_route hf_route_healthz = {"/healthz", .answer = answer, .without_store = true, .role = HF_ROLE_NONE};
