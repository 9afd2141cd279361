#include "http/routes/compare.h"

#include <math.h>

hf_study_options hf_param_study_options(hf_request *request) {
    const int64_t warmup_ns = hf_param_duration_ns(request, "warmup", HF_WARMUP_DEFAULT);
    return (hf_study_options){hf_param_text(request, "per", NULL), warmup_ns, hf_param_site_options(request)};
}

double hf_param_min_effect(hf_request *request) { return hf_param_number(request, "min_effect", 0, 100, 0.05); }

hf_comparison_options hf_param_comparison(hf_request *request) {
    hf_comparison_options options = {.limit = 1};
    options.selectors[HF_BASE] = hf_param_required(request, "base");
    options.selectors[HF_HEAD] = hf_param_required(request, "head");
    options.ranges[HF_BASE] = hf_param_range(request, "base_from", "base_to");
    options.ranges[HF_HEAD] = hf_param_range(request, "head_from", "head_to");
    options.study = hf_param_study_options(request);
    options.min_effect = hf_param_min_effect(request);
    return options;
}

hf_status hf_param_measures(unsigned *out, const hf_request *request, hf_error *error) {
    g_auto(GStrv) names = g_strsplit(hf_param_text(request, "metric", ""), ",", 0);
    hf_status status = HF_OK;
    for (char **name = names; !status && *name; name++) {
        hf_measure measure = 0;
        status = hf_measure_parse(&measure, g_strstrip(*name), "`metric`", error);
        *out |= hf_measure_bit(measure);
    }
    return status;
}

void hf_json_set_study(json_t *answer, const hf_study *study, unsigned measures) {
    json_t *notes = json_array();
    for (guint i = 0; i < study->notes->len; i++) json_array_append_new(notes, hf_json_text(study->notes->pdata[i]));
    const bool has_live = measures & hf_reading_measures(HF_READING_LIVE);
    json_object_update_new(answer, json_pack("{so so so so}", "notes", notes, "per", hf_json_text(study->unit),
                                             "age_seconds", hf_json_number(has_live ? study->age_s : NAN),
                                             "warmup_seconds", hf_json_number(study->warmup_s)));
}

void hf_json_set_change(json_t *object, const hf_change *change) {
    const bool has_base = change->base > 0;
    json_object_set_new(object, "change", hf_json_number(has_base ? change->change : NAN));
    json_object_set_new(object, "low", hf_json_number(has_base ? change->low : NAN));
    json_object_set_new(object, "high", hf_json_number(has_base ? change->high : NAN));
}

json_t *hf_json_cohort_quality(const hf_cohort *cohort) {
    json_t *out = hf_json_quality(&cohort->quality);
    json_object_set_new(out, "compared_instances", hf_json_number((double)cohort->compared_instances));
    return out;
}
