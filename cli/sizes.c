#include <math.h>
#include <stdio.h>

#include "cli/ask.h"
#include "cli/table.h"
#include "present/comparison.h"

/* A row's share of the bytes in a list of the base. `missing` stands for a row that it does not list. */
static hf_short_text share_in(const json_t *rows, const char *key, double value, const char *missing) {
    hf_short_text out = {""};
    for (size_t i = 0; i < json_array_size(rows); i++)
        if (hf_field_number(json_array_get(rows, i), key) == value)
            return hf_format_share(hf_field_number(json_array_get(rows, i), "share"));
    g_strlcpy(out.text, rows ? missing : "", sizeof out.text);
    return out;
}

/* With a base, its share takes the place of the mix. */
static void add_shares(hf_text_table *table, const json_t *row, hf_short_text in_base) {
    hf_text_table_add(table, "%s", hf_format_share(hf_field_number(row, "share")).text);
    hf_text_table_add(table, "%s", in_base.text);
    hf_text_table_add(table, "%s", *in_base.text ? "" : hf_format_share(hf_field_number(row, "typical_share")).text);
    hf_text_table_add(table, "%s", *in_base.text ? "" : hf_format_share(hf_field_number(row, "current_share")).text);
}

static void add_class(hf_text_table *table, const json_t *row, const json_t *base_classes, bool is_exact) {
    const double rounding_bytes = hf_field_number(row, "rounding_bytes");
    g_autofree char *bounds = hf_describe_bounds("alloc_bytes", row);
    hf_text_table_add(table, "%.0f", hf_field_number(row, "min"));
    hf_text_table_add(table, "%.0f", hf_field_number(row, "max"));
    hf_text_table_add(table, "%s", hf_format_count(hf_field_number(row, "objects")).text);
    hf_text_table_add(table, "%s", hf_format_bytes(hf_field_number(row, "bytes")).text);
    add_shares(table, row, share_in(base_classes, "min", hf_field_number(row, "min"), "0%"));
    hf_text_table_add(table, "%s", rounding_bytes > 0 ? hf_format_bytes(rounding_bytes).text : "");
    hf_text_table_add(table, "%s", is_exact || !json_object_get(row, "low") ? "" : bounds);
}

/* The classes of both sides, in order. */
static void print_classes(const json_t *classes, const json_t *base_classes, bool is_exact) {
    g_autoptr(hf_text_table) table = hf_text_table_of(">FROM", ">TO", ">OBJECTS", ">BYTES", ">SHARE", ">IN BASE",
                                                      ">TYPICAL", ">CURRENT", ">ROUNDING", ">95% INTERVAL");
    for (size_t i = 0, k = 0; i < json_array_size(classes) || k < json_array_size(base_classes);) {
        const json_t *row = json_array_get(classes, i), *other = json_array_get(base_classes, k);
        const double min = row ? hf_field_number(row, "min") : INFINITY, other_min = hf_field_number(other, "min");
        json_auto_t *absent = other_min < min
                                  ? json_pack("{sf sf si si si}", "min", other_min, "max",
                                              hf_field_number(other, "max"), "objects", 0, "bytes", 0, "share", 0)
                                  : NULL;
        add_class(table, absent ? absent : row, base_classes, is_exact);
        i += !absent;
        k += other_min <= min;
    }
    puts("\nBy size class, in bytes:");
    hf_text_table_print(table);
}

