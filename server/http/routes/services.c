#include "http/route.h"

#include "query/catalog.h"

static json_t *release_json(const hf_release *release) {
    return json_pack("{ss sI sI so so}", "version", release->first->identity.version, "instances",
                     (json_int_t)release->instances, "running", (json_int_t)release->running, "first_seen",
                     hf_json_time(release->first->progress.start_ms), "last_seen", hf_json_time(release->last_seen_ms));
}

static json_t *metrics_json(uint32_t metrics) {
    json_t *names = json_array();
    for (hf_metric metric = 0; metric <= HF_PEAK_BYTES; metric++)
        if (metrics >> metric & 1) json_array_append_new(names, json_string(HF_NAMES(HF_METRIC_NAMES)[metric]));
    return names;
}

static json_t *service_json(const hf_release *releases, size_t count) {
    json_t *versions = json_array(), *details = json_array();
    hf_release all = {0};
    for (size_t i = 0; i < count; i++) {
        json_array_append_new(versions, json_string(releases[i].first->identity.version));
        json_array_append_new(details, release_json(&releases[i]));
        all.instances += releases[i].instances;
        all.running += releases[i].running;
        all.running_at_end += releases[i].running_at_end;
        all.imported += releases[i].imported;
        all.metrics |= releases[i].metrics;
        all.last_seen_ms = MAX(all.last_seen_ms, releases[i].last_seen_ms);
    }
    return json_pack("{ss so sI sI sI sI so so so so}", "name", releases->first->identity.service, "versions", versions,
                     "instances", (json_int_t)all.instances, "running", (json_int_t)all.running, "running_at_end",
                     (json_int_t)all.running_at_end, "imported", (json_int_t)all.imported, "metrics",
                     metrics_json(all.metrics), "first_seen", hf_json_time(releases->first->progress.start_ms),
                     "last_seen", hf_json_time(all.last_seen_ms), "releases", details);
}

static hf_status answer(hf_reply *out, hf_request *request, hf_error *error) {
    const hf_selection *selection;
    const hf_status status = hf_param_selection(&selection, request, error);
    if (status) return status;
    g_autoptr(GArray) releases = hf_catalog_releases(selection);
    json_t *services = json_array();
    for (size_t start = 0, count; (count = hf_catalog_service_size(releases, start)); start += count)
        json_array_append_new(services, service_json(&g_array_index(releases, hf_release, start), count));
    out->json = hf_json_selection(selection);
    json_object_set_new(out->json, "services", services);
    return HF_OK;
}

const hf_route hf_route_services = {"/api/v1/services", HF_NAMES(HF_SELECTION_PARAMETERS), .answer = answer,
                                    .role = HF_ROLE_READ};
