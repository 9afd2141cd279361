#include "http/exchange.h"

#include "query/measure.h"
#include "query/missing.h"

enum { DEFAULT_ROWS = 50, MAX_ROWS = 10000 };

static const char *const METRICS[] = {HF_METRIC_NAMES, NULL}, *const ATS[] = {HF_AT_NAMES, NULL},
                         *const DETAILS[] = {HF_DETAIL_NAMES};

static json_t *build_json(const hf_missing_build *build, hf_metric metric, const hf_library *library) {
    g_autofree char *module = g_path_get_basename(build->path);
    g_autofree char *supplement = *build->build_id ? hf_library_awaited_supplement(library, build->build_id) : NULL;
    return json_pack("{ss? so so so so ss? so}", "build_id", *build->build_id ? build->build_id : NULL, "module",
                     hf_json_text(module), "path", hf_json_text(build->path), "self",
                     hf_json_amount(hf_metric_value(metric, &build->self)), "total",
                     hf_json_amount(hf_metric_value(metric, &build->total)), "has",
                     build->table ? DETAILS[hf_name_table_detail(build->table)] : NULL, "awaits",
                     hf_json_text(supplement));
}

static hf_status answer(hf_reply *out, hf_request *request, hf_error *error) {
    const hf_metric metric = hf_param_enum(request, "metric", METRICS, HF_LIVE_BYTES);
    const hf_at at = hf_param_enum(request, "at", ATS, HF_AT_LAST);
    const size_t limit = (size_t)hf_param_integer(request, "limit", 1, MAX_ROWS, DEFAULT_ROWS);
    const hf_site_options site_options = hf_param_site_options(request);
    const hf_selection *selection;
    const hf_measurement *measured, *other;
    const GPtrArray *builds;
    hf_status status = hf_param_selection(&selection, request, error);
    if (!status) status = hf_measurement_take(&measured, selection, metric, at, error);
    /* Code that frees all it takes is in no live profile, and some imports have nothing else. */
    const hf_metric other_metric =
        metric == HF_ALLOC_BYTES || metric == HF_ALLOC_OBJECTS ? HF_LIVE_BYTES : HF_ALLOC_BYTES;
    if (!status) status = hf_measurement_take(&other, selection, other_metric, at, error);
    if (!status)
        status = hf_missing_builds(&builds, request->query, hf_sites_new(request->query, &site_options),
                                   &measured->rows, &other->rows, metric, error);
    if (status) return status;

    const hf_tally total = hf_profile_total(&measured->rows);
    json_t *rows = json_array();
    for (size_t i = 0; i < MIN(builds->len, limit); i++)
        json_array_append_new(rows, build_json(builds->pdata[i], metric, request->server->suppliers.library));
    out->json = hf_json_selection(selection);
    json_object_update_new(out->json,
                           json_pack("{ss so sI so sI}", "metric", METRICS[metric], "total",
                                     measured->is_known ? hf_json_amount(hf_metric_value(metric, &total)) : json_null(),
                                     "instances", (json_int_t)selection->count, "builds", rows, "omitted",
                                     (json_int_t)(builds->len - json_array_size(rows))));
    return HF_OK;
}

const hf_route hf_route_symbols_missing = {
    "/api/v1/symbols/missing", HF_NAMES(HF_SELECTION_PARAMETERS, "metric", "at", "limit", HF_SITE_PARAMETERS),
    .answer = answer, .role = HF_ROLE_READ};
