#include "cli/ask.h"
#include "cli/table.h"
#include "present/fields.h"

static void print(const json_t *answer) {
    g_autoptr(hf_text_table) table =
        hf_text_table_of("SERVICE", "VERSION", ">RUNNING", ">INSTANCES", "FIRST SEEN", "LAST SEEN");
    const json_t *services = json_object_get(answer, "services");
    for (size_t i = 0; i < json_array_size(services); i++) {
        const json_t *service = json_array_get(services, i), *releases = json_object_get(service, "releases");
        for (size_t j = 0; j < json_array_size(releases); j++) {
            const json_t *release = json_array_get(releases, j);
            hf_text_table_add(table, "%s", hf_field_text(service, "name"));
            hf_text_table_add(table, "%s", hf_field_text(release, "version"));
            hf_text_table_add(table, "%.0f", hf_field_number(release, "running"));
            hf_text_table_add(table, "%.0f", hf_field_number(release, "instances"));
            hf_text_table_add(table, "%s", hf_format_time(hf_field_number(release, "first_seen")).text);
            hf_text_table_add(table, "%s", hf_format_time(hf_field_number(release, "last_seen")).text);
        }
    }
    hf_text_table_print(table);
}

static int run(const hf_arguments *arguments) {
    return hf_ask(arguments, &(hf_question){"/api/v1/services", .print = print, .may_be_empty = true});
}

const hf_command hf_command_services = {
    "services",
    "[SELECTOR]",
    "List the services that have reported, with their releases",
    "Examples:\n"
    "  heapfleet services\n"
    "  heapfleet services '{region=\"eu\"}' --from now-1d",
    .options = HF_OPTIONS(hf_range_options, hf_json_options, hf_client_options),
    .max_operands = 1,
    .run = run,
};
