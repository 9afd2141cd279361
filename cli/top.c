#include <math.h>
#include <stdio.h>
#include <string.h>

#include "cli/ask.h"
#include "cli/table.h"
#include "present/comparison.h"

static bool is_exact(const json_t *answer) {
    return hf_field_number(json_object_get(answer, "quality"), "sample_bytes") == 1;
}

static bool counts_objects(const json_t *answer) { return strstr(hf_field_text(answer, "metric"), "objects"); }

static const char *meaning(const json_t *answer) {
    if (hf_field_is(answer, "metric", "peak_bytes")) return "at the peak of instance ";
    if (hf_field_is(answer, "at", "mean")) return "live on average";
    if (hf_field_is(answer, "at", "last")) return "live in the instances' last states";
    return hf_field_is(answer, "at", "end") ? "live" : "allocated";
}

static void print_total(const json_t *answer) {
    const char *metric = hf_field_text(answer, "metric");
    g_autofree char *bounds = hf_describe_bounds(metric, answer);
    hf_print_line("%s%s %s%s (%s%s)", hf_format_metric(metric, hf_field_number(answer, "total")).text,
                  counts_objects(answer) ? " objects" : "", meaning(answer), hf_field_text(answer, "instance"),
                  is_exact(answer) ? "" : "95% interval: ", is_exact(answer) ? "exact" : bounds);
}

/* A line for each caller, under the row of the function that allocates. */
static void add_callers(hf_text_table *table, const json_t *row) {
    const json_t *frames = json_object_get(row, "frames");
    for (size_t i = 1; i < json_array_size(frames); i++) {
        const json_t *frame = json_array_get(frames, i);
        g_autofree char *location = hf_describe_location(frame);
        hf_text_table_add_last(table, "  %s  %s", hf_field_text(frame, "name"), location ? location : "");
    }
    if (json_is_true(json_object_get(row, "truncated"))) hf_text_table_add_last(table, "  (further callers were cut)");
}

static void add_row(hf_text_table *table, const json_t *answer, const json_t *row) {
    const char *metric = hf_field_text(answer, "metric");
    const bool by_stack = hf_field_is(answer, "by", "stack"), by_total = hf_field_is(answer, "sort", "total");
    const char *other = counts_objects(answer) ? (by_total ? "total_bytes" : "self_bytes")
                                               : (by_total ? "total_objects" : "self_objects");
    const double ranked = hf_field_number(row, by_total ? "total" : "self");
    g_autofree char *bounds = hf_describe_bounds(metric, row);
    g_autofree char *location = hf_field_is(answer, "by", "function") ? NULL : hf_describe_location(row);
    hf_text_table_add(table, "%s", hf_format_share(ranked / hf_field_number(answer, "total")).text);
    hf_text_table_add(table, "%s", hf_format_metric(other, hf_field_number(row, other)).text);
    hf_text_table_add(table, "%s", hf_format_metric(metric, hf_field_number(row, "self")).text);
    hf_text_table_add(table, "%s", by_stack ? "" : hf_format_metric(metric, hf_field_number(row, "total")).text);
    hf_text_table_add(table, "%s", is_exact(answer) ? "" : bounds);
    hf_text_table_add(table, "%s  %s", hf_field_text(row, "function"), location ? location : "");
    add_callers(table, row);
}

/* Ranked by their own allocations, those that have none come last. */
static bool is_mere_caller(const json_t *answer, const json_t *row) {
    return hf_field_is(answer, "sort", "self") && hf_field_number(row, "self") == 0 &&
           !(hf_field_number(row, "self_objects") > 0);
}

static void print(const json_t *answer) {
    if (isnan(hf_field_number(answer, "total"))) {
        hf_print_line("No selected instance has reported %s.", hf_field_text(answer, "metric"));
        return;
    }
    hf_print_scope(answer);
    print_total(answer);
    const json_t *rows = json_object_get(answer, "rows");
    if (!json_array_size(rows)) {
        if (hf_field_is(answer, "at", "end"))
            puts("\nFor memory that was freed, try --metric alloc_bytes or peak_bytes.");
        return;
    }
    g_autoptr(hf_text_table) table = hf_text_table_of(">SHARE", counts_objects(answer) ? ">BYTES" : ">OBJECTS", ">SELF",
                                                      ">TOTAL", ">95% INTERVAL", "FUNCTION");
    size_t shown = 0;
    bool has_high_top = hf_has_high_top(answer);
    for (; shown < json_array_size(rows) && !is_mere_caller(answer, json_array_get(rows, shown)); shown++) {
        add_row(table, answer, json_array_get(rows, shown));
        has_high_top |= hf_has_high_top(json_array_get(rows, shown));
    }
    putchar('\n');
    hf_text_table_print(table);
    if (has_high_top && counts_objects(answer)) hf_explain_high_tops();
    if (hf_field_is(json_array_get(rows, 0), "function", "[snapshot without a tree]"))
        puts("\nMassif's last snapshot has no stacks. Try --metric peak_bytes, or record with --detailed-freq=1.");
    if (shown == json_array_size(rows))
        hf_print_omitted(answer, "row");
    else
        puts("\n--sort total also shows the functions that only call these.");
}

static int run(const hf_arguments *arguments) {
    static const char *const DEFAULTS[][2] = {{"limit", "20"}, {0}};
    return hf_ask(arguments, &(hf_question){"/api/v1/top", DEFAULTS, print, .ranks_functions = true});
}

static const hf_option OPTIONS[] = {
    {"metric", "NAME", "live_bytes (default), live_objects, alloc_bytes, alloc_objects or peak_bytes",
     .is_parameter = true},
    {"by", "KIND", "A row for each function (default), line or stack", .is_parameter = true},
    {"sort", "self|total", "Rank by a function's own allocations (default), or with its callees'",
     .is_parameter = true},
    {"at", "end|last|mean",
     "Live metrics: the instances running at --to (default), the last state of each, or the mean",
     .is_parameter = true},
    {"limit", "N", "Show N rows (default: 20; in JSON, 50)", .is_parameter = true},
    {0}};

const hf_command hf_command_top = {
    "top",
    "[SELECTOR]",
    "Rank functions by the memory that they hold or allocate",
    "SELF is what a function allocates directly. TOTAL adds its callees, and the\n"
    "interval bounds TOTAL's sampling error. SHARE and OBJECTS follow --sort.\n\n"
    "Examples:\n"
    "  heapfleet top checkout\n"
    "  heapfleet top 'checkout{version=\"1.4\",host=~\"eu-.*\"}' --by stack --limit 5\n"
    "  heapfleet top checkout --metric alloc_objects --from now-1h",
    .options = HF_OPTIONS(OPTIONS, hf_range_options, hf_wrapper_options, hf_json_options, hf_client_options),
    .max_operands = 1,
    .run = run,
};
