#include "http/flame.h"

#include <math.h>

#include "query/measure.h"
#include "query/timeline.h"

static const char *const METRICS[] = {HF_METRIC_NAMES, NULL}, *const ATS[] = {HF_AT_NAMES, NULL};

typedef struct {
    hf_metric metric;
    uint64_t sample_bytes;
    bool is_inverted;
} reading;

static void set_figures(json_t *out, const hf_call_node *node, const void *context) {
    const reading *read = context;
    const hf_interval interval = hf_metric_interval(read->metric, &node->total, read->sample_bytes);
    json_object_update_new(out,
                           json_pack("{so so so}", "total", hf_json_amount(hf_metric_value(read->metric, &node->total)),
                                     "low", hf_json_amount(interval.low), "high", hf_json_amount(interval.high)));
    if (!node->name) return;
    json_object_set_new(out, "self",
                        hf_json_amount(read->is_inverted ? NAN : hf_metric_value(read->metric, &node->ending)));
}

/* Its rows belong to the query. */
static hf_status take_snapshot(hf_measurement *out, const hf_selection *selection, hf_metric metric, hf_axis axis,
                               double x, hf_error *error) {
    if (!hf_metric_is_live(metric))
        return hf_fail(error, HF_ERR_MALFORMED, "a `snapshot` has only live_bytes and live_objects");
    const hf_timeline *timeline;
    const hf_status status = hf_timeline_gather(&timeline, selection, axis, NULL, (hf_call_tree_options){0}, error);
    if (status) return status;
    if (!timeline->instance) return hf_fail(error, HF_ERR_NOT_FOUND, "%s", timeline->why_none);
    const hf_snapshot *snapshot = hf_timeline_detailed_at(timeline, x);
    if (!snapshot)
        return hf_fail(error, HF_ERR_NOT_FOUND,
                       "the timeline has no detailed snapshot at %.15g; it may have been culled", x);
    *out = (hf_measurement){true, snapshot->rows, timeline->quality, .time_ms = HF_TIME_DEFAULT};
    out->quality.samples = snapshot->live.samples;
    return HF_OK;
}

static double unnamed_share(const GArray *stacks) {
    double bytes = 0, unnamed_bytes = 0;
    for (guint i = 0; i < stacks->len; i++) {
        const hf_call_stack *stack = &g_array_index(stacks, hf_call_stack, i);
        bytes += stack->tally.bytes;
        if (!stack->frames[0]->named) unnamed_bytes += stack->tally.bytes;
    }
    return bytes > 0 ? unnamed_bytes / bytes : 0;
}

static hf_status answer(hf_reply *out, hf_request *request, hf_error *error) {
    const hf_metric metric = hf_param_enum(request, "metric", METRICS, HF_LIVE_BYTES);
    const hf_at at = hf_param_enum(request, "at", ATS, HF_AT_END);
    const hf_axis axis = hf_param_enum(request, "axis", HF_NAMES(HF_AXIS_NAMES), HF_AXIS_TIME);
    const double x = hf_param_number(request, "snapshot", 0, (double)UINT64_MAX, NAN);
    const hf_site_options site_options = hf_param_site_options(request);
    hf_flame_options options = hf_param_flame_options(request);
    options.tree.by_objects = hf_metric_is_objects(metric);
    const hf_selection *selection;
    hf_measurement snapshot = {0};
    const hf_measurement *measured = &snapshot;
    GArray *stacks;
    hf_status status = hf_param_instance(request, error);
    if (!status) status = hf_param_selection(&selection, request, error);
    if (!status)
        status = isnan(x) ? hf_measurement_take(&measured, selection, metric, at, error)
                          : take_snapshot(&snapshot, selection, metric, axis, x, error);
    if (!status)
        status = hf_call_stacks_read(&stacks, request->query, hf_sites_new(request->query, &site_options),
                                     &measured->rows, error);
    if (status) return status;

    hf_quality quality = measured->quality;
    quality.unnamed_share = unnamed_share(stacks);
    out->json = hf_json_selection(selection);
    json_object_update_new(out->json, json_pack("{ss ss? so so}", "metric", METRICS[metric], "at",
                                                hf_metric_is_live(metric) && isnan(x) ? ATS[at] : NULL, "time",
                                                hf_json_time(measured->time_ms), "quality", hf_json_quality(&quality)));
    const reading read = {metric, quality.sample_bytes, options.tree.from_allocators};
    status = hf_json_set_flame(out->json, request->query, stacks, &options, set_figures, &read, error);
    if (!measured->is_known)
        json_object_update_new(out->json, json_pack("{sn sn sn sn}", "total", "low", "high", "matched"));
    return status;
}

const hf_route hf_route_flamegraph = {"/api/v1/flamegraph",
                                      HF_NAMES("instance", HF_SELECTION_PARAMETERS, "metric", "at", "snapshot", "axis",
                                               HF_FLAME_PARAMETERS, HF_SITE_PARAMETERS),
                                      .answer = answer, .role = HF_ROLE_READ};
