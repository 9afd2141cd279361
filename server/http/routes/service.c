#include "http/exchange.h"

static hf_status answer(hf_reply *out, hf_request *request, hf_error *error) {
    const char *name = hf_param_text(request, "name", "");
    hf_status status = hf_params_status(request, error);
    if (status) return status;
    if (!*name) return hf_fail(error, HF_ERR_MALFORMED, "`name` is missing; give the service to delete");
    uint64_t instances;
    const hf_intake *intake = &request->server->intake;
    status = intake->delete_service(&instances, intake->self, name, error);
    if (!status) out->json = json_pack("{so sI}", "deleted", hf_json_text(name), "instances", (json_int_t)instances);
    return status;
}

const hf_route hf_route_service = {"/api/v1/service", HF_NAMES("name"), .answer = answer, .role = HF_ROLE_ADMIN,
                                   .deletes = true};
