#include "http/route.h"

#include <math.h>

#include "base/clock.h"
#include "query/measure.h"
#include "query/top.h"

enum { DEFAULT_ROWS = 50, MAX_ROWS = 100000 };
/* Long names on deep stacks would otherwise let one answer take gigabytes. */
enum { MAX_STACK_TEXT_BYTES = 64 << 20 };

static const char *const METRICS[] = {HF_METRIC_NAMES, NULL}, *const ATS[] = {HF_AT_NAMES, NULL},
                         *const BYS[] = {HF_BY_NAMES, NULL}, *const SORTS[] = {"self", "total", NULL};

static json_t *figures_json(const hf_tally *total, hf_metric metric, uint64_t sample_bytes) {
    const hf_interval interval = hf_metric_interval(metric, total, sample_bytes);
    return json_pack("{so so so}", "total", hf_json_amount(hf_metric_value(metric, total)), "low",
                     hf_json_amount(interval.low), "high", hf_json_amount(interval.high));
}

static json_t *row_json(const hf_top_row *row, hf_top_options options, uint64_t sample_bytes) {
    g_autofree char *name = hf_top_row_name(row, options.by);
    json_t *out = hf_json_frame(row->frame);
    json_object_set_new(out, "name", json_string(name));
    json_object_update_new(out, json_pack("{ss so}", "function", row->frame->name, "self",
                                          hf_json_amount(hf_metric_value(options.metric, &row->self))));
    json_object_update_new(out, figures_json(&row->total, options.metric, sample_bytes));
    const hf_interval self = hf_metric_interval(options.metric, &row->self, sample_bytes);
    json_object_update_new(
        out, json_pack("{so so}", "self_low", hf_json_amount(self.low), "self_high", hf_json_amount(self.high)));
    json_object_update_new(out,
                           json_pack("{so so so so so}", "self_bytes", hf_json_amount(row->self.bytes), "self_objects",
                                     hf_json_amount(row->self.objects), "total_bytes", hf_json_amount(row->total.bytes),
                                     "total_objects", hf_json_amount(row->total.objects), "samples",
                                     hf_json_number(round(row->total.samples))));
    if (options.by != HF_BY_STACK) return out;
    json_object_update_new(
        out, json_pack("{so sb}", "frames", hf_json_frames(row->site), "truncated", row->site->truncated));
    return out;
}

static json_t *rows_json(const hf_top *top, hf_top_options options, size_t limit, uint64_t sample_bytes) {
    json_t *rows = json_array();
    for (size_t i = 0, text_bytes = 0; i < MIN(top->count, limit) && text_bytes < MAX_STACK_TEXT_BYTES; i++) {
        json_t *row = row_json(top->rows[i], options, sample_bytes);
        text_bytes += 2 * json_string_length(json_object_get(row, "name")) +
                      256 * json_array_size(json_object_get(row, "frames"));
        json_array_append_new(rows, row);
    }
    return rows;
}

static void blank_other_unit(json_t *rows, hf_metric metric) {
    const bool counts = hf_metric_is_objects(metric);
    for (size_t i = 0; i < json_array_size(rows); i++)
        json_object_update_new(json_array_get(rows, i), json_pack("{sn sn}", counts ? "self_bytes" : "self_objects",
                                                                  counts ? "total_bytes" : "total_objects"));
}

static json_t *peak_json(const hf_measurement *measured) {
    const hf_instance *instance = measured->instance;
    return json_pack("{ss so}", "instance", hf_instance_id_text(instance->identity.instance_id).text, "time",
                     hf_json_time(instance->progress.birth_ms + (int64_t)(measured->peak_age_ns / HF_NS_PER_MS)));
}

static hf_status answer(hf_reply *out, hf_request *request, hf_error *error) {
    const hf_top_options options = {.metric = hf_param_enum(request, "metric", METRICS, HF_LIVE_BYTES),
                                    .function = hf_param_text(request, "function", NULL),
                                    .search = hf_param_text(request, "search", NULL),
                                    .by = hf_param_enum(request, "by", BYS, HF_BY_FUNCTION),
                                    .by_total = hf_param_enum(request, "sort", SORTS, 0)};
    const hf_at at = hf_param_enum(request, "at", ATS, HF_AT_END);
    const size_t limit = (size_t)hf_param_integer(request, "limit", 1, MAX_ROWS, DEFAULT_ROWS);
    const hf_site_options site_options = hf_param_site_options(request);
    const hf_selection *selection;
    const hf_measurement *measured;
    hf_top top;
    hf_status status = hf_param_selection(&selection, request, error);
    if (!status) status = hf_measurement_take(&measured, selection, options.metric, at, error);
    if (!status)
        status = hf_top_rank(&top, request->query, hf_sites_new(request->query, &site_options), &measured->rows,
                             options, error);
    if (status) return status;

    hf_quality quality = measured->quality;
    quality.unnamed_share = top.unnamed_share;
    json_t *rows = rows_json(&top, options, limit, quality.sample_bytes);
    if (measured->lacks_other_unit) blank_other_unit(rows, options.metric);
    out->json = hf_json_selection(hf_selection_prune_imports(selection, options.metric));
    json_object_update_new(out->json,
                           json_pack("{ss ss? ss ss so sn}", "metric", METRICS[options.metric], "at",
                                     hf_metric_is_live(options.metric) ? ATS[at] : NULL, "by", BYS[options.by], "sort",
                                     SORTS[options.by_total], "time", hf_json_time(measured->time_ms), "instance"));
    json_object_update_new(out->json, figures_json(&top.total, options.metric, quality.sample_bytes));
    if (!measured->is_known) json_object_update_new(out->json, json_pack("{sn sn sn}", "total", "low", "high"));
    if (measured->instance) json_object_update_new(out->json, peak_json(measured));
    json_object_update_new(out->json, json_pack("{so so sI}", "quality", hf_json_quality(&quality), "rows", rows,
                                                "omitted", (json_int_t)(top.count - json_array_size(rows))));
    return HF_OK;
}

const hf_route hf_route_top = {
    "/api/v1/top",
    HF_NAMES(HF_SELECTION_PARAMETERS, "metric", "at", "by", "sort", "function", "search", "limit", HF_SITE_PARAMETERS),
    .answer = answer, .role = HF_ROLE_READ};
