#include "http/exchange.h"

static bool is_behind(hf_cluster *cluster) {
    for (unsigned partition = 0; cluster && partition < HF_PARTITION_COUNT; partition++) {
        const hf_partition_state state = hf_cluster_partition_state(cluster, partition);
        if (state.is_held && !state.is_caught_up) return true;
    }
    return false;
}

static hf_status answer(hf_reply *out, hf_request *request, hf_error *error) {
    (void)error;
    const char *status = is_behind(request->server->cluster) ? "behind" : "ok";
    out->json = json_pack("{ss ss}", "status", status, "version", HF_VERSION);
    return HF_OK;
}

const hf_route hf_route_healthz = {"/healthz", .answer = answer, .without_store = true, .role = HF_ROLE_NONE};
