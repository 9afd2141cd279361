#include "http/route.h"

#include <math.h>

#include "base/clock.h"
#include "query/timeline.h"
#include "query/top.h"

enum { DEFAULT_FUNCTIONS = 10, MAX_FUNCTIONS = 1000 };

static const char *const AXES[] = {HF_AXIS_NAMES, NULL}, *const KINDS[] = {HF_POINT_KIND_NAMES};

typedef struct {
    hf_axis axis;
    bool with_trees;
    hf_call_tree_options tree_options;
    size_t limit;
    hf_sites *sites;
} question;

static json_t *unless_lacked(const hf_timeline *timeline, uint32_t lacks, json_t *value) {
    if (!(timeline->instance->identity.lacks & lacks)) return value;
    json_decref(value);
    return json_null();
}

static json_t *objects_json(const hf_timeline *timeline, double objects) {
    return unless_lacked(timeline, 1U << HF_LIVE_OBJECTS, hf_json_amount(objects));
}

static const char *axis_name(const hf_timeline *timeline) {
    const bool counts_instructions = timeline->instance && timeline->instance->identity.lacks & HF_COUNTS_INSTRUCTIONS;
    return counts_instructions ? "instructions" : AXES[timeline->axis];
}

static json_t *tree_json(const hf_call_tree *tree, const hf_timeline *timeline) {
    json_t *nodes = json_array();
    for (size_t i = 0; i < tree->count; i++) {
        const hf_call_node *node = &tree->nodes[i];
        json_t *out = hf_json_frame(&(hf_site_frame){.name = node->name, .file = node->file, .line = node->line});
        json_object_update_new(out, json_pack("{si so so so}", "depth", (int)node->depth, "bytes",
                                              hf_json_amount(node->total.bytes), "self_bytes",
                                              hf_json_amount(node->ending.bytes), "objects",
                                              objects_json(timeline, node->total.objects)));
        json_array_append_new(nodes, out);
    }
    return nodes;
}

static json_t *point_json(const hf_timeline_point *point, const hf_timeline *timeline) {
    const double age_s = (double)point->age_ns / HF_NS_PER_S;
    const hf_interval interval = hf_metric_interval(point->kind == HF_POINT_PEAK ? HF_PEAK_BYTES : HF_LIVE_BYTES,
                                                    &point->live, timeline->quality.sample_bytes);
    // clang-format off
    return json_pack("{so so ss so so so so so so so}",
        "x", hf_json_number(timeline->axis == HF_AXIS_TIME ? age_s : (double)point->traffic_bytes),
        "live_bytes", hf_json_amount(point->live.bytes),
        "kind", KINDS[point->kind],
        "low", hf_json_amount(interval.low),
        "high", hf_json_amount(interval.high),
        "live_objects", objects_json(timeline, point->live.objects),
        "extra_bytes", hf_json_amount(point->live.usable_bytes < point->live.bytes
                                          ? NAN : point->live.usable_bytes - point->live.bytes),
        "age_seconds", unless_lacked(timeline, HF_LACKS_AGES, hf_json_number(age_s)),
        "time", unless_lacked(timeline, HF_LACKS_AGES,
            hf_json_time(timeline->instance->progress.birth_ms + (int64_t)(point->age_ns / HF_NS_PER_MS))),
        "traffic_bytes", unless_lacked(timeline, HF_LACKS_TRAFFIC | HF_COUNTS_INSTRUCTIONS,
            hf_json_number((double)point->traffic_bytes)));
    // clang-format on
}

static json_t *snapshots_json(const hf_timeline *timeline, const question *asked) {
    json_t *snapshots = json_array();
    for (const hf_timeline_point *point = timeline->points; point < timeline->points + timeline->count; point++) {
        json_t *out = point_json(point, timeline);
        if (asked->with_trees && point->kind != HF_POINT_PLAIN)
            json_object_set_new(out, "tree", tree_json(&point->tree, timeline));
        json_array_append_new(snapshots, out);
    }
    return snapshots;
}

