#include "http/route.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "query/series.h"

enum { DEFAULT_PARTS = 10, MAX_PARTS = 100 };

/* The peak has no series; the resident set takes its place. */
enum { RSS = HF_PEAK_BYTES };
static const char *const METRICS[] = {"alloc_bytes", "alloc_objects", "live_bytes", "live_objects", "rss_bytes", NULL};

/* Trims the names, and moves the one that splits rows to `out_split`. */
static hf_status read_grouping(char **out_split, char **names, const hf_selection *selection, hf_error *error) {
    if (g_strv_length(names) > HF_MAX_GROUP_LABELS)
        return hf_fail(error, HF_ERR_LIMIT, "`group_by` names more than %d labels", HF_MAX_GROUP_LABELS);
    for (char **name = names; *name;) {
        if (!g_regex_match_simple("^[a-zA-Z_][a-zA-Z0-9_]*$", g_strstrip(*name), 0, 0))
            return hf_fail(error, HF_ERR_MALFORMED,
                           "`group_by` has \"%.64s\"; it takes labels' names or `function`, with commas between",
                           *name);
        bool splits = strcmp(*name, HF_SPLIT_FUNCTION) == 0;
        const hf_status status = splits ? HF_OK : hf_selection_has_row_label(&splits, selection, *name, error);
        if (status) return status;
        if (splits && *out_split)
            return hf_fail(
                error, HF_ERR_MALFORMED,
                "`group_by` takes only one of `function`, `heap` and the threads' labels; it has `%s` and `%s`",
                *out_split, *name);
        if (splits) {
            *out_split = *name;
            memmove(name, name + 1, (g_strv_length(name + 1) + 1) * sizeof *name);
        } else {
            name++;
        }
    }
    return HF_OK;
}

static json_t *series_json(const hf_series *series, const hf_series_set *set, const hf_selection *selection,
                           const hf_series_options *options) {
    json_t *labels = json_object(), *points = json_array();
    for (const char *const *names = options->labels; *names; names++)
        json_object_set_new(labels, *names, json_string(hf_instance_label(selection->query, series->member, *names)));
    if (series->part) json_object_set_new(labels, options->split, json_string(series->part));
    for (size_t step = 0; step < set->steps; step++) {
        if (isnan(series->values[step])) continue;
        const int64_t time_ms = MIN(set->first_end_ms + (int64_t)step * set->step_ms, selection->range.to_ms);
        json_array_append_new(points, json_pack("[oo]", hf_json_time(time_ms), hf_json_amount(series->values[step])));
    }
    return json_pack("{so so}", "labels", labels, "points", points);
}

static hf_status answer(hf_reply *out, hf_request *request, hf_error *error) {
    const int metric = hf_param_enum(request, "metric", METRICS, HF_LIVE_BYTES);
    const int64_t step_ns = hf_param_duration_ns(request, "step", -1);
    const hf_site_options site_options = hf_param_site_options(request);
    g_auto(GStrv) labels = g_strsplit(hf_param_text(request, "group_by", ""), ",", HF_MAX_GROUP_LABELS + 1);
    hf_series_options options = {.metric = metric == RSS ? HF_LIVE_BYTES : (hf_metric)metric,
                                 .rss = metric == RSS,
                                 .step_ms = MAX(step_ns, 0) / HF_NS_PER_MS,
                                 .labels = (const char *const *)labels,
                                 .function = hf_param_text(request, "function", NULL),
                                 .sites = hf_sites_new(request->query, &site_options),
                                 .parts = (size_t)hf_param_integer(request, "limit", 1, MAX_PARTS, DEFAULT_PARTS)};
    g_autofree char *split = NULL;
    const hf_selection *selection;
    hf_status status = hf_param_selection(&selection, request, error);
    if (!status) status = read_grouping(&split, labels, selection, error);
    if (!status && split && strcmp(split, HF_HEAP_LABEL) == 0)
        status = hf_select_all_heaps(&selection, selection, error);
    if (status) return status;
    if (step_ns >= 0 && !options.step_ms) return hf_fail(error, HF_ERR_MALFORMED, "`step` must be at least 1ms");
    if (split && options.rss) return hf_fail(error, HF_ERR_MALFORMED, "rss_bytes cannot be grouped by `%s`", split);
    if (options.function && (split || options.rss))
        return hf_fail(error, HF_ERR_MALFORMED, "`function` cannot be combined with `%s`",
                       split ? split : METRICS[RSS]);
    options.split = options.function ? "part" : split;
    hf_series_set set;
    if ((status = hf_series_gather(&set, selection, &options, error))) return status;

    json_t *series = json_array();
    for (size_t i = 0; i < set.count; i++)
        json_array_append_new(series, series_json(&set.series[i], &set, selection, &options));
    selection = hf_selection_prune_imports(selection, options.metric);
    if (!hf_metric_is_live(options.metric)) selection = hf_selection_prune_untimed(selection, false);
    out->json = hf_json_selection(selection);
    json_object_update_new(out->json, json_pack("{ss so so so}", "metric", METRICS[metric], "step",
                                                hf_json_number(set.step_ms ? (double)set.step_ms / 1000 : NAN),
                                                "quality", hf_json_quality(&set.quality), "series", series));
    return HF_OK;
}

const hf_route hf_route_series = {
    "/api/v1/series",
    HF_NAMES(HF_SELECTION_PARAMETERS, "metric", "step", "group_by", "function", "limit", HF_SITE_PARAMETERS),
    .answer = answer, .role = HF_ROLE_READ};
