#include <math.h>
#include <stdio.h>

#include "cli/ask.h"
#include "cli/table.h"
#include "present/fields.h"

/* In the order of the answer's parts. */
static const char *const TITLES[] = {
    "Live, as requested", "Rounding",    "Inherited by fork", "Other blocks in use", "Free: holes",
    "Free: unreturned",   "Free: other", "Metadata",          "File-backed",         "Other anonymous"};
enum { LIVE = 0, HOLES = 4, UNRETURNED = 5 };

static hf_short_text bytes_in(const json_t *object, const char *key) {
    return hf_format_metric("live_bytes", hf_field_number(object, key));
}

static hf_short_text share_in(const json_t *object, const char *key) {
    return hf_format_share(hf_field_number(object, key));
}

static const json_t *part_of(const json_t *memory, size_t index) {
    return json_array_get(json_object_get(memory, "parts"), index);
}

static hf_short_text format_difference(double bytes) {
    hf_short_text out = {"-"};
    if (!isnan(bytes))
        g_snprintf(out.text, sizeof out.text, "%s%s", bytes < 0 ? "-" : "+", hf_format_bytes(fabs(bytes)).text);
    return out;
}

/* Fleets differ in size, so two are compared per instance. */
static void add_beside(hf_text_table *table, const char *title, const json_t *row, const json_t *base_row,
                       const char *key) {
    hf_text_table_add(table, "%s", title);
    hf_text_table_add(table, "%s", bytes_in(row, key).text);
    hf_text_table_add(table, "%s", json_object_get(row, "share") ? share_in(row, "share").text : "");
    hf_text_table_add(table, "%s", bytes_in(base_row, key).text);
    hf_text_table_add(table, "%s", json_object_get(base_row, "share") ? share_in(base_row, "share").text : "");
    hf_text_table_add(table, "%s", format_difference(hf_field_number(row, key) - hf_field_number(base_row, key)).text);
}

static void print_beside(const json_t *answer, const json_t *base) {
    g_autoptr(hf_text_table) table =
        hf_text_table_of("PART", ">PER INSTANCE", ">SHARE", ">IN BASE", ">SHARE", ">CHANGE");
    for (size_t i = 0; i < G_N_ELEMENTS(TITLES); i++)
        if (hf_field_number(part_of(answer, i), "bytes") != 0 || hf_field_number(part_of(base, i), "bytes") != 0)
            add_beside(table, TITLES[i], part_of(answer, i), part_of(base, i), "bytes_per_instance");
    add_beside(table, "Resident", answer, base, "rss_bytes_per_instance");
    hf_text_table_print(table);
}

static void print_parts(const json_t *answer) {
    const bool is_fleet = hf_field_number(answer, "rss_bytes") != hf_field_number(answer, "rss_bytes_per_instance");
    g_autoptr(hf_text_table) table = hf_text_table_of("PART", ">BYTES", ">SHARE", ">PER INSTANCE", ">COULD BE");
    for (size_t i = 0; i < G_N_ELEMENTS(TITLES); i++) {
        const json_t *part = part_of(answer, i);
        if (hf_field_number(part, "bytes") == 0) continue;
        const hf_short_text low = bytes_in(part, "low"), high = bytes_in(part, "high");
        hf_text_table_add(table, "%s", TITLES[i]);
        hf_text_table_add(table, "%s", bytes_in(part, "bytes").text);
        hf_text_table_add(table, "%s", share_in(part, "share").text);
        hf_text_table_add(table, "%s", is_fleet ? bytes_in(part, "bytes_per_instance").text : "");
        if (g_str_equal(low.text, high.text))
            hf_text_table_add(table, "%s", "");
        else
            hf_text_table_add(table, "%s to %s", low.text, high.text);
    }
    hf_text_table_add(table, "Resident");
    hf_text_table_add(table, "%s", bytes_in(answer, "rss_bytes").text);
    hf_text_table_add(table, "100%%");
    hf_text_table_add(table, "%s", is_fleet ? bytes_in(answer, "rss_bytes_per_instance").text : "");
    hf_text_table_add(table, "%s", "");
    hf_text_table_print(table);
}

static hf_short_text duration_in(const json_t *object, const char *key) {
    return hf_format_duration(hf_field_number(object, key));
}

static void print_notes(const char *prefix, const json_t *memory) {
    const json_t *statistics = json_object_get(memory, "statistics"), *cgroup = json_object_get(memory, "cgroup"),
                 *model = json_object_get(memory, "fragmentation");
    if (!isnan(hf_field_number(statistics, "age_seconds")))
        hf_print_line("%sAllocator's statistics: up to %s old; reading them took %.3f%% of the time", prefix,
                      duration_in(statistics, "age_seconds").text, 100 * hf_field_number(statistics, "cost_share"));
    if (!isnan(hf_field_number(cgroup, "limit_bytes")))
        hf_print_line("%sFullest cgroup: %s of its limit of %s (%s)", prefix, bytes_in(cgroup, "used_bytes").text,
                      bytes_in(cgroup, "limit_bytes").text, share_in(cgroup, "used_share").text);
    if (!json_is_object(model)) return;
    hf_print_line("%sFragmentation, by a model: the typical mix cannot use %s of %s free (%s of the resident memory)",
                  prefix, bytes_in(model, "unusable_bytes").text, bytes_in(model, "free_bytes").text,
                  share_in(model, "share_of_rss").text);
    hf_print_line("  Heap %s on %s; counting cost a host up to %.2g ms, and the model %.2g ms",
                  *hf_field_text(model, "heap") ? hf_field_text(model, "heap") : "(several)",
                  hf_count_of(hf_field_number(model, "instances"), "instance").text,
                  1e3 * hf_field_number(model, "count_seconds"), 1e3 * hf_field_number(model, "estimate_seconds"));
}