static void print_sketch(const char *title, const json_t *answer, const char *key, const char *unlisted_key) {
    const json_t *sizes = json_object_get(answer, key),
                 *base_sizes = json_object_get(json_object_get(answer, "base"), key);
    if (!json_array_size(sizes)) return;
    g_autoptr(hf_text_table) table =
        hf_text_table_of(">SIZE", ">BYTES", ">AT LEAST", ">SHARE", ">IN BASE", ">TYPICAL", ">CURRENT", "RANK");
    for (size_t i = 0; i < json_array_size(sizes); i++) {
        const json_t *row = json_array_get(sizes, i);
        const double bytes = hf_field_number(row, "bytes"), error = hf_field_number(row, "error");
        hf_text_table_add(table, "%.0f", hf_field_number(row, "size"));
        hf_text_table_add(table, "%s", hf_format_bytes(bytes).text);
        hf_text_table_add(table, "%s", error > 0 ? hf_format_bytes(bytes - error).text : "");
        add_shares(table, row, share_in(base_sizes, "size", hf_field_number(row, "size"), "unlisted"));
        hf_text_table_add(table, "%s", json_is_true(json_object_get(row, "certain")) ? "" : "uncertain");
    }
    printf("\n%s\n", title);
    hf_text_table_print(table);
    const double unlisted_bytes = hf_field_number(answer, unlisted_key);
    if (unlisted_bytes > 0) printf("No other size has more than %s.\n", hf_format_bytes(unlisted_bytes).text);
}

static void print_total(const char *prefix, const json_t *answer) {
    const char *function = hf_field_text(answer, "function");
    const double bytes = hf_field_number(answer, "bytes"), rounding_bytes = hf_field_number(answer, "rounding_bytes");
    g_autofree char *rounding =
        g_strdup_printf("; the allocator's rounding adds %s", hf_format_share(rounding_bytes / bytes).text);
    hf_print_line("%s%s allocated in %s%s%s%s", prefix, hf_format_bytes(bytes).text,
                  hf_count_of(round(hf_field_number(answer, "objects")), "object").text, *function ? " by " : "",
                  function, rounding_bytes > 0 ? rounding : "");
    const double unsized_bytes = hf_field_number(answer, "unsized_bytes");
    if (unsized_bytes > 0)
        hf_print_line("That leaves out %s in imported blocks of unknown size", hf_format_bytes(unsized_bytes).text);
}

static void print(const json_t *answer) {
    const json_t *classes = json_object_get(answer, "classes"), *base = json_object_get(answer, "base");
    hf_print_scope(answer);
    print_total("", answer);
    if (base) print_total("In the base, ", base);
    if (!json_array_size(classes)) return;
    print_classes(classes, json_object_get(base, "classes"),
                  hf_field_number(json_object_get(answer, "quality"), "sample_bytes") == 1);
    print_sketch("The exact sizes with the most bytes:", answer, "top_sizes", "unlisted_bytes");
    print_sketch("The same among large blocks:", answer, "large_sizes", "unlisted_large_bytes");
}

static int run(const hf_arguments *arguments) {
    static const char *const DEFAULTS[][2] = {{"limit", "10"}, {0}};
    return hf_ask(arguments, &(hf_question){"/api/v1/sizes", DEFAULTS, .print = print});
}

static const hf_option OPTIONS[] = {
    {"function", "NAME", "Only the classes of what this function allocates itself", .is_parameter = true},
    {"ratio", "R", "Make each class R times the last, such as 2 (default: 1.19)", .is_parameter = true},
    {"large", "SIZE", "The least size of a large block (default: 8KiB)", .is_parameter = true},
    {"limit", "N", "Show N exact sizes (default: 10; in JSON, 20)", .is_parameter = true},
    {0}};

const hf_command hf_command_sizes = {
    "sizes",
    "[SELECTOR]",
    "Show which sizes of block are allocated",
    "SHARE is of the bytes in the range, TYPICAL a moving average of it that quiet\n"
    "rounds barely move, and CURRENT that of the last push interval.\n"
    "Exact sizes come from sketches, which can overstate a rare size. AT LEAST then\n"
    "gives the least that its samples weigh.\n\n"
    "Examples:\n"
    "  heapfleet sizes checkout --from now-1h\n"
    "  heapfleet sizes checkout --function render_receipt\n"
    "  heapfleet sizes 'checkout{version=\"1.1\"}' --base 'checkout{version=\"1.0\"}'",
    .options =
        HF_OPTIONS(OPTIONS, hf_range_options, hf_base_options, hf_wrapper_options, hf_json_options, hf_client_options),
    .max_operands = 1,
    .run = run,
};
