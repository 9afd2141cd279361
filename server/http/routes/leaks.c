#include "http/route.h"

#include <math.h>

#include "query/leaks.h"

enum { DEFAULT_SUSPECTS = 50, MAX_SUSPECTS = 1000 };

static json_t *suspect_json(const hf_suspect *suspect) {
    json_t *out = hf_json_frame(suspect->site->frames[0]), *versions = json_array();
    for (guint i = 0; i < suspect->versions->len; i++)
        json_array_append_new(versions, json_string(suspect->versions->pdata[i]));
    // clang-format off
    json_object_update_new(out, json_pack("{ss so so so so so sI sI sI ss so so}",
        "service", suspect->service,
        "versions", versions,
        "bytes_per_second", hf_json_amount(suspect->growth.mean),
        "low", hf_json_amount(suspect->growth.low),
        "high", hf_json_amount(suspect->growth.high),
        "live_bytes", hf_json_amount(suspect->live_bytes),
        "instances", (json_int_t)suspect->instances,
        "running_instances", (json_int_t)suspect->running_instances,
        "examined_instances", (json_int_t)suspect->examined_instances,
        "instance", hf_instance_id_text(suspect->fastest->identity.instance_id).text,
        "seconds_to_limit", hf_json_number(round(suspect->seconds_to_limit)),
        "frames", hf_json_frames(suspect->site)));
    // clang-format on
    return out;
}

static const char *why_unexamined(const hf_selection *selection) {
    for (size_t i = 0; i < selection->count; i++)
        if (!selection->instances[i]->identity.imported)
            return "no instance has two readings in the range yet, or six from another tool";
    return "a leak is growth over a process's readings, and an imported file is one reading; its live bytes are what "
           "it had not freed, and a comparison of two files shows what grew";
}

static hf_status answer(hf_reply *out, hf_request *request, hf_error *error) {
    const size_t limit = (size_t)hf_param_integer(request, "limit", 1, MAX_SUSPECTS, DEFAULT_SUSPECTS);
    const hf_site_options site_options = hf_param_site_options(request);
    const hf_selection *selection;
    hf_leaks leaks;
    hf_status status = hf_param_selection(&selection, request, error);
    if (status) return status;
    hf_sites *sites = hf_sites_new(request->query, &site_options);
    status = hf_leaks_gather(&leaks, selection, sites, error);
    if (!status) status = hf_leaks_find_sites(&leaks, MIN(leaks.count, limit), request->query, sites, error);
    if (status) return status;

    json_t *suspects = json_array();
    for (size_t i = 0; i < MIN(leaks.count, limit); i++)
        json_array_append_new(suspects, suspect_json(leaks.suspects[i]));
    selection = hf_selection_prune_imports(selection, HF_LIVE_BYTES);
    out->json = hf_json_selection(selection);
    if (selection->count && !leaks.quality.instances)
        json_object_set_new(out->json, "note", json_string(why_unexamined(selection)));
    json_object_update_new(out->json,
                           json_pack("{so so sI}", "quality", hf_json_quality(&leaks.quality), "suspects", suspects,
                                     "omitted", (json_int_t)(leaks.count - json_array_size(suspects))));
    return HF_OK;
}

const hf_route hf_route_leaks = {"/api/v1/leaks", HF_NAMES(HF_SELECTION_PARAMETERS, "limit", HF_SITE_PARAMETERS),
                                 .answer = answer, .role = HF_ROLE_READ};
