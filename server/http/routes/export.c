/* A selection or a comparison as a file of another tool's format. */
#include "http/routes/compare.h"

#include "export/writers.h"
#include "formats/massif.h"
#include "query/timeline.h"

typedef enum { MASSIF, PPROF, FOLDED, CSV } format;

#define SELECTION "format", "instance", HF_SELECTION_PARAMETERS, HF_SITE_PARAMETERS
#define PROFILE SELECTION, "metric", "at", "seconds"
#define PLAIN_TEXT "text/plain; charset=utf-8"

static const struct {
    const char *content_type, *extension;
    const char *const *parameters; /* For a selection. */
} FORMATS[] = {
    [MASSIF] = {PLAIN_TEXT, "massif", HF_NAMES(SELECTION, "axis", "min_share")},
    [PPROF] = {"application/octet-stream", "pb.gz", HF_NAMES(PROFILE)},
    [FOLDED] = {PLAIN_TEXT, "folded", HF_NAMES(PROFILE)},
    [CSV] = {"text/csv; charset=utf-8", "csv", HF_NAMES(PROFILE, "by")},
};

/* "checkout-1.4", or as much of that as all its instances share. */
static char *stem_of(const hf_selection *selection) {
    const hf_instance *first = selection->instances[0];
    bool one_service = true, one_release = true;
    for (size_t i = 1; i < selection->count; i++) {
        one_service &= selection->instances[i]->service == first->service;
        one_release &= selection->instances[i]->release == first->release;
    }
    return g_strjoin("-", one_service ? first->identity.service : "fleet", one_release ? first->identity.version : NULL,
                     NULL);
}

/* `base` and `detail` may be NULL. */
static void name_file(hf_reply *out, format kind, const hf_selection *base, const hf_selection *selection,
                      const char *detail) {
    g_autofree char *first = base ? stem_of(base) : NULL, *last = stem_of(selection);
    g_snprintf(out->download.name, sizeof out->download.name, "%.48s%s%.48s%s%s.%s", first ? first : "",
               first ? "-vs-" : "", last, detail ? "-" : "", detail ? detail : "", FORMATS[kind].extension);
}

static hf_status export_massif(hf_reply *out, hf_request *request, hf_sites *sites, hf_error *error) {
    const hf_axis axis = hf_param_enum(request, "axis", HF_NAMES(HF_AXIS_NAMES), HF_AXIS_TIME);
    const hf_call_tree_options tree_options = {.from_allocators = true,
                                               .by_line = true,
                                               .min_share =
                                                   hf_param_number(request, "min_share", 0, 1, HF_DEFAULT_MIN_SHARE)};
    const hf_selection *selection;
    const hf_timeline *timeline;
    hf_status status = hf_param_selection(&selection, request, error);
    if (!status) status = hf_timeline_gather(&timeline, selection, axis, sites, tree_options, error);
    if (status) return status;
    if (!timeline->instance) return hf_fail(error, HF_ERR_NOT_FOUND, "%s", timeline->why_none);
    const hf_identity *identity = &timeline->instance->identity;
    const hf_id_text id = hf_instance_id_text(identity->instance_id);
    out->body = hf_massif_write(identity, id.text, hf_query_shortfall_note(request->query), timeline->axis,
                                timeline->points, timeline->count);
    g_snprintf(out->download.name, sizeof out->download.name, "massif.out.%s", id.text);
    return HF_OK;
}

/* pprof's -seconds adds `seconds`, to ask for what was allocated in that long. */
static hf_status select_range(const hf_selection **out, hf_request *request, hf_error *error) {
    const int64_t seconds = hf_param_integer(request, "seconds", 1, INT32_MAX, 0);
    hf_range range = hf_param_range(request, "from", "to");
    if (seconds && range.from_ms != HF_TIME_DEFAULT) hf_param_refuse(request, "seconds", "left out if `from` is given");
    if (seconds)
        range.from_ms =
            (range.to_ms == HF_TIME_DEFAULT ? hf_query_now_ms(request->query) : range.to_ms) - seconds * 1000;
    const hf_status status = hf_params_status(request, error);
    return status ? status : hf_select(out, request->query, hf_param_text(request, "select", ""), range, error);
}

