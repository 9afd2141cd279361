#include "http/route.h"

#include <math.h>

#include "base/clock.h"
#include "query/gc.h"
#include "summary/size_class.h"

static json_t *ms_json(double ns) { return hf_json_number(round(ns) / HF_NS_PER_MS); }

static double known_if(bool is_known, uint64_t value) { return is_known ? (double)value : NAN; }

static json_t *histogram_json(const hf_collections *kind) {
    json_t *classes = json_array();
    for (unsigned i = 0; i < HF_PAUSE_CLASS_COUNT; i++) {
        if (!kind->pauses[i]) continue;
        // clang-format off
        json_array_append_new(classes, json_pack("{so so so}",
            "min_ms", ms_json((double)hf_size_class_min(i)),
            "max_ms", ms_json(known_if(i + 1 < HF_PAUSE_CLASS_COUNT, hf_size_class_max(i))),
            "count", hf_json_number((double)kind->pauses[i])));
        // clang-format on
    }
    return classes;
}

static json_t *kind_json(const hf_gc_report *report, hf_gc_kind_index index) {
    const hf_collections *kind = &report->all.kinds[index], *timed = &report->timed.kinds[index];
    const bool is_known = report->quality.instances;
    const double seconds = report->timed_seconds;
    // clang-format off
    return json_pack("{so so so so so so so so so so so so so so so so so}",
        "count", hf_json_number(known_if(is_known, kind->count)),
        "per_second", hf_json_amount((double)timed->count / seconds),
        "overflows", hf_json_number(known_if(is_known, kind->overflows)),
        "pause_ms_total", ms_json(known_if(is_known, kind->pause_total_ns)),
        "pause_ms_mean", ms_json((double)kind->pause_total_ns / (double)kind->count),
        "pause_ms_p50", ms_json(hf_pause_percentile_ns(kind, 0.5)),
        "pause_ms_p90", ms_json(hf_pause_percentile_ns(kind, 0.9)),
        "pause_ms_p99", ms_json(hf_pause_percentile_ns(kind, 0.99)),
        "pause_ms_p999", ms_json(hf_pause_percentile_ns(kind, 0.999)),
        "pause_ms_max", ms_json(known_if(kind->count, kind->pause_max_ns)),
        "paused_share", hf_json_amount((double)timed->pause_total_ns / HF_NS_PER_S / seconds),
        "work_ms_total", ms_json(known_if(report->extras.work_ns[index], report->extras.work_ns[index])),
        "bridge_ms_total", ms_json(known_if(kind->bridge_count, kind->bridge_total_ns)),
        "bridge_ms_max", ms_json(known_if(kind->bridge_count, kind->bridge_max_ns)),
        "promoted_bytes", hf_json_number(known_if(kind->promoted_count, kind->promoted_bytes)),
        "promoted_bytes_per_second", hf_json_amount(known_if(timed->promoted_count, timed->promoted_bytes) / seconds),
        "pauses", histogram_json(kind));
    // clang-format on
}

static json_t *level_json(hf_gc_level level) { return hf_json_number(level.instances ? level.bytes : NAN); }

static json_t *space_json(const hf_gc_report *report, hf_gc_size before, hf_gc_size after) {
    const bool is_known = report->all.known_sizes & (1u << before | 1u << after);
    // clang-format off
    return json_pack("{sI so so so}",
        "instances", (json_int_t)report->sizes[after].instances,
        "before_bytes", level_json(report->sizes[before]),
        "after_bytes", level_json(report->sizes[after]),
        "peak_bytes", hf_json_number(known_if(is_known, report->all.largest_bytes[hf_gc_space_of(after)])));
    // clang-format on
}

static json_t *pauses_json(const hf_gc_pauses *pauses) {
    // clang-format off
    return json_pack("{so so so}",
        "count", hf_json_number((double)pauses->count),
        "pause_ms_total", ms_json((double)pauses->pause_total_ns),
        "pause_ms_max", ms_json(known_if(pauses->count, pauses->pause_max_ns)));
    // clang-format on
}

static json_t *points_json(const hf_gc_report *report, int64_t to_ms) {
    json_t *points = json_array();
    for (size_t step = 0; step < report->steps; step++) {
        const hf_gc_point *point = &report->points[step];
        if (!point->has_data) continue;
        // clang-format off
        json_array_append_new(points, json_pack("{so so so so so so}",
            "time", hf_json_time(MIN(report->first_end_ms + (int64_t)step * report->step_ms, to_ms)),
            "minor", pauses_json(&point->kinds[HF_GC_KIND_MINOR]),
            "major", pauses_json(&point->kinds[HF_GC_KIND_MAJOR]),
            "promoted_bytes", hf_json_number(known_if(point->promoted_count, point->promoted_bytes)),
            "major_heap_bytes", level_json(point->sizes[HF_GC_MAJOR_AFTER]),
            "large_object_bytes", level_json(point->sizes[HF_GC_LARGE_AFTER])));
        // clang-format on
    }
    return points;
}

