#include <errno.h>
#include <stdio.h>

#include "cli/client.h"

static int save(const GString *body, const char *path) {
    FILE *file = path ? fopen(path, "we") : stdout;
    const bool written = file && fwrite(body->str, 1, body->len, file) == body->len;
    if (!path) return 0; /* main reports what went wrong with stdout. */
    if (file && fclose(file) == 0 && written) return 0;
    return hf_refuse("cannot write %s: %s", path, g_strerror(errno));
}

static int run(const hf_arguments *arguments) {
    if (!hf_argument(arguments, "format")) return hf_refuse("give a --format, such as massif");
    g_autoptr(GString) parameters = hf_client_parameters(arguments), body = g_string_new(NULL);
    hf_parameters_add(parameters, "select", arguments->operands[0]);
    g_autoptr(hf_client) client = NULL;
    hf_error error;
    if (hf_client_open(&client, arguments, &error) ||
        hf_client_get_file(body, client, "/api/v1/export", parameters, &error))
        return hf_refuse("%s", error.message);
    return save(body, hf_argument(arguments, "output"));
}

static const hf_option OPTIONS[] = {
    {"format", "FORMAT", "massif", .is_parameter = true},
    {"output", "FILE", .help = "Write to this file (default: standard output)"},
    {"min-share", "SHARE", "Leave smaller nodes out of call trees (default: 0.01)", .is_parameter = true},
    {0}};

const hf_command hf_command_export = {
    "export",
    "[SELECTOR]",
    "Write a profile in another tool's format",
    "massif is the timeline of one instance: of those selected, the one with the\n"
    "largest peak.\n\n"
    "Examples:\n"
    "  heapfleet export checkout --format massif --output massif.out\n"
    "  ms_print massif.out",
    .options = HF_OPTIONS(OPTIONS, hf_timeline_options, hf_range_options, hf_wrapper_options, hf_client_options),
    .max_operands = 1,
    .run = run,
};
