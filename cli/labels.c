#include <math.h>

#include "cli/ask.h"
#include "cli/table.h"
#include "present/fields.h"

static void add_values(hf_text_table *table, const json_t *label, const char *metric) {
    const json_t *values = json_object_get(label, "values");
    for (size_t i = 0; i < json_array_size(values); i++) {
        const json_t *value = json_array_get(values, i);
        const double instances = hf_field_number(value, "instances"), total = hf_field_number(value, "total");
        hf_text_table_add(table, "%s", i ? "" : hf_field_text(label, "name"));
        hf_text_table_add(table, "%s", isnan(instances) ? "" : hf_format_count(instances).text);
        hf_text_table_add(table, "%s", isnan(total) ? "" : hf_format_metric(metric, total).text);
        hf_text_table_add(table, "%s", hf_field_text(value, "value"));
    }
    if (hf_field_number(label, "omitted") > 0)
        hf_text_table_add_last(table, "and %.0f more", hf_field_number(label, "omitted"));
}

static void print(const json_t *answer) {
    const json_t *labels = json_object_get(answer, "labels");
    g_autoptr(hf_text_table) table = hf_text_table_of("LABEL", ">INSTANCES", ">TOTAL", "VALUE");
    for (size_t i = 0; i < json_array_size(labels); i++)
        add_values(table, json_array_get(labels, i), hf_field_text(answer, "metric"));
    hf_text_table_print(table);
}

static int run(const hf_arguments *arguments) {
    static const char *const DEFAULTS[][2] = {{"limit", "10"}, {0}};
    return hf_ask(arguments, &(hf_question){"/api/v1/labels", DEFAULTS, .print = print});
}

static const hf_option OPTIONS[] = {
    {"metric", "NAME", "What TOTAL counts (default: alloc_bytes)", .is_parameter = true},
    {"limit", "N", "Show N values of each label (default: 10; in JSON, 100)", .is_parameter = true},
    {0}};

const hf_command hf_command_labels = {
    "labels",
    "[SELECTOR]",
    "List the labels that a selector can use, with their values",
    "A label of instances shows how many have each value. A thread's label, and\n"
    "`heap`, show the TOTAL of the allocations that have it.\n\n"
    "Examples:\n"
    "  heapfleet labels checkout\n"
    "  heapfleet labels checkout --metric live_bytes",
    .options = HF_OPTIONS(OPTIONS, hf_range_options, hf_json_options, hf_client_options),
    .max_operands = 1,
    .run = run,
};
