#include <math.h>
#include <stdio.h>

#include "cli/ask.h"
#include "cli/table.h"
#include "present/fields.h"

enum { BAR_COLUMNS = 20 };

typedef hf_short_text (*format_fn)(double value);

typedef struct {
    const char *title, *key;
    format_fn format;
} figure;

/* hf_format_duration would round a pause of microseconds away. */
static hf_short_text format_ms(double ms) {
    if (ms >= 0.1 || ms == 0) return hf_format_duration(ms / 1000);
    hf_short_text out;
    g_snprintf(out.text, sizeof out.text, "%.3g us", ms * 1000);
    return out;
}

static hf_short_text format_whole(double count) {
    hf_short_text out;
    g_snprintf(out.text, sizeof out.text, "%.0f", count);
    return out;
}

static void add_figure(hf_text_table *table, const json_t *part, const char *key, format_fn format) {
    const double value = hf_field_number(part, key);
    hf_text_table_add(table, "%s", !part ? "" : isnan(value) ? "-" : format(value).text);
}

/* A row for each figure that is known, and a column for each of two parts of the answer and of its base. */
static void print_figures(const json_t *answer, const char *const *headings, const char *first, const char *second,
                          const figure *figures) {
    const json_t *base = json_object_get(answer, "base");
    const json_t *const parts[] = {json_object_get(answer, first), json_object_get(base, first),
                                   json_object_get(answer, second), json_object_get(base, second)};
    g_autoptr(hf_text_table) table = hf_text_table_new(headings);
    bool has_rows = false;
    for (; figures->key; figures++) {
        bool is_known = false;
        for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) is_known |= !isnan(hf_field_number(parts[i], figures->key));
        if (!is_known) continue;
        has_rows = true;
        hf_text_table_add(table, "%s", figures->title);
        for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) add_figure(table, parts[i], figures->key, figures->format);
    }
    if (!has_rows) return;
    putchar('\n');
    hf_text_table_print(table);
}

static void print_collections(const json_t *answer) {
    static const figure FIGURES[] = {{"Count", "count", format_whole},
                                     {"Per second", "per_second", hf_format_count},
                                     {"Overflows", "overflows", format_whole},
                                     {"Paused in all", "pause_ms_total", format_ms},
                                     {"Share of the time", "paused_share", hf_format_share},
                                     {"Median pause", "pause_ms_p50", format_ms},
                                     {"90th percentile", "pause_ms_p90", format_ms},
                                     {"99th percentile", "pause_ms_p99", format_ms},
                                     {"Longest pause", "pause_ms_max", format_ms},
                                     {"Collecting in all", "work_ms_total", format_ms},
                                     {"Bridge in all", "bridge_ms_total", format_ms},
                                     {"Longest bridge", "bridge_ms_max", format_ms},
                                     {"Promoted", "promoted_bytes", hf_format_bytes},
                                     {"Promoted per second", "promoted_bytes_per_second", hf_format_bytes},
                                     {0}};
    static const char *const HEADINGS[] = {"COLLECTIONS", ">MINOR", ">IN BASE", ">MAJOR", ">IN BASE", NULL};
    print_figures(answer, HEADINGS, "minor", "major", FIGURES);
}

static void print_sizes(const json_t *answer) {
    static const figure FIGURES[] = {{"Before, as last told", "before_bytes", hf_format_bytes},
                                     {"After, as last told", "after_bytes", hf_format_bytes},
                                     {"Most on one instance", "peak_bytes", hf_format_bytes},
                                     {0}};
    static const char *const HEADINGS[] = {"IN USE", ">MAJOR HEAP", ">IN BASE", ">LARGE OBJECTS", ">IN BASE", NULL};
    print_figures(answer, HEADINGS, "major_heap", "large_objects", FIGURES);
}

static void print_traffic(const char *where, const json_t *answer) {
    const double bytes = hf_field_number(answer, "allocated_bytes");
    const double rate = hf_field_number(answer, "allocated_bytes_per_second");
    if (isnan(bytes)) return;
    printf("\nAllocated%s: %s", where, hf_format_bytes(bytes).text);
    if (!isnan(rate)) printf(", or %s a second on each instance", hf_format_bytes(rate).text);
    const double capacity_bytes = hf_field_number(answer, "capacity_bytes");
    if (!isnan(capacity_bytes)) printf("; the heap's capacity is %s", hf_format_bytes(capacity_bytes).text);
    putchar('\n');
}

static void print_scan(const char *prefix, const json_t *answer) {
    const json_t *scan = json_object_get(answer, "scan"), *records = json_object_get(scan, "records");
    if (!json_array_size(records)) return;
    g_autoptr(hf_text_table) table =
        hf_text_table_of(">UNTIL", ">SCANNED", ">WAITS/UPDATE", ">THREADS", ">LISTS", ">CACHES", ">COPIED/SCANNED", "");
    for (size_t i = 0; i < json_array_size(records); i++) {
        const json_t *record = json_array_get(records, i);
        const double ratio = fmin(fmax(hf_field_number(record, "copied_per_scanned"), 0), 1);
        g_autofree char *bar = g_strnfill((gsize)lround(ratio * BAR_COLUMNS), '#');
        add_figure(table, record, "end_ms", format_ms);
        add_figure(table, record, "scanned_slots", hf_format_count);
        add_figure(table, record, "waits_per_update", hf_format_count);
        add_figure(table, record, "threads", hf_format_count);
        add_figure(table, record, "scan_lists", hf_format_count);
        add_figure(table, record, "queued_caches", hf_format_count);
        add_figure(table, record, "copied_per_scanned", hf_format_share);
        hf_text_table_add(table, "%s", bar);
    }
    printf("\n%s through the latest cycle of %s:\n", prefix,
           hf_count_of(hf_field_number(scan, "instances"), "instance").text);
    hf_text_table_print(table);
    if (!*hf_field_text(scan, "hint")) return;
    putchar('\n');
    hf_print_line("%s One is instance %s.", hf_field_text(scan, "hint"), hf_field_text(scan, "starved_instance"));
}

static void print(const json_t *answer) {
    hf_print_scope(answer);
    print_collections(answer);
    print_sizes(answer);
    print_traffic("", answer);
    print_traffic(" in the base", json_object_get(answer, "base"));
    print_scan("Scanning", answer);
    print_scan("The base's scanning", json_object_get(answer, "base"));
    const double bad = hf_field_number(json_object_get(json_object_get(answer, "quality"), "loss"), "bad_calls");
    if (bad > 0)
        hf_say("warning: %s of a log or of heapfleet.h could not be used, so collections may be missing",
               hf_count_of(bad, "record").text);
}

static int run(const hf_arguments *arguments) {
    return hf_ask(arguments, &(hf_question){"/api/v1/gc", .print = print});
}

static const hf_option OPTIONS[] = {
    {"step", "DURATION", "The step of the points that --json has", .is_parameter = true}, {0}};

const hf_command hf_command_gc = {
    "gc",
    "[SELECTOR]",
    "Show garbage collections, their pauses and the heaps' sizes",
    "Rates are per instance, and Mono's log has none unless followed.\n"
    "Percentiles are within 25%; counts, totals and the longest pause are exact.\n\n"
    "Examples:\n"
    "  heapfleet gc billing --from now-1h\n"
    "  heapfleet gc 'billing{version=\"2\"}' --base 'billing{version=\"1\"}'",
    .options = HF_OPTIONS(hf_range_options, hf_base_options, OPTIONS, hf_json_options, hf_client_options),
    .max_operands = 1,
    .run = run,
};
