#include <math.h>
#include <stdio.h>

#include "cli/ask.h"
#include "cli/table.h"
#include "present/comparison.h"

enum { CHART_COLUMNS = 64, CHART_ROWS = 10, LABEL_COLUMNS = 10 };

typedef struct {
    double bytes;
    bool has_peak;
} column;

static hf_short_text format_x(const json_t *answer, double x) {
    if (hf_field_is(answer, "axis", "instructions")) return hf_count_of(x, "instruction");
    return hf_field_is(answer, "axis", "bytes") ? hf_format_bytes(x) : hf_format_duration(x);
}

static double number_in(const json_t *answer, const char *moment, const char *key) {
    return hf_field_number(json_object_get(answer, moment), key);
}

/* A column shows its highest snapshot, or else the level that the one before it left. The peak is only a moment. */
static void fill_columns(column columns[CHART_COLUMNS], const json_t *snapshots, double end_x) {
    double level_bytes = 0;
    size_t next = 0;
    for (int i = 0; i < CHART_COLUMNS; i++) {
        const size_t first = next;
        columns[i] = (column){level_bytes, false};
        for (; next < json_array_size(snapshots); next++) {
            const json_t *snapshot = json_array_get(snapshots, next);
            if (i + 1 < CHART_COLUMNS && hf_field_number(snapshot, "x") >= end_x * (i + 1) / CHART_COLUMNS) break;
            level_bytes = hf_field_number(snapshot, "live_bytes");
            columns[i].bytes = next == first ? level_bytes : fmax(columns[i].bytes, level_bytes);
            columns[i].has_peak |= hf_field_is(snapshot, "kind", "peak");
        }
    }
}

static void print_chart(const json_t *answer, double top_bytes) {
    const double end_x = number_in(answer, "last", "x");
    column columns[CHART_COLUMNS];
    fill_columns(columns, json_object_get(answer, "snapshots"), end_x);
    for (int row = CHART_ROWS; row > 0; row--) {
        char cells[CHART_COLUMNS + 1] = "";
        for (int i = 0; i < CHART_COLUMNS; i++) {
            const double height = columns[i].bytes / top_bytes * CHART_ROWS;
            const char mark = columns[i].has_peak ? '#' : ':';
            cells[i] = (char)(height >= row - 0.25                               ? mark
                              : height >= row - 0.75 || (row == 1 && height > 0) ? '.'
                                                                                 : ' ');
        }
        const bool is_labelled = row % (CHART_ROWS / 2) == 0;
        printf("%*s |%s\n", LABEL_COLUMNS, is_labelled ? hf_format_bytes(top_bytes * row / CHART_ROWS).text : "",
               g_strchomp(cells));
    }
    g_autofree char *axis = g_strnfill(CHART_COLUMNS, '-');
    g_autofree char *end = g_strdup_printf("%s%s", format_x(answer, end_x).text,
                                           hf_field_is(answer, "axis", "bytes") ? " allocated plus freed" : "");
    printf("%*s +%s\n%*s  0%*s\n", LABEL_COLUMNS, "0", axis, LABEL_COLUMNS, "", CHART_COLUMNS - 1, end);
}

static void print_life(const char *prefix, const json_t *answer, double top_bytes) {
    const char *host = hf_field_text(answer, "host");
    hf_print_line("%s%s %s%s%s, instance %s (%s)", prefix, hf_field_text(answer, "service"),
                  hf_field_text(answer, "version"), *host ? " on " : "", host, hf_field_text(answer, "instance"),
                  hf_field_text(answer, "state"));
    putchar('\n');
    print_chart(answer, top_bytes);
}

static hf_short_text bytes_in_base(const json_t *base_moment, const char *name) {
    const json_t *functions = json_object_get(base_moment, "functions");
    for (size_t i = 0; i < json_array_size(functions); i++)
        if (hf_field_is(json_array_get(functions, i), "name", name))
            return hf_format_bytes(hf_field_number(json_array_get(functions, i), "bytes"));
    return base_moment ? (hf_short_text){"unlisted"} : (hf_short_text){""};
}

static void print_moment(const char *title, const json_t *answer, const char *key) {
    const json_t *moment = json_object_get(answer, key), *functions = json_object_get(moment, "functions");
    const json_t *base = json_object_get(json_object_get(answer, "base"), key);
    printf("\n%s, at %s: %s", title, format_x(answer, hf_field_number(moment, "x")).text,
           hf_format_bytes(hf_field_number(moment, "live_bytes")).text);
    g_autofree char *bounds = hf_describe_bounds("live_bytes", moment);
    if (hf_field_number(moment, "low") < hf_field_number(moment, "high")) printf(" (95%% interval %s)", bounds);
    if (base) printf("; in the base, %s", hf_format_bytes(hf_field_number(base, "live_bytes")).text);
    putchar('\n');
    if (!json_array_size(functions)) return;
    g_autoptr(hf_text_table) table = hf_text_table_of(">BYTES", ">IN BASE", ">SHARE", ">OBJECTS", "FUNCTION");
    for (size_t i = 0; i < json_array_size(functions); i++) {
        const json_t *row = json_array_get(functions, i);
        hf_text_table_add(table, "%s", hf_format_bytes(hf_field_number(row, "bytes")).text);
        hf_text_table_add(table, "%s", bytes_in_base(base, hf_field_text(row, "name")).text);
        hf_text_table_add(table, "%s", hf_format_share(hf_field_number(row, "share")).text);
        const double objects = hf_field_number(row, "objects");
        hf_text_table_add(table, "%s", isnan(objects) ? "" : hf_format_count(objects).text);
        hf_text_table_add(table, "%s", hf_field_text(row, "name"));
    }
    hf_text_table_print(table);
}

static void print(const json_t *answer) {
    const json_t *base = json_object_get(answer, "base");
    const double top_bytes = fmax(number_in(answer, "peak", "live_bytes"), number_in(base, "peak", "live_bytes"));
    print_life("", answer, top_bytes);
    if (base) {
        putchar('\n');
        print_life("The base: ", base, top_bytes);
    }
    print_moment("The peak", answer, "peak");
    print_moment(hf_field_is(answer, "state", "running") ? "The latest state" : "The last state", answer, "last");
}

static int run(const hf_arguments *arguments) {
    static const char *const DEFAULTS[][2] = {{"limit", "5"}, {"trees", "off"}, {0}};
    return hf_ask(arguments, &(hf_question){"/api/v1/timeline", DEFAULTS, .print = print, .ranks_functions = true});
}

static const hf_option OPTIONS[] = {{"limit", "N", "Show N functions (default: 5; in JSON, 10)", .is_parameter = true},
                                    {0}};

const hf_command hf_command_timeline = {
    "timeline",
    "[SELECTOR]",
    "Chart one instance's live bytes over its whole life",
    "Of the selected instances, it shows the one with the largest peak. # marks the\n"
    "peak. In exact mode, the bytes axis is the same from run to run.\n\n"
    "Examples:\n"
    "  heapfleet timeline checkout --from now-1d\n"
    "  heapfleet timeline 'tool{version=\"2\"}' --base 'tool{version=\"1\"}' --axis bytes",
    .options = HF_OPTIONS(hf_timeline_options, OPTIONS, hf_range_options, hf_base_options, hf_wrapper_options,
                          hf_json_options, hf_client_options),
    .max_operands = 1,
    .run = run,
};