static json_t *hint_json(const hf_gc_scans *scans) {
    if (!scans->starved) return json_null();
    return json_sprintf("The collector's threads ran short of work on %zu of %zu instances: late in the cycle they "
                        "copied less and waited more. Look for a long linked list or one huge array, which only one "
                        "thread can scan, or use fewer threads.",
                        scans->starved_instances, scans->instances);
}

static json_t *scan_json(const hf_gc_scans *scans) {
    if (!scans->instances) return json_null();
    const double instances = (double)scans->instances;
    json_t *records = json_array();
    for (const hf_scan_stretch *s = scans->stretches; s < scans->stretches + scans->count; s++)
        // clang-format off
        json_array_append_new(records, json_pack("{so so so so so so so so so so}",
            "end_ms", ms_json(s->end_ns / instances),
            "copied_slots", hf_json_amount(s->copied_slots),
            "scanned_slots", hf_json_amount(s->scanned_slots),
            "copied_per_scanned", hf_json_amount(s->copied_slots / s->scanned_slots),
            "waits", hf_json_amount(s->waits),
            "updates", hf_json_amount(s->updates),
            "waits_per_update", hf_json_amount(s->waits / s->updates),
            "threads", hf_json_amount(s->threads / instances),
            "scan_lists", hf_json_amount(s->scan_lists / instances),
            "queued_caches", hf_json_amount(s->queued_caches / instances)));
    return json_pack("{sI sI ss? so so}",
        "instances", (json_int_t)scans->instances,
        "starved_instances", (json_int_t)scans->starved_instances,
        "starved_instance", scans->starved ? hf_instance_id_text(scans->starved->identity.instance_id).text : NULL,
        "hint", hint_json(scans),
        "records", records);
    // clang-format on
}

static hf_status describe(json_t *out, const hf_selection *selection, const void *step_ms, hf_error *error) {
    const hf_gc_report *report;
    const hf_status status = hf_gc_gather(&report, selection, *(const int64_t *)step_ms, error);
    if (status) return status;
    if (selection->count && !report->quality.instances && !report->scans.instances)
        json_object_set_new(
            out, "note",
            json_string("no selected instance has reported a garbage collection; a runtime reports "
                        "them through heapfleet.h, and `heapfleet import` reads the logs of Mono and OpenJ9"));
    const uint64_t allocated_bytes = report->extras.allocated_bytes, timed_bytes = report->timed_extras.allocated_bytes;
    // clang-format off
    json_object_update_new(out, json_pack("{so so so so so so so so so so so so}",
        "quality", hf_json_quality(&report->quality),
        "instance_seconds", hf_json_amount(report->timed_seconds > 0 ? report->timed_seconds : NAN),
        "allocated_bytes", hf_json_number(known_if(allocated_bytes, allocated_bytes)),
        "allocated_bytes_per_second", hf_json_amount(known_if(timed_bytes, timed_bytes) / report->timed_seconds),
        "capacity_bytes", level_json(report->capacity),
        "minor", kind_json(report, HF_GC_KIND_MINOR),
        "major", kind_json(report, HF_GC_KIND_MAJOR),
        "major_heap", space_json(report, HF_GC_MAJOR_BEFORE, HF_GC_MAJOR_AFTER),
        "large_objects", space_json(report, HF_GC_LARGE_BEFORE, HF_GC_LARGE_AFTER),
        "step", hf_json_number(report->step_ms ? (double)report->step_ms / 1000 : NAN),
        "points", points_json(report, selection->range.to_ms),
        "scan", scan_json(&report->scans)));
    // clang-format on
    return HF_OK;
}

static hf_status answer(hf_reply *out, hf_request *request, hf_error *error) {
    const int64_t step_ns = hf_param_duration_ns(request, "step", -1), step_ms = MAX(step_ns, 0) / HF_NS_PER_MS;
    if (step_ns >= 0 && !step_ms) return hf_fail(error, HF_ERR_MALFORMED, "`step` must be at least 1ms");
    return hf_reply_beside_base(out, request, describe, &step_ms, error);
}

const hf_route hf_route_gc = {"/api/v1/gc", HF_NAMES(HF_SELECTION_PARAMETERS, HF_BASE_PARAMETERS, "step"),
                              .answer = answer, .role = HF_ROLE_READ};
