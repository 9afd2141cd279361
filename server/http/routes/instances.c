#include "http/route.h"

#include <math.h>

#include "base/clock.h"
#include "query/history.h"
#include "query/imports.h"

enum { MAX_INSTANCES = 100000 };

static json_t *instance_json(const hf_instance *instance, hf_state state) {
    const hf_identity *identity = &instance->identity;
    const hf_progress *progress = &instance->progress;
    const hf_id_text id = hf_instance_id_text(identity->instance_id), parent = hf_instance_id_text(identity->parent_id);
    const double interval_s = (double)identity->push_interval_ns / HF_NS_PER_S;
    // clang-format off
    return json_pack("{ss so ss so ss? so so so so so ss? ss? so so}",
        "id", id.text,
        "labels", hf_json_labels(identity),
        "state", hf_state_name(state),
        "pid", identity->pid ? json_integer(identity->pid) : json_null(),
        "parent", hf_instance_is_forked(instance) ? parent.text : NULL,
        "started", hf_json_time(progress->birth_ms),
        "last_seen", hf_json_time(progress->end_ms),
        "age_seconds", hf_json_number(
            hf_instance_lacks_duration(instance) ? NAN : (double)progress->end_age_ns / HF_NS_PER_S),
        "push_interval_seconds", hf_json_number(identity->imported ? NAN : interval_s),
        "sample_bytes", hf_json_number((double)identity->sample_bytes),
        "allocator", *identity->allocator ? identity->allocator : NULL,
        "warning", *identity->warning ? identity->warning : NULL,
        "clock_skew_seconds", hf_json_number((double)progress->skew_ms / 1000),
        "peak_bytes", hf_json_number(progress->has_peak ? progress->peak_bytes : NAN));
    // clang-format on
}

static json_t *gauge_json(uint64_t bytes) { return hf_json_number(bytes ? (double)bytes : NAN); }

static hf_status add_reading(json_t *out, const hf_selection *selection, const hf_instance *instance, hf_error *error) {
    hf_span last;
    const hf_status status = hf_history_live(NULL, &last, selection->query, instance, selection->range.to_ms, error);
    if (hf_instance_lacks(instance, HF_LIVE_BYTES)) last.live.bytes = last.gauges.inherited.bytes = NAN;
    if (hf_instance_lacks(instance, HF_LIVE_OBJECTS)) last.live.objects = NAN;
    json_object_set_new(out, "reading",
                        json_pack("{so so so so so so}", "time", hf_json_time(last.end_ms), "live_bytes",
                                  hf_json_amount(last.live.bytes), "live_objects", hf_json_amount(last.live.objects),
                                  "inherited_bytes", hf_json_amount(last.gauges.inherited.bytes), "rss_bytes",
                                  gauge_json(last.gauges.rss_bytes), "memory_limit_bytes",
                                  gauge_json(last.gauges.memory_limit_bytes)));
    return status;
}

static hf_status answer(hf_reply *out, hf_request *request, hf_error *error) {
    const int wanted = hf_param_enum(request, "state", HF_NAMES(HF_STATE_NAMES), -1);
    const bool with_readings = hf_param_enum(request, "readings", HF_NAMES("off", "on"), 0);
    const size_t limit = (size_t)hf_param_integer(request, "limit", 1, MAX_INSTANCES, MAX_INSTANCES);
    const hf_selection *selection;
    hf_status status = hf_param_selection(&selection, request, error);
    if (status) return status;

    json_t *instances = json_array();
    json_int_t omitted = 0;
    for (size_t i = selection->count; !status && i--;) {
        const hf_state state = hf_instance_state(selection->instances[i], hf_query_now_ms(request->query));
        if (wanted >= 0 && (int)state != wanted) continue;
        if (json_array_size(instances) == limit) {
            omitted++;
            continue;
        }
        json_t *instance = instance_json(selection->instances[i], state);
        json_array_append_new(instances, instance);
        if (with_readings) status = add_reading(instance, selection, selection->instances[i], error);
    }
    out->json = hf_json_selection(selection);
    json_object_update_new(out->json, json_pack("{so sI}", "instances", instances, "omitted", omitted));
    return status;
}

const hf_route hf_route_instances = {"/api/v1/instances",
                                     HF_NAMES(HF_SELECTION_PARAMETERS, "state", "readings", "limit"), .answer = answer,
                                     .role = HF_ROLE_READ};
