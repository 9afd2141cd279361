#include <math.h>
#include <stdio.h>

#include "cli/ask.h"
#include "cli/table.h"
#include "present/comparison.h"

enum { EXPLAINED_SUSPECTS = 5, LISTED_FRAMES = 12 };

static void add_suspect(hf_text_table *table, const json_t *suspect) {
    const double seconds_left = hf_field_number(suspect, "seconds_to_limit");
    g_autofree char *bounds = hf_describe_bounds("live_bytes", suspect);
    hf_text_table_add(table, "%s/s", hf_format_bytes(hf_field_number(suspect, "bytes_per_second")).text);
    hf_text_table_add(table, "%s", bounds);
    hf_text_table_add(table, "%s", hf_format_bytes(hf_field_number(suspect, "live_bytes")).text);
    hf_text_table_add(table, "%.0f of %.0f", hf_field_number(suspect, "instances"),
                      hf_field_number(suspect, "examined_instances"));
    hf_text_table_add(table, "%s", isnan(seconds_left) ? "" : hf_format_duration(seconds_left).text);
    hf_text_table_add(table, "%s", hf_field_text(suspect, "name"));
}

static void print_origin(const json_t *suspect) {
    const json_t *versions = json_object_get(suspect, "versions"), *frames = json_object_get(suspect, "frames");
    g_autoptr(GString) listed = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(versions); i++)
        g_string_append_printf(listed, "%s%s", i ? ", " : "", json_string_value(json_array_get(versions, i)));
    putchar('\n');
    hf_print_line("%s: in %s %s; fastest on instance %s", hf_field_text(suspect, "name"),
                  hf_field_text(suspect, "service"), listed->str, hf_field_text(suspect, "instance"));
    for (size_t i = 0; i < MIN(json_array_size(frames), LISTED_FRAMES); i++) {
        const json_t *frame = json_array_get(frames, i);
        g_autofree char *location = hf_describe_location(frame);
        hf_print_line("  %s  %s", hf_field_text(frame, "name"), location ? location : "");
    }
    if (json_array_size(frames) > LISTED_FRAMES)
        printf("  ... and %zu more\n", json_array_size(frames) - LISTED_FRAMES);
}

static void print(const json_t *answer) {
    const json_t *suspects = json_object_get(answer, "suspects");
    hf_print_scope(answer);
    if (!json_array_size(suspects)) {
        puts("No leak suspects: no function's live bytes keep growing by more than sampling noise.");
        return;
    }
    printf("%s; growth is per instance\n\n",
           hf_count_of((double)json_array_size(suspects) + hf_field_number(answer, "omitted"), "leak suspect").text);
    g_autoptr(hf_text_table) table =
        hf_text_table_of(">GROWTH", ">95% INTERVAL", ">HOLDS", ">INSTANCES", ">LIMIT IN", "FUNCTION");
    for (size_t i = 0; i < json_array_size(suspects); i++) add_suspect(table, json_array_get(suspects, i));
    hf_text_table_print(table);
    hf_print_omitted(answer, "slower suspect");
    for (size_t i = 0; i < MIN(json_array_size(suspects), EXPLAINED_SUSPECTS); i++)
        print_origin(json_array_get(suspects, i));
    if (json_array_size(suspects) > EXPLAINED_SUSPECTS) puts("\n--json has the stacks of the others.");
}

static int run(const hf_arguments *arguments) {
    return hf_ask(arguments, &(hf_question){"/api/v1/leaks", .print = print});
}

static const hf_option OPTIONS[] = {{"limit", "N", "Show the N fastest (default: 50)", .is_parameter = true}, {0}};

const hf_command hf_command_leaks = {
    "leaks",
    "[SELECTOR]",
    "Name the functions whose live memory keeps growing",
    "A cache that has filled and a buffer that fills and empties are not suspects; a\n"
    "cache that is still filling is. LIMIT IN is the time until the first instance\n"
    "meets its cgroup's memory limit. The exit status is 0 whatever is found.\n\n"
    "Examples:\n"
    "  heapfleet leaks checkout\n"
    "  heapfleet leaks 'checkout{version=\"1.5\"}' --from now-6h",
    .options = HF_OPTIONS(OPTIONS, hf_range_options, hf_wrapper_options, hf_json_options, hf_client_options),
    .max_operands = 1,
    .run = run,
};
