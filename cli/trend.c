/* `heapfleet trend`: one metric across a service's releases. */
#include <math.h>
#include <stdio.h>

#include "cli/ask.h"
#include "cli/compare.h"
#include "cli/table.h"
#include "present/comparison.h"

enum { BAR_COLUMNS = 16 };

static double largest_value(const json_t *releases) {
    double largest = 0;
    for (size_t i = 0; i < json_array_size(releases); i++)
        largest = fmax(largest, hf_field_number(json_array_get(releases, i), "value"));
    return largest;
}

static void add_release(hf_text_table *table, const json_t *release, const char *metric, double largest) {
    const json_t *step = json_object_get(release, "step");
    const bool has_step = json_is_object(step);
    const double value = hf_field_number(release, "value");
    const bool is_new = value > 0 && isnan(hf_field_number(step, "change"));
    g_autofree char *bounds = hf_describe_bounds(metric, release);
    g_autofree char *bar = g_strnfill(value > 0 ? (gsize)lround(BAR_COLUMNS * value / largest) : 0, '#');
    hf_text_table_add(table, "%s", hf_field_text(release, "version"));
    hf_text_table_add(table, "%s", hf_format_time(hf_field_number(release, "first_seen")).text);
    hf_text_table_add(table, "%.0f", hf_field_number(release, "instances"));
    hf_text_table_add(table, "%s", hf_format_metric(metric, value).text);
    hf_text_table_add(table, "%s", bounds);
    hf_text_table_add(table, "%s", !has_step ? "" : is_new ? "new" : hf_describe_change(step).text);
    hf_text_table_add(table, "%s", has_step ? hf_verdict_label(step) : "");
    hf_text_table_add(table, "%s", bar);
}

static void print_trend(const json_t *answer) {
    g_autofree char *measure = hf_describe_measure(answer);
    hf_print_line("%s: %s of %s", hf_field_text(answer, "select"), measure, hf_field_text(answer, "function"));
    putchar('\n');
    g_autoptr(hf_text_table) table =
        hf_text_table_of("RELEASE", "FIRST SEEN", ">INSTANCES", ">VALUE", "95% INTERVAL", ">STEP", "VERDICT", "");
    const json_t *releases = json_object_get(answer, "releases"), *notes = json_object_get(answer, "notes");
    const double largest = largest_value(releases);
    for (size_t i = 0; i < json_array_size(releases); i++)
        add_release(table, json_array_get(releases, i), hf_field_text(answer, "metric"), largest);
    hf_text_table_print(table);
    hf_print_omitted(answer, "older release");
    if (json_array_size(notes)) putchar('\n');
    for (size_t i = 0; i < json_array_size(notes); i++)
        if (json_is_string(json_array_get(notes, i))) hf_print_line("%s", json_string_value(json_array_get(notes, i)));
}

static int run(const hf_arguments *arguments) {
    return hf_ask(arguments, &(hf_question){"/api/v1/trend", .print = print_trend});
}

static const hf_option OPTIONS[] = {
    {"metric", "NAME", "One metric (default: alloc_bytes, or the first that imported files tell)",
     .is_parameter = true},
    {"function", "NAME", "What this function allocates itself (default: the whole service)", .is_parameter = true},
    {"limit", "N", "Show the latest N releases (default: 20)", .is_parameter = true},
    {0}};

const hf_command hf_command_trend = {
    "trend",
    "SELECTOR",
    "Follow one metric across a service's releases",
    "Each release is judged against the one before it. The exit status is 0 whatever\n"
    "the verdicts; `heapfleet compare` is the gate.\n\n" HF_METRICS_HELP "Examples:\n"
    "  heapfleet trend api\n"
    "  heapfleet trend 'api{region=\"eu\"}' --metric live_bytes --function cache_fill",
    .options = HF_OPTIONS(OPTIONS, hf_range_options, hf_verdict_options, hf_wrapper_options, hf_json_options,
                          hf_client_options),
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};