static void add_instance(hf_text_table *table, const json_t *instance) {
    const json_t *labels = json_object_get(instance, "labels"), *statistics = json_object_get(instance, "statistics"),
                 *cgroup = json_object_get(instance, "cgroup"), *model = json_object_get(instance, "fragmentation");
    hf_text_table_add(table, "%s", hf_field_text(instance, "id"));
    hf_text_table_add(table, "%s", hf_field_text(labels, "host"));
    hf_text_table_add(table, "%s", bytes_in(instance, "rss_bytes").text);
    hf_text_table_add(table, "%s", share_in(part_of(instance, LIVE), "share").text);
    hf_text_table_add(table, "%s", share_in(part_of(instance, HOLES), "share").text);
    hf_text_table_add(table, "%s", share_in(part_of(instance, UNRETURNED), "share").text);
    hf_text_table_add(table, "%s", share_in(instance, "unexplained_share").text);
    hf_text_table_add(table, "%s", json_is_object(model) ? bytes_in(model, "unusable_bytes").text : "");
    hf_text_table_add(table, "%s",
                      hf_field_number(cgroup, "limit_bytes") > 0 ? bytes_in(cgroup, "limit_bytes").text : "");
    hf_text_table_add(table, "%s",
                      hf_field_number(statistics, "stale") > 0     ? "stale"
                      : hf_field_number(statistics, "missing") > 0 ? "missing"
                                                                   : "");
}

static void print_instances(const json_t *answer) {
    const json_t *instances = json_object_get(answer, "instances");
    if (!json_array_size(instances) || (double)json_array_size(instances) + hf_field_number(answer, "omitted") < 2)
        return;
    g_autoptr(hf_text_table) table = hf_text_table_of("INSTANCE", "HOST", ">RSS", ">LIVE", ">HOLES", ">UNRETURNED",
                                                      ">UNEXPLAINED", ">UNUSABLE", ">LIMIT", "STATISTICS");
    for (size_t i = 0; i < json_array_size(instances); i++) add_instance(table, json_array_get(instances, i));
    putchar('\n');
    hf_text_table_print(table);
    hf_print_omitted(answer, "instance");
}

static void print_warnings(const char *prefix, const json_t *memory) {
    const json_t *warnings = json_object_get(memory, "warnings");
    for (size_t i = 0; i < json_array_size(warnings); i++)
        hf_say("warning: %s%s", prefix, hf_field_text(json_array_get(warnings, i), "text"));
}

static void print(const json_t *answer) {
    const json_t *base = json_object_get(answer, "base");
    hf_print_scope(answer);
    if (base || !isnan(hf_field_number(answer, "rss_bytes"))) {
        putchar('\n');
        if (base)
            print_beside(answer, base);
        else
            print_parts(answer);
        putchar('\n');
    }
    print_notes("", answer);
    print_notes("Base: ", base);
    if (!base) print_instances(answer);
    print_warnings("", answer);
    print_warnings("in the base, ", base);
}

static int run(const hf_arguments *arguments) {
    static const char *const DEFAULTS[][2] = {{"limit", "10"}, {0}};
    return hf_ask(arguments, &(hf_question){"/api/v1/memory", DEFAULTS, .print = print});
}

static const hf_option OPTIONS[] = {
    {"limit", "N", "Show the N largest instances (default: 10; in JSON, 20)", .is_parameter = true},
    {"large", "SIZE", "The least size that the fragmentation model takes as large (default: 8KiB)",
     .is_parameter = true},
    {0}};

const hf_command hf_command_memory = {
    "memory",
    "[SELECTOR]",
    "Explain the resident memory, and estimate fragmentation",
    "The parts add up to the resident set; a dash is a part that is not known. Holes\n"
    "lie between blocks in use. Unreturned pages are wholly free, and the allocator\n"
    "could give them back. glibc tells of either only to a service that runs with\n"
    "HEAPFLEET_ALLOCATOR_STATS=walk.\n\n"
    "Examples:\n"
    "  heapfleet memory checkout\n"
    "  heapfleet memory 'checkout{version=\"1.1\"}' --base 'checkout{version=\"1.0\"}'",
    .options = HF_OPTIONS(OPTIONS, hf_range_options, hf_base_options, hf_json_options, hf_client_options),
    .max_operands = 1,
    .run = run,
};
