#include "http/flame.h"

#include "compare/stacks.h"
#include "http/routes/compare.h"

static void set_figures(json_t *out, const hf_call_node *node, const void *unused) {
    (void)unused;
    json_object_update_new(
        out, json_pack("{so so}", "base", hf_json_amount(node->base), "head", hf_json_amount(node->total.bytes)));
}

static hf_status answer(hf_reply *out, hf_request *request, hf_error *error) {
    hf_comparison_options options = hf_param_comparison(request);
    const hf_measure measure = hf_param_enum(request, "metric", hf_measure_names, HF_MEASURE_ALLOC_BYTES);
    options.measures = hf_measure_bit(measure);
    const hf_flame_options flame_options = hf_param_flame_options(request);
    g_autoptr(hf_comparison) comparison = NULL;
    hf_status status = hf_params_status(request, error);
    if (!status) status = hf_comparison_new(&comparison, request->query, &options, error);
    if (status) return status;
    if (comparison->unjudged) return hf_fail(error, HF_ERR_NOT_FOUND, "%s", comparison->reason);
    out->json = json_pack("{ss so}", "metric", hf_measure_names[measure], "per",
                          hf_json_text(hf_study_per(&comparison->study, measure)));
    return hf_json_set_flame(out->json, request->query, hf_comparison_stacks(comparison, measure), &flame_options,
                             set_figures, NULL, error);
}

const hf_route hf_route_compare_flamegraph = {
    "/api/v1/compare/flamegraph", HF_NAMES(HF_SIDE_PARAMETERS, "metric", HF_STUDY_PARAMETERS, HF_FLAME_PARAMETERS),
    .answer = answer, .role = HF_ROLE_READ};
