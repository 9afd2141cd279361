#include <errno.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/ask.h"
#include "cli/complaints.h"
#include "cli/follow/follow.h"
#include "cli/import_names.h"
#include "cli/import_progress.h"
#include "cli/table.h"
#include "formats/import.h"
#include "formats/parts.h"
#include "present/fields.h"
#include "present/times.h"

static const int64_t DEFAULT_INTERVAL_NS = 10 * HF_NS_PER_S, MIN_INTERVAL_NS = 100 * HF_NS_PER_MS;

typedef struct {
    hf_client *client;
    hf_import_options options;
    char *const *binaries;
    hf_progress_line progress;
} destination;

static hf_status send_part(hf_ack *out, void *context, const hf_push *push, hf_error *error) {
    destination *to = context;
    hf_progress_line_sent(&to->progress, push->first_sequence);
    return hf_client_push(out, to->client, push, error);
}

static hf_status import_file(json_t **out, destination *to, const char *path, hf_error *error) {
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "rb");
    if (!file) return hf_fail(error, HF_ERR_IO, "cannot open it: %s", g_strerror(errno));
    hf_file_complaints bad;
    hf_file_complaints_init(&bad, path);
    hf_progress_line_init(&to->progress, bad.name, file);
    to->options.watcher = (hf_input_watcher){hf_progress_line_read, &to->progress};
    hf_import import;
    bool is_duplicate;
    hf_status status = hf_import_read(&import, file, &to->options, &bad.complaints, error);
    hf_progress_line_clear(&to->progress);
    if (!status) hf_import_name_addresses(&import.reading, file, bad.name, to->binaries);
    if (file != stdin) fclose(file);
    if (!status) status = hf_reading_send(&is_duplicate, &import.reading, send_part, to, error);
    hf_progress_line_clear(&to->progress);
    if (!status) {
        g_autofree char *name = g_utf8_make_valid(bad.name, -1);
        *out = json_pack("{ss}", "file", name);
        json_object_update_new(*out, hf_import_describe(&import, is_duplicate));
    }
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
static int import_files(const hf_arguments *arguments, destination *to) {
    json_auto_t *result = json_pack("{s[]}", "imports");
    int exit_status = 0;
    for (char **path = arguments->operands; *path; path++) {
        json_t *import;
        hf_error error;
        if (import_file(&import, to, *path, &error)) {
            exit_status = hf_refuse("%s: %s", hf_input_name(*path), error.message);
            continue;
        }
        if (*hf_field_text(import, "warning"))
            hf_say("warning: %s: %s", hf_input_name(*path), hf_field_text(import, "warning"));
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

static hf_status read_time(hf_import_options *options, const char *text, hf_error *error) {
    int64_t time_ms;
    hf_error why;
    if (hf_time_parse(&time_ms, text, hf_clock_unix_ms(), &why))
        return hf_fail(error, HF_ERR_MALFORMED, "--time: %s", why.message);
    return hf_import_set_time(options, time_ms, error);
}

static hf_status check_binaries(char *const *paths, hf_error *error) {
    for (; *paths; paths++)
        if (access(*paths, R_OK)) return hf_fail(error, HF_ERR_IO, "--binary %s: %s", *paths, g_strerror(errno));
    return HF_OK;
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
    const char *time = hf_argument(arguments, "time"), *binary = hf_argument(arguments, "binary");
    if (follows && (time || binary || metric))
        return hf_refuse("--follow reads GC logs as they are written, so it takes no --time, --binary or --metric");
    g_auto(GStrv) binaries = g_strsplit(binary ? binary : "", ",", -1);
    g_autofree char *labels = g_strdup(hf_argument(arguments, "labels"));
    g_autoptr(hf_client) client = NULL;
    destination to = {.binaries = binaries};
    int64_t interval_ns;
    hf_error error;
    if (hf_import_identify(&to.options.identity, service, version && *version ? version : "unknown", labels, &error) ||
        (format && hf_import_find_reader(&to.options.reader, format, &error)) ||
        (metric && hf_import_set_metric(&to.options, metric, &error)) ||
        (time && read_time(&to.options, time, &error)) || check_binaries(binaries, &error) ||
        read_interval(&interval_ns, arguments, &error) || open_client(&client, arguments, &error))
        return hf_refuse("%s", error.message);
    to.client = client;
    to.options.send = send_part;
    to.options.send_context = &to;
    return follows ? hf_follow(client, &to.options.identity, arguments->operands, interval_ns)
                   : import_files(arguments, &to);
}

static const hf_option OPTIONS[] = {
    {"service", "NAME", .help = "The service that the files come from (required)"},
    {"version", "VERSION", .help = "Its release (default: unknown)"},
    {"labels", "LABELS", "Such as host=eu-1,tier=canary", .is_list = true},
    {"metric", "METRIC", .help = "What folded stacks count, such as live_bytes"},
    {"format", "FORMAT", .help = "The files' format (default: known by their content)"},
    {"time", "TIME", .help = "When they were taken (default: their own word, else now)"},
    {"binary", "FILES", "The builds that ran, for naming raw addresses", .is_list = true},
    {"follow", .help = "Keep reading GC logs as they grow, until stopped"},
    {"interval", "DURATION", .help = "With --follow, how often to send (default: 10s)"},
    {0}};

const hf_command hf_command_import = {
    "import",
    "FILE...",
    "Bring in other tools' heap profiles and GC logs",
    "Reads pprof, jemalloc, legacy (gperftools, Go, Java), massif, dhat, heaptrack,\n"
    "folded, openj9 and sgen (Mono), plain or packed with gzip or zstd.\n\n"
    "Each file becomes an instance, and `-` is stdin. A file imported twice under the\n"
    "same service, version and labels counts once. So does each collection of a\n"
    "followed log, through rotation, a server that is away and a restart.\n\n"
    "Examples:\n"
    "  heapfleet import --service billing --version 2.1 heap.pb.gz\n"
    "  heapfleet import --service billing --binary build/billing jeprof.*.heap\n"
    "  heapfleet import --service billing --labels host=eu-1 --follow gc.log",
    .options = HF_OPTIONS(OPTIONS, hf_json_options, hf_client_options),
    .min_operands = 1,
    .max_operands = HF_ANY_OPERANDS,
    .run = run,
};
