#include <math.h>
#include <stdio.h>

#include "base/clock.h"
#include "cli/ask.h"
#include "cli/table.h"
#include "present/fields.h"
#include "summary/lifetime.h"

enum { BAR_COLUMNS = 20 };

/* The ladder's bounds are round in decimal, and hf_format_duration has no unit below a millisecond. */
static hf_short_text format_bound(double seconds) {
    hf_short_text out = {"-"};
    if (seconds >= 1000) return hf_format_duration(seconds);
    if (seconds >= 1)
        g_snprintf(out.text, sizeof out.text, "%g s", seconds);
    else if (seconds >= 1e-3)
        g_snprintf(out.text, sizeof out.text, "%g ms", seconds * 1e3);
    else if (seconds >= 0)
        g_snprintf(out.text, sizeof out.text, "%g us", seconds * 1e6);
    return out;
}

static double number_in(const json_t *site, const char *part, const char *key) {
    return hf_field_number(json_object_get(site, part), key);
}

static const json_t *find_class(const json_t *histogram, unsigned wanted) {
    const json_t *classes = json_object_get(histogram, "classes");
    for (size_t i = 0; i < json_array_size(classes); i++) {
        const json_t *row = json_array_get(classes, i);
        if (round(hf_field_number(row, "min_seconds") * HF_NS_PER_S) == (double)hf_lifetime_class_min_ns(wanted))
            return row;
    }
    return NULL;
}

static double figure_of(const json_t *row, const char *key) { return row ? hf_field_number(row, key) : 0; }

static void print_histogram(const char *title, const json_t *answer, const char *part, const char *share_key) {
    const json_t *histogram = json_object_get(answer, part),
                 *base = json_object_get(json_object_get(answer, "base"), part);
    if (!json_array_size(json_object_get(histogram, "classes"))) return;
    g_autoptr(hf_text_table) table =
        hf_text_table_of(">FROM", ">UNDER", ">OBJECTS", ">BYTES", ">SHARE", ">IN BASE", "");
    for (unsigned i = 0; i < HF_LIFETIME_CLASS_COUNT; i++) {
        const json_t *row = find_class(histogram, i), *other = find_class(base, i);
        if (!row && !other) continue;
        const double share = figure_of(row, share_key);
        const double base_share = json_is_object(base) ? figure_of(other, share_key) : NAN;
        g_autofree char *bar = g_strnfill((gsize)lround(fmin(fmax(share, 0), 1) * BAR_COLUMNS), '#');
        hf_text_table_add(table, "%s", format_bound(hf_field_number(row ? row : other, "min_seconds")).text);
        hf_text_table_add(table, "%s", format_bound(hf_field_number(row ? row : other, "max_seconds")).text);
        hf_text_table_add(table, "%s", hf_format_count(figure_of(row, "objects")).text);
        hf_text_table_add(table, "%s", hf_format_bytes(figure_of(row, "bytes")).text);
        hf_text_table_add(table, "%s", hf_format_share(share).text);
        hf_text_table_add(table, "%s", base ? hf_format_share(base_share).text : "");
        hf_text_table_add(table, "%s", bar);
    }
    printf("\n%s\n", title);
    hf_text_table_print(table);
}

static hf_short_text rate_in_base(const json_t *base, const char *name) {
    const json_t *sites = json_object_get(base, "sites");
    for (size_t i = 0; i < json_array_size(sites); i++)
        if (hf_field_is(json_array_get(sites, i), "name", name))
            return hf_format_count(number_in(json_array_get(sites, i), "short_lived", "objects_per_second"));
    if (!base) return (hf_short_text){""};
    return hf_field_number(base, "omitted") > 0 ? (hf_short_text){"unlisted"} : (hf_short_text){"0"};
}

static void print_sites(const json_t *answer) {
    const json_t *sites = json_object_get(answer, "sites");
    if (!json_array_size(sites)) return;
    g_autoptr(hf_text_table) table = hf_text_table_of(">SHORT-LIVED", ">OF ITS OWN", ">PER SECOND", ">IN BASE",
                                                      ">MEAN SIZE", ">MEDIAN UNDER", "FUNCTION");
    for (size_t i = 0; i < json_array_size(sites); i++) {
        const json_t *site = json_array_get(sites, i), *brief = json_object_get(site, "short_lived");
        const double objects = hf_field_number(brief, "objects");
        hf_text_table_add(table, "%s", hf_format_count(objects).text);
        hf_text_table_add(table, "%s", hf_format_share(hf_field_number(brief, "object_share")).text);
        hf_text_table_add(table, "%s", hf_format_count(hf_field_number(brief, "objects_per_second")).text);
        hf_text_table_add(table, "%s", rate_in_base(json_object_get(answer, "base"), hf_field_text(site, "name")).text);
        hf_text_table_add(table, "%s",
                          objects > 0 ? hf_format_bytes(hf_field_number(brief, "bytes") / objects).text : "-");
        hf_text_table_add(table, "%s", format_bound(number_in(site, "freed", "median_under_seconds")).text);
        hf_text_table_add(table, "%s", hf_field_text(site, "name"));
    }
    puts("\nWhat a pool could save, by function:");
    hf_text_table_print(table);
    hf_print_omitted(answer, "function");
}

static void print_total(const char *prefix, const json_t *answer) {
    const char *function = hf_field_text(answer, "function");
    hf_print_line("%s%s of %s%s%s, and %s of their bytes, lived under %s", prefix,
                  hf_format_share(number_in(answer, "short_lived", "object_share")).text,
                  hf_count_of(round(hf_field_number(answer, "alloc_objects")), "object").text,
                  *function ? " from " : "", function,
                  hf_format_share(number_in(answer, "short_lived", "byte_share")).text,
                  format_bound(hf_field_number(answer, "threshold_seconds")).text);
}

static void print(const json_t *answer) {
    hf_print_scope(answer);
    print_total("", answer);
    if (json_object_get(answer, "base")) print_total("In the base, ", json_object_get(answer, "base"));
    print_histogram("How long freed blocks lived, by share of the objects:", answer, "freed", "object_share");
    print_histogram("How old live blocks are, by share of the bytes:", answer, "live", "byte_share");
    print_sites(answer);
}

static int run(const hf_arguments *arguments) {
    static const char *const DEFAULTS[][2] = {{"limit", "10"}, {0}};
    return hf_ask(arguments, &(hf_question){"/api/v1/lifetimes", DEFAULTS, .print = print, .ranks_functions = true});
}

static const hf_option OPTIONS[] = {
    {"function", "NAME", "Only what this function allocates itself", .is_parameter = true},
    {"threshold", "DURATION", "Blocks freed sooner are short-lived (default: 1ms)", .is_parameter = true},
    {"limit", "N", "Show N functions (default: 10; in JSON, 20)", .is_parameter = true},
    {0}};

const hf_command hf_command_lifetimes = {
    "lifetimes",
    "[SELECTOR]",
    "Show how long blocks live, and what could be pooled",
    "Functions are ranked by their short-lived blocks. PER SECOND is per instance.\n\n"
    "Examples:\n"
    "  heapfleet lifetimes checkout --from now-1h --threshold 100us\n"
    "  heapfleet lifetimes checkout --function parse_cart",
    .options =
        HF_OPTIONS(OPTIONS, hf_range_options, hf_base_options, hf_wrapper_options, hf_json_options, hf_client_options),
    .max_operands = 1,
    .run = run,
};