static json_t *functions_json(const hf_top *top, const hf_timeline *timeline, size_t limit) {
    json_t *functions = json_array();
    for (size_t i = 0; i < MIN(top->count, limit) && top->rows[i]->self.bytes > 0; i++) {
        const hf_tally *self = &top->rows[i]->self;
        json_t *out = hf_json_frame(top->rows[i]->frame);
        json_object_update_new(out, json_pack("{so so so}", "bytes", hf_json_amount(self->bytes), "objects",
                                              objects_json(timeline, self->objects), "share",
                                              hf_json_amount(self->bytes / top->total.bytes)));
        json_array_append_new(functions, out);
    }
    return functions;
}

static json_t *moment_json(const hf_snapshot *snapshot, hf_point_kind kind, const hf_top *top,
                           const hf_timeline *timeline, const question *asked) {
    const hf_timeline_point point = {kind, snapshot->age_ns, snapshot->traffic_bytes, .live = snapshot->live};
    json_t *out = point_json(&point, timeline);
    json_object_set_new(out, "functions", functions_json(top, timeline, asked->limit));
    return out;
}

static hf_status describe_instance(json_t *out, const hf_timeline *timeline, hf_query *query, const question *asked,
                                   hf_error *error) {
    const hf_top_options by_function = {.metric = HF_LIVE_BYTES};
    hf_top at_peak, at_end;
    hf_status status = hf_top_rank(&at_peak, query, asked->sites, &timeline->peak.rows, by_function, error);
    if (!status) status = hf_top_rank(&at_end, query, asked->sites, &timeline->last.rows, by_function, error);
    if (status) return status;
    const hf_instance *instance = timeline->instance;
    hf_quality quality = timeline->quality;
    quality.unnamed_share = at_peak.unnamed_share;
    // clang-format off
    json_object_update_new(out, json_pack("{ss ss ss ss ss so so so}",
        "instance", hf_instance_id_text(instance->identity.instance_id).text,
        "service", instance->identity.service,
        "version", instance->identity.version,
        "host", hf_instance_label(query, instance, "host"),
        "state", hf_state_name(hf_instance_state(instance, hf_query_now_ms(query))),
        "quality", hf_json_quality(&quality),
        "peak", moment_json(&timeline->peak, HF_POINT_PEAK, &at_peak, timeline, asked),
        "last", moment_json(&timeline->last, HF_POINT_DETAILED, &at_end, timeline, asked)));
    // clang-format on
    return HF_OK;
}

static hf_status describe(json_t *out, const hf_selection *selection, const void *context, hf_error *error) {
    const question *asked = context;
    const hf_timeline *timeline;
    const hf_status status = hf_timeline_gather(&timeline, selection, asked->axis,
                                                asked->with_trees ? asked->sites : NULL, asked->tree_options, error);
    if (status) return status;
    json_object_update_new(out, json_pack("{ss? ss sn sn sn sn sn so sn sn so}", "note", timeline->why_none, "axis",
                                          axis_name(timeline), "instance", "service", "version", "host", "state",
                                          "quality", hf_json_quality(&timeline->quality), "peak", "last", "snapshots",
                                          snapshots_json(timeline, asked)));
    return timeline->instance ? describe_instance(out, timeline, selection->query, asked, error) : HF_OK;
}

static hf_status answer(hf_reply *out, hf_request *request, hf_error *error) {
    const hf_site_options site_options = hf_param_site_options(request);
    const question asked = {.axis = hf_param_enum(request, "axis", AXES, HF_AXIS_TIME),
                            .with_trees = hf_param_enum(request, "trees", HF_NAMES("off", "on"), true),
                            .tree_options.min_share = hf_param_number(request, "min_share", 0, 1, HF_DEFAULT_MIN_SHARE),
                            .limit = (size_t)hf_param_integer(request, "limit", 1, MAX_FUNCTIONS, DEFAULT_FUNCTIONS),
                            .sites = hf_sites_new(request->query, &site_options)};
    const hf_status status = hf_param_instance(request, error);
    return status ? status : hf_reply_beside_base(out, request, describe, &asked, error);
}

const hf_route hf_route_timeline = {"/api/v1/timeline",
                                    HF_NAMES("instance", HF_SELECTION_PARAMETERS, HF_BASE_PARAMETERS, "axis", "trees",
                                             "min_share", "limit", HF_SITE_PARAMETERS),
                                    .answer = answer, .role = HF_ROLE_READ};
