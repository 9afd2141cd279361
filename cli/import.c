#include <errno.h>

#include "base/clock.h"
#include "cli/ask.h"
#include "cli/complaints.h"
#include "cli/follow/follow.h"
#include "cli/table.h"
#include "formats/import.h"
#include "formats/parts.h"
#include "present/fields.h"

static const int64_t DEFAULT_INTERVAL_NS = 10 * HF_NS_PER_S, MIN_INTERVAL_NS = 100 * HF_NS_PER_MS;

typedef struct {
    hf_client *client;
    hf_import_options options;
} destination;

static json_t *describe(const char *path, const hf_import *import, bool is_duplicate) {
    const hf_push *push = &import->reading.push;
    char id[2 * HF_INSTANCE_ID_BYTES + 1];
    for (size_t i = 0; i < HF_INSTANCE_ID_BYTES; i++) g_snprintf(id + 2 * i, 3, "%02x", push->identity.instance_id[i]);
    g_autofree char *name = g_utf8_make_valid(hf_input_name(path), -1);
    // clang-format off
    return json_pack("{ss ss ss ss sI sb}",
        "file", name,
        "format", import->reader->name,
        "instance", id,
        "summary", import->reading.summary,
        "bad_lines", (json_int_t)push->loss.bad_calls,
        "duplicate", is_duplicate);
    // clang-format on
}

static hf_status send_part(hf_ack *out, void *client, const hf_push *push, hf_error *error) {
    return hf_client_push(out, client, push, error);
}

static hf_status import_file(json_t **out, const destination *to, const char *path, hf_error *error) {
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "rb");
    if (!file) return hf_fail(error, HF_ERR_IO, "cannot open it: %s", g_strerror(errno));
    hf_file_complaints bad;
    hf_file_complaints_init(&bad, path);
    hf_import import;
    bool is_duplicate;
    hf_status status = hf_import_read(&import, file, &to->options, &bad.complaints, error);
    if (file != stdin) fclose(file);
    if (!status) status = hf_reading_send(&is_duplicate, &import.reading, send_part, to->client, error);
    if (!status) *out = describe(path, &import, is_duplicate);
    hf_import_fini(&import);
    return status;
}

static void print(const json_t *import) {
    const double bad = hf_field_number(import, "bad_lines");
    hf_print_line("%s: %s%s%s; %s instance %s", hf_field_text(import, "file"), hf_field_text(import, "summary"),
                  bad > 0 ? ", without " : "", bad > 0 ? hf_count_of(bad, "bad line").text : "",
                  json_is_true(json_object_get(import, "duplicate")) ? "already imported as" : "imported as",
                  hf_field_text(import, "instance"));
}

/* One file's failure does not hold back the others, and running the command again counts none twice. */
static int import_files(const hf_arguments *arguments, const destination *to) {
    json_auto_t *result = json_pack("{s[]}", "imports");
    int exit_status = 0;
    for (char **path = arguments->operands; *path; path++) {
        json_t *import;
        hf_error error;
        if (import_file(&import, to, *path, &error)) {
            exit_status = hf_refuse("%s: %s", hf_input_name(*path), error.message);
            continue;
        }
        if (!hf_argument(arguments, "json")) print(import);
        json_array_append_new(json_object_get(result, "imports"), import);
    }
    if (hf_argument(arguments, "json")) hf_print_json(result);
    return exit_status;
}

static hf_status read_interval(int64_t *out_ns, const hf_arguments *arguments, hf_error *error) {
    const char *text = hf_argument(arguments, "interval");
    *out_ns = DEFAULT_INTERVAL_NS;
    if (!text) return HF_OK;
    if (!hf_argument(arguments, "follow")) return hf_fail(error, HF_ERR_MALFORMED, "--interval needs --follow");
    if (!hf_parse_duration(out_ns, text) && *out_ns >= MIN_INTERVAL_NS) return HF_OK;
    return hf_fail(error, HF_ERR_MALFORMED, "--interval must be a duration of at least 100ms, not \"%.64s\"", text);
}

/* Unlike a query, an import may begin a store. */
static hf_status open_client(hf_client **out, const hf_arguments *arguments, hf_error *error) {
    const char *directory = hf_argument(arguments, "data");
    if (directory && !hf_argument(arguments, "server")) return hf_client_open_private(out, directory, error);
    return hf_client_open(out, arguments, error);
}

static int run(const hf_arguments *arguments) {
    const char *service = hf_argument(arguments, "service"), *version = hf_argument(arguments, "version");
    const char *format = hf_argument(arguments, "format"), *metric = hf_argument(arguments, "metric");
    const bool follows = hf_argument(arguments, "follow");
    if (!service) return hf_refuse("give --service NAME, under which to keep the files");
    if (follows && hf_argument(arguments, "json")) return hf_refuse("--follow prints no result, so it takes no --json");
    g_autofree char *labels = g_strdup(hf_argument(arguments, "labels"));
    g_autoptr(hf_client) client = NULL;
    destination to = {0};
    int64_t interval_ns;
    hf_error error;
    if (hf_import_identify(&to.options.identity, service, version && *version ? version : "unknown", labels, &error) ||
        (format && hf_import_find_reader(&to.options.reader, format, &error)) ||
        (metric && hf_import_set_metric(&to.options, metric, &error)) ||
        read_interval(&interval_ns, arguments, &error) || open_client(&client, arguments, &error))
        return hf_refuse("%s", error.message);
    to.client = to.options.send_context = client;
    to.options.send = send_part;
    return follows ? hf_follow(client, &to.options.identity, arguments->operands, interval_ns)
                   : import_files(arguments, &to);
}

static const hf_option OPTIONS[] = {{"service", "NAME", .help = "The service that the files come from (required)"},
                                    {"version", "VERSION", .help = "Its release (default: unknown)"},
                                    {"labels", "LABELS", "Such as host=eu-1,tier=canary", .is_list = true},
                                    {"metric", "METRIC", .help = "What folded stacks count, such as live_bytes"},
                                    {"format", "FORMAT", .help = "The files' format (default: known by their content)"},
                                    {"follow", .help = "Keep reading GC logs as they grow, until stopped"},
                                    {"interval", "DURATION", .help = "With --follow, how often to send (default: 10s)"},
                                    {0}};

const hf_command hf_command_import = {
    "import",
    "FILE...",
    "Bring in other tools' files, such as Mono's GC log",
    "Each file becomes an instance, and `-` is stdin. A file imported twice under the\n"
    "same service, version and labels counts once. So does each collection of a\n"
    "followed log, through rotation, a server that is away and a restart.\n\n"
    "Examples:\n"
    "  heapfleet import --service billing --version 2.1 gc.log\n"
    "  heapfleet import --service billing --labels host=eu-1 --follow gc.log",
    .options = HF_OPTIONS(OPTIONS, hf_json_options, hf_client_options),
    .min_operands = 1,
    .max_operands = HF_ANY_OPERANDS,
    .run = run,
};
