#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/client.h"
#include "cli/compare.h"

static int save(const GString *body, const char *path) {
    FILE *file = path ? fopen(path, "we") : stdout;
    const bool written = file && fwrite(body->str, 1, body->len, file) == body->len;
    if (!path) return 0; /* main reports what went wrong with stdout. */
    if (file && fclose(file) == 0 && written) return 0;
    return hf_refuse("cannot write %s: %s", path, g_strerror(errno));
}

static int run(const hf_arguments *arguments) {
    const char *format = hf_argument(arguments, "format"), *output = hf_argument(arguments, "output");
    if (!format) return hf_refuse("give a --format: pprof, folded, csv or massif");
    if (!output && strcmp(format, "pprof") == 0 && isatty(STDOUT_FILENO))
        return hf_refuse("pprof is binary; give --output FILE, or redirect it");
    g_autoptr(GString) parameters = hf_client_parameters(arguments), body = g_string_new(NULL);
    const bool compares = arguments->operand_count == 2;
    hf_parameters_add(parameters, compares ? "base" : "select", arguments->operands[0]);
    if (compares) hf_parameters_add(parameters, "head", arguments->operands[1]);
    g_autoptr(hf_client) client = NULL;
    hf_error error;
    if (hf_client_open(&client, arguments, &error) ||
        hf_client_get_file(body, client, "/api/v1/export", parameters, &error))
        return hf_refuse("%s", error.message);
    if (!body->len)
        hf_say("warning: no stack has any of this metric; for memory that was freed, try --metric alloc_bytes");
    return save(body, output);
}

static const hf_option OPTIONS[] = {
    {"format", "FORMAT", "pprof, folded, csv or massif", .is_parameter = true},
    {"output", "FILE", .help = "Write to this file (default: standard output)"},
    {"metric", "NAME", "As for top or compare; for pprof of one selection, its default sample type",
     .is_parameter = true, .is_list = true},
    {"at", "end|last|mean", "Which readings the live metrics add up (default: end)", .is_parameter = true},
    {"by", "KIND", "csv: a row for each function (default), line or stack", .is_parameter = true},
    {"min-share", "SHARE", "massif: leave smaller nodes out of call trees (default: 0.01)", .is_parameter = true},
    {0}};

const hf_command hf_command_export = {
    "export",
    "[SELECTOR | BASE HEAD]",
    "Write a profile or a comparison in another tool's format",
    "Two selectors give a comparison, in the units that compare uses. massif is the\n"
    "timeline of one instance: of those selected, the one with the largest peak.\n\n"
    "Examples:\n"
    "  heapfleet export checkout --format pprof --output heap.pb.gz\n"
    "  heapfleet export checkout --format folded --metric alloc_bytes | flamegraph.pl\n"
    "  heapfleet export 'api{version=\"1.4\"}' 'api{version=\"1.5\"}' --format csv\n"
    "  heapfleet export checkout --format massif --output massif.out",
    .options = HF_OPTIONS(OPTIONS, hf_timeline_options, hf_range_options, hf_side_range_options, hf_verdict_options,
                          hf_wrapper_options, hf_client_options),
    .max_operands = 2,
    .run = run,
};
