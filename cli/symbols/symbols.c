#include <stdio.h>
#include <string.h>

#include "cli/ask.h"
#include "cli/symbols/upload.h"
#include "cli/table.h"
#include "present/fields.h"

static void add_build(hf_text_table *table, const json_t *answer, const json_t *build) {
    const char *metric = hf_field_text(answer, "metric"), *id = hf_field_text(build, "build_id");
    const double whole = hf_field_number(answer, "total"), self = hf_field_number(build, "self");
    hf_text_table_add(table, "%s", whole > 0 ? hf_format_share(self / whole).text : "");
    hf_text_table_add(table, "%s", hf_format_metric(metric, self).text);
    hf_text_table_add(table, "%s", hf_format_metric(metric, hf_field_number(build, "total")).text);
    hf_text_table_add(table, "%s", *id ? id : "none");
    hf_text_table_add(table, "%s", hf_field_text(build, "has"));
    hf_text_table_add(table, "%s", hf_field_text(build, "path"));
}

static void print_missing(const json_t *answer) {
    const json_t *builds = json_object_get(answer, "builds");
    const char *selector = hf_field_text(answer, "select");
    hf_print_line("%s: %s, weighed by %s", *selector ? selector : "All services",
                  hf_count_of(hf_field_number(answer, "instances"), "instance").text, hf_field_text(answer, "metric"));
    if (!json_array_size(builds)) {
        puts("No symbols are missing.");
        return;
    }
    putchar('\n');
    g_autoptr(hf_text_table) table = hf_text_table_of(">SHARE", ">SELF", ">TOTAL", "BUILD ID", "HAS ONLY", "MODULE");
    for (size_t i = 0; i < json_array_size(builds); i++) add_build(table, answer, json_array_get(builds, i));
    hf_text_table_print(table);
    hf_print_omitted(answer, "build");
    puts("\n`heapfleet symbols upload PATH...` takes their unstripped or debug files.");
    bool lacks_an_id = false;
    for (size_t i = 0; i < json_array_size(builds); i++) {
        const json_t *build = json_array_get(builds, i);
        lacks_an_id |= !*hf_field_text(build, "build_id");
        if (*hf_field_text(build, "awaits"))
            hf_print_line("The debug file of %s needs its dwz file, with build id %s.", hf_field_text(build, "module"),
                          hf_field_text(build, "awaits"));
    }
    if (lacks_an_id)
        puts("That needs a build id. Link a service with -Wl,--build-id; give a file of raw\n"
             "addresses its programs with `heapfleet import --binary`.");
}

static int run(const hf_arguments *arguments) {
    const char *verb = arguments->operands[0];
    hf_arguments rest = *arguments;
    rest.operands++;
    rest.operand_count--;
    if (strcmp(verb, "missing") == 0) {
        if (rest.operand_count > 1)
            return hf_refuse("unexpected argument %s; put a selector in single quotes", rest.operands[1]);
        return hf_ask(&rest, &(hf_question){"/api/v1/symbols/missing", .print = print_missing});
    }
    if (strcmp(verb, "upload") != 0) return hf_refuse("symbols takes upload or missing, not %s", verb);
    g_autoptr(GString) parameters = hf_client_parameters(arguments);
    if (parameters->len) return hf_refuse("symbols upload takes only --server, --data and --json");
    return rest.operand_count ? hf_symbols_upload(&rest) : hf_refuse("symbols upload needs a file or a directory");
}

static const hf_option OPTIONS[] = {
    {"metric", "NAME", "Weigh by live_bytes (default), live_objects, alloc_bytes, alloc_objects or peak_bytes",
     .is_parameter = true},
    {"limit", "N", "List N builds (default: 50)", .is_parameter = true},
    {0}};

const hf_command hf_command_symbols = {
    "symbols",
    "upload PATH... | missing [SELECTOR]",
    "Name stripped programs' frames, or list the builds that lack names",
    "upload takes executables, libraries, debug files and directories, before or\n"
    "after the profiles arrive. A program's debug file and dwz file go with it if\n"
    "they are found. Of several files of one build, the best is used.\n\n"
    "missing lists build ids. SELF is what their unnamed frames allocate directly,\n"
    "and TOTAL adds their callees.\n\n"
    "Examples:\n"
    "  heapfleet symbols missing checkout\n"
    "  heapfleet symbols upload build/checkout.debug\n"
    "  heapfleet symbols upload /usr/lib/debug",
    .options = HF_OPTIONS(OPTIONS, hf_range_options, hf_wrapper_options, hf_json_options, hf_client_options),
    .min_operands = 1,
    .max_operands = HF_ANY_OPERANDS,
    .run = run,
};