static hf_status write_samples(hf_reply *out, format kind, const hf_samples *samples, const hf_selection *base,
                               const hf_selection *selection, hf_error *error) {
    name_file(out, kind, base, selection, kind == PPROF ? NULL : hf_measure_names[samples->chosen]);
    return (kind == PPROF ? hf_export_pprof : hf_export_folded)(out->body = g_string_new(NULL), samples, error);
}

static hf_status export_profile(hf_reply *out, hf_request *request, format kind, hf_sites *sites, hf_error *error) {
    const char *const *metrics = HF_NAMES(HF_METRIC_NAMES);
    int metric = hf_param_enum(request, "metric", metrics, HF_METRIC_ANY);
    const hf_at at = hf_param_enum(request, "at", HF_NAMES(HF_AT_NAMES), HF_AT_END);
    const hf_by by = hf_param_enum(request, "by", HF_NAMES(HF_BY_NAMES), HF_BY_FUNCTION);
    const hf_selection *selection;
    hf_status status = select_range(&selection, request, error);
    if (status) return status;
    if (kind != CSV) {
        hf_samples samples;
        status = hf_samples_of_selection(&samples, selection, sites, metric, at, kind == PPROF, error);
        return status ? status : write_samples(out, kind, &samples, NULL, selection, error);
    }
    const hf_measurement *measured;
    if ((status = hf_export_measure(&measured, &metric, selection, at, error))) return status;
    const hf_top_options options = {.metric = metric, .by = by};
    hf_top top;
    if ((status = hf_top_rank(&top, request->query, sites, &measured->rows, options, error))) return status;
    name_file(out, kind, NULL, selection, metrics[metric]);
    return hf_export_top_csv(out->body = g_string_new(NULL), request->query, &top, options,
                             measured->quality.sample_bytes, error);
}

static hf_status export_comparison(hf_reply *out, hf_request *request, format kind, hf_error *error) {
    if (kind == MASSIF) hf_param_refuse(request, "format", "pprof, folded or csv for a comparison");
    hf_params_allow_only(request, HF_NAMES("format", HF_SIDE_PARAMETERS, "metric", HF_STUDY_PARAMETERS),
                         "a comparison, whose sides are `base` and `head`");
    hf_comparison_options options = hf_param_comparison(request);
    if (kind == CSV) options.limit = SIZE_MAX;
    hf_status status = hf_param_measures(&options.measures, request, error);
    if (kind == FOLDED && options.measures & (options.measures - 1))
        hf_param_refuse(request, "metric", "a single one for folded stacks");
    g_autoptr(hf_comparison) comparison = NULL;
    if (!status) status = hf_params_status(request, error);
    if (!status) status = hf_comparison_new(&comparison, request->query, &options, error);
    if (status) return status;
    const hf_selection *base = comparison->selections[HF_BASE], *head = comparison->selections[HF_HEAD];
    if (kind == CSV) {
        name_file(out, kind, base, head, NULL);
        return hf_export_comparison_csv(out->body = g_string_new(NULL), comparison, error);
    }
    hf_samples samples;
    status = hf_samples_of_comparison(&samples, comparison, error);
    return status ? status : write_samples(out, kind, &samples, base, head, error);
}

static hf_status answer(hf_reply *out, hf_request *request, hf_error *error) {
    const char *name = hf_param_required(request, "format");
    const format kind = hf_param_enum(request, "format", HF_NAMES("massif", "pprof", "folded", "csv"), MASSIF);
    out->content_type = FORMATS[kind].content_type;
    for (const char *const *side = HF_NAMES(HF_SIDE_PARAMETERS); *side; side++)
        if (hf_param_text(request, *side, NULL)) return export_comparison(out, request, kind, error);

    g_autofree char *what = g_strdup_printf("one selection as %.20s", name);
    hf_params_allow_only(request, FORMATS[kind].parameters, what);
    const hf_site_options site_options = hf_param_site_options(request);
    const hf_status status = hf_param_instance(request, error);
    if (status) return status;
    hf_sites *sites = hf_sites_new(request->query, &site_options);
    return kind == MASSIF ? export_massif(out, request, sites, error)
                          : export_profile(out, request, kind, sites, error);
}

const hf_route hf_route_export = {"/api/v1/export",
                                  HF_NAMES("format", "instance", HF_SELECTION_PARAMETERS, "metric", "at", "by",
                                           "seconds", "axis", "min_share", HF_SIDE_PARAMETERS, HF_STUDY_PARAMETERS),
                                  .answer = answer, .is_read_by_pprof = true, .role = HF_ROLE_READ};
