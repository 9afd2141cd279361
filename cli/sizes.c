#include <math.h>
#include <stdio.h>

#include "cli/ask.h"
#include "cli/table.h"
#include "present/comparison.h"

static double sum_of(const json_t *rows, const char *key) {
    double sum = 0;
    for (size_t i = 0; i < json_array_size(rows); i++) sum += hf_field_number(json_array_get(rows, i), key);
    return sum;
}

static void print_classes(const json_t *classes, bool is_exact) {
    const double all_objects = sum_of(classes, "objects"), all_bytes = sum_of(classes, "bytes");
    g_autoptr(hf_text_table) table =
        hf_text_table_of(">FROM", ">TO", ">OBJECTS", ">SHARE", ">BYTES", ">SHARE", ">95% INTERVAL");
    for (size_t i = 0; i < json_array_size(classes); i++) {
        const json_t *row = json_array_get(classes, i);
        const double objects = hf_field_number(row, "objects"), bytes = hf_field_number(row, "bytes");
        g_autofree char *bounds = hf_describe_bounds("alloc_bytes", row);
        hf_text_table_add(table, "%.0f", hf_field_number(row, "min"));
        hf_text_table_add(table, "%.0f", hf_field_number(row, "max"));
        hf_text_table_add(table, "%s", hf_format_count(objects).text);
        hf_text_table_add(table, "%s", hf_format_share(objects / all_objects).text);
        hf_text_table_add(table, "%s", hf_format_bytes(bytes).text);
        hf_text_table_add(table, "%s", hf_format_share(bytes / all_bytes).text);
        hf_text_table_add(table, "%s", is_exact ? "" : bounds);
    }
    puts("\nBy size class, in bytes:");
    hf_text_table_print(table);
}

static void print_sketch(const char *title, const json_t *sizes, double unlisted_bytes) {
    if (!json_array_size(sizes)) return;
    g_autoptr(hf_text_table) table = hf_text_table_of(">SIZE", ">BYTES", ">AT LEAST", "RANK");
    for (size_t i = 0; i < json_array_size(sizes); i++) {
        const json_t *row = json_array_get(sizes, i);
        const double bytes = hf_field_number(row, "bytes"), error = hf_field_number(row, "error");
        hf_text_table_add(table, "%.0f", hf_field_number(row, "size"));
        hf_text_table_add(table, "%s", hf_format_bytes(bytes).text);
        hf_text_table_add(table, "%s", error > 0 ? hf_format_bytes(bytes - error).text : "");
        hf_text_table_add(table, "%s", json_is_true(json_object_get(row, "certain")) ? "" : "uncertain");
    }
    printf("\n%s\n", title);
    hf_text_table_print(table);
    if (unlisted_bytes > 0) printf("No other size has more than %s.\n", hf_format_bytes(unlisted_bytes).text);
}

static void print(const json_t *answer) {
    const json_t *classes = json_object_get(answer, "classes");
    const char *function = hf_field_text(answer, "function");
    hf_print_scope(answer);
    hf_print_line("%s allocated in %s%s%s", hf_format_bytes(sum_of(classes, "bytes")).text,
                  hf_count_of(round(sum_of(classes, "objects")), "object").text, *function ? " by " : "", function);
    if (!json_array_size(classes)) return;
    print_classes(classes, hf_field_number(json_object_get(answer, "quality"), "sample_bytes") == 1);
    print_sketch("The exact sizes with the most bytes:", json_object_get(answer, "top_sizes"),
                 hf_field_number(answer, "unlisted_bytes"));
    print_sketch("The same among large blocks:", json_object_get(answer, "large_sizes"),
                 hf_field_number(answer, "unlisted_large_bytes"));
}

static int run(const hf_arguments *arguments) {
    static const char *const DEFAULTS[][2] = {{"limit", "10"}, {0}};
    return hf_ask(arguments, &(hf_question){"/api/v1/sizes", DEFAULTS, .print = print});
}

static const hf_option OPTIONS[] = {
    {"function", "NAME", "Only the classes of what this function allocates itself", .is_parameter = true},
    {"limit", "N", "Show N exact sizes (default: 10; in JSON, 20)", .is_parameter = true},
    {0}};

const hf_command hf_command_sizes = {
    "sizes",
    "[SELECTOR]",
    "Show which sizes of block are allocated",
    "Exact sizes come from sketches, which can overstate a rare size. AT LEAST then\n"
    "gives the least that its samples weigh.\n\n"
    "Examples:\n"
    "  heapfleet sizes checkout --from now-1h\n"
    "  heapfleet sizes checkout --function render_receipt",
    .options = HF_OPTIONS(OPTIONS, hf_range_options, hf_wrapper_options, hf_json_options, hf_client_options),
    .max_operands = 1,
    .run = run,
};
