#include "compare/trend.h"
#include "http/routes/compare.h"

enum { MOST_RELEASES = 200, USUAL_RELEASES = 20 };

static json_t *step_json(const hf_release *release) {
    if (!release->has_step) return json_null();
    json_t *out = json_object();
    hf_json_set_change(out, &release->step);
    json_object_set_new(out, "verdict", json_string(hf_verdict_name(release->verdict)));
    return out;
}

static json_t *release_json(const hf_release *release, const hf_cohort *cohort) {
    return json_pack("{so so sI so so so so so}", "version", hf_json_text(release->version), "first_seen",
                     hf_json_time(release->first_seen_ms), "instances", (json_int_t)cohort->quality.instances, "value",
                     hf_json_number(release->value.value), "low", hf_json_number(release->value.low), "high",
                     hf_json_number(release->value.high), "step", step_json(release), "quality",
                     hf_json_cohort_quality(cohort));
}

static json_t *trend_json(const hf_trend *trend, const hf_trend_options *options) {
    json_t *out = hf_json_selection(trend->selection), *releases = json_array();
    for (guint i = 0; i < trend->releases->len; i++)
        json_array_append_new(
            releases, release_json(&g_array_index(trend->releases, hf_release, i), hf_study_cohort(&trend->study, i)));
    hf_json_set_study(out, &trend->study, hf_measure_bit(trend->measure));
    json_object_update_new(out, json_pack("{ss so so so sI so}", "metric", hf_measure_names[trend->measure], "function",
                                          hf_json_text(options->function), "per",
                                          hf_json_text(hf_study_per(&trend->study, trend->measure)), "min_effect",
                                          hf_json_number(options->min_effect), "omitted", (json_int_t)trend->omitted,
                                          "releases", releases));
    return out;
}

static hf_status answer(hf_reply *out, hf_request *request, hf_error *error) {
    hf_trend_options options = {.selector = hf_param_required(request, "select")};
    options.range = hf_param_range(request, "from", "to");
    const int measure = hf_param_enum(request, "metric", hf_measure_names, HF_MEASURE_COUNT);
    options.measures =
        measure == HF_MEASURE_COUNT ? ~hf_measure_bit(HF_MEASURE_USABLE_BYTES) : hf_measure_bit((hf_measure)measure);
    options.function = hf_param_text(request, "function", HF_TOTAL_NAME);
    options.study = hf_param_study_options(request);
    options.min_effect = hf_param_min_effect(request);
    options.limit = (size_t)hf_param_integer(request, "limit", 1, MOST_RELEASES, USUAL_RELEASES);
    g_autoptr(hf_trend) trend = NULL;
    hf_status status = hf_params_status(request, error);
    if (!status) status = hf_trend_new(&trend, request->query, &options, error);
    if (!status) out->json = trend_json(trend, &options);
    return status;
}

const hf_route hf_route_trend = {"/api/v1/trend",
                                 HF_NAMES("select", "from", "to", "metric", "function", "limit", HF_STUDY_PARAMETERS),
                                 .answer = answer, .role = HF_ROLE_READ};
