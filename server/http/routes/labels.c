#include "http/route.h"

#include <string.h>

#include "query/labels.h"
#include "query/measure.h"

enum { DEFAULT_VALUES = 100, MAX_VALUES = 10000 };

static const char *const METRICS[] = {HF_METRIC_NAMES, NULL};

static double amount_of(const hf_label_use *use, hf_metric metric) {
    return use->of_rows ? hf_metric_value(metric, &use->tally) : (double)use->instances;
}

static int compare_names(const hf_label_use *a, const hf_label_use *b) {
    return a->of_rows != b->of_rows ? a->of_rows - b->of_rows : strcmp(a->name, b->name);
}

static int compare_uses(const void *left, const void *right, void *metric) {
    const double a = amount_of(left, *(hf_metric *)metric), b = amount_of(right, *(hf_metric *)metric);
    const int order = compare_names(left, right);
    if (order || a != b) return order ? order : (a < b) - (a > b);
    return strcmp(((const hf_label_use *)left)->value, ((const hf_label_use *)right)->value);
}

static json_t *label_json(const hf_label_use *uses, size_t count, hf_metric metric, size_t limit) {
    json_t *values = json_array();
    for (const hf_label_use *use = uses; use < uses + MIN(count, limit); use++)
        json_array_append_new(values, json_pack("{ss so}", "value", use->value, use->of_rows ? "total" : "instances",
                                                hf_json_amount(amount_of(use, metric))));
    return json_pack("{ss ss so sI}", "name", uses->name, "of", uses->of_rows ? "allocations" : "instances", "values",
                     values, "omitted", (json_int_t)(count - json_array_size(values)));
}

static hf_status answer(hf_reply *out, hf_request *request, hf_error *error) {
    hf_metric metric = hf_param_enum(request, "metric", METRICS, HF_ALLOC_BYTES);
    const size_t limit = (size_t)hf_param_integer(request, "limit", 1, MAX_VALUES, DEFAULT_VALUES);
    const hf_selection *selection;
    const hf_measurement *measured;
    g_autoptr(GArray) uses = g_array_new(false, false, sizeof(hf_label_use));
    hf_status status = hf_param_selection(&selection, request, error);
    if (!status) status = hf_select_all_heaps(&selection, selection, error);
    if (!status) status = hf_measurement_take(&measured, selection, metric, HF_AT_END, error);
    if (!status)
        status = hf_labels_of_rows(uses, hf_sites_new(request->query, &(hf_site_options){0}), &measured->rows, error);
    if (status) return status;
    hf_labels_of_instances(uses, selection);
    g_array_sort_with_data(uses, compare_uses, &metric);

    const hf_label_use *all = (const hf_label_use *)uses->data;
    json_t *labels = json_array();
    for (size_t start = 0, end = 0; start < uses->len; start = end) {
        while (end < uses->len && compare_names(&all[start], &all[end]) == 0) end++;
        json_array_append_new(labels, label_json(all + start, end - start, metric, limit));
    }
    out->json = hf_json_selection(selection);
    json_object_update_new(out->json, json_pack("{ss so}", "metric", METRICS[metric], "labels", labels));
    return HF_OK;
}

const hf_route hf_route_labels = {"/api/v1/labels", HF_NAMES(HF_SELECTION_PARAMETERS, "metric", "limit"),
                                  .answer = answer, .role = HF_ROLE_READ};
