#include "cli/client.h"
#include "present/fields.h"

static int run(const hf_arguments *arguments) {
    const char *service = arguments->operands[0];
    if (!service) return hf_refuse("delete needs the name of a service; `heapfleet services` lists them");
    if (!hf_argument(arguments, "yes"))
        return hf_refuse("this would delete all data of the service \"%s\" for good; add --yes to do it", service);
    g_autoptr(hf_client) client = NULL;
    g_autoptr(GString) parameters = g_string_new(NULL);
    json_auto_t *answer = NULL;
    hf_error error;
    hf_parameters_add(parameters, "name", service);
    if (hf_client_open(&client, arguments, &error) ||
        hf_client_delete(&answer, client, "/api/v1/service", parameters, &error))
        return hf_refuse("%s", error.message);
    const double instances = hf_field_number(answer, "instances");
    if (hf_argument(arguments, "json"))
        hf_print_json(answer);
    else
        hf_say("deleted %s and its %.0f instance%s", service, instances, instances == 1 ? "" : "s");
    return 0;
}

static const hf_option OPTIONS[] = {{"yes", .help = "Do it; there is no way back but a backup"}, {0}};

const hf_command hf_command_delete = {
    "delete",
    "SERVICE",
    "Delete all data of a service",
    "Its agents that still run start a new history with their next push.\n\n"
    "Example:\n"
    "  heapfleet delete load-test --yes",
    .options = HF_OPTIONS(OPTIONS, hf_json_options, hf_client_options),
    .max_operands = 1,
    .run = run,
};
