/* `heapfleet compare`: a verdict for people and for bots. */
#include "cli/compare.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "cli/compare_budget.h"
#include "cli/compare_wait.h"
#include "cli/report/report.h"

enum { EXIT_REGRESSION = 1, EXIT_INCONCLUSIVE = 3, MAX_LOOK = 1000000, MIN_INTERVAL_MS = 10 };

typedef struct {
    const char *name;
    hf_report_writer *write;
    const char *save_option;
} format;

enum { TABLE, JSON };
static const format FORMATS[] = {[TABLE] = {.name = "table"},
                                 [JSON] = {.name = "json"},
                                 {"markdown", hf_report_markdown, "save-markdown"},
                                 {"junit", hf_report_junit, "save-junit"}};

static hf_status choose_format(const format **out, const hf_arguments *arguments, hf_error *error) {
    const bool wants_json = hf_argument(arguments, "json");
    const char *name = hf_argument(arguments, "format");
    if (!name) name = FORMATS[wants_json ? JSON : TABLE].name;
    for (size_t i = 0; i < G_N_ELEMENTS(FORMATS); i++) {
        if (g_ascii_strcasecmp(FORMATS[i].name, name) != 0) continue;
        if (wants_json && i != JSON)
            return hf_fail(error, HF_ERR_MALFORMED, "give either --json or --format, not both");
        *out = &FORMATS[i];
        return HF_OK;
    }
    return hf_fail(error, HF_ERR_MALFORMED, "--format is \"%.80s\"; it must be table, json, markdown or junit", name);
}

static hf_status read_duration(int64_t *out_ns, const hf_arguments *arguments, const char *name, hf_error *error) {
    const char *text = hf_argument(arguments, name);
    if (!text) return HF_OK;
    if (!hf_argument(arguments, "wait")) return hf_fail(error, HF_ERR_MALFORMED, "--%s needs --wait", name);
    if (hf_parse_duration(out_ns, text) == HF_OK) return HF_OK;
    return hf_fail(error, HF_ERR_MALFORMED, "--%s is \"%.80s\"; it must be a duration such as 30s or 10m", name, text);
}

static hf_status read_plan(hf_wait_plan *out, const hf_arguments *arguments, hf_error *error) {
    hf_wait_plan plan = {.timeout_ns = 600 * HF_NS_PER_S, .interval_ns = 10 * HF_NS_PER_S, .first_look = 1};
    hf_status status = read_duration(&plan.timeout_ns, arguments, "timeout", error);
    if (!status) status = read_duration(&plan.interval_ns, arguments, "interval", error);
    if (status) return status;
    if (plan.interval_ns < MIN_INTERVAL_MS * HF_NS_PER_MS)
        return hf_fail(error, HF_ERR_MALFORMED, "--interval must be at least %dms", MIN_INTERVAL_MS);
    const char *look = hf_argument(arguments, "look");
    if (look && !g_ascii_string_to_signed(look, 10, 1, MAX_LOOK, &plan.first_look, NULL))
        return hf_fail(error, HF_ERR_MALFORMED, "--look is \"%.80s\"; it must be a whole number from 1 to %d", look,
                       MAX_LOOK);
    if (hf_argument(arguments, "wait") && hf_argument(arguments, "data"))
        return hf_fail(error, HF_ERR_MALFORMED, "--wait needs a server, since no new data can reach --data");
    *out = plan;
    return HF_OK;
}

static hf_status add_budget(GString *parameters, hf_budget_file *budget, const char *path, hf_error *error) {
    const hf_status status = hf_budget_file_read(budget, path, error);
    if (status) return status;
    char *text = json_dumps(budget->rules, JSON_COMPACT);
    hf_parameters_add(parameters, "budget", text);
    free(text);
    return HF_OK;
}

static hf_status compare(json_t **out, const hf_arguments *arguments, hf_error *error) {
    /* The API would read it as a missing parameter; here it is most likely a shell variable that was never set. */
    if (!*arguments->operands[0] || !*arguments->operands[1])
        return hf_fail(error, HF_ERR_MALFORMED, "%s is empty; it must be a selector such as 'api{version=\"1.4\"}'",
                       *arguments->operands[0] ? "HEAD" : "BASE");
    g_autoptr(GString) parameters = hf_client_parameters(arguments);
    hf_parameters_add(parameters, "base", arguments->operands[0]);
    hf_parameters_add(parameters, "head", arguments->operands[1]);
    const char *budget_path = hf_argument(arguments, "budget");
    hf_wait_plan plan;
    g_auto(hf_budget_file) budget = {0};
    g_autoptr(hf_client) client = NULL;
    hf_status status = read_plan(&plan, arguments, error);
    if (!status && budget_path) status = add_budget(parameters, &budget, budget_path, error);
    if (!status) status = hf_client_open(&client, arguments, error);
    if (status) return status;
    if (hf_argument(arguments, "wait")) {
        status = hf_compare_wait(out, client, parameters, &plan, error);
    } else {
        hf_parameters_add(parameters, "look", hf_argument(arguments, "look"));
        status = hf_compare_ask(out, client, parameters, error);
    }
    if (status) hf_budget_file_locate(&budget, error);
    return status;
}

static void write_report(FILE *out, const format *form, const json_t *answer, bool all_rows) {
    g_autoptr(GString) text = g_string_new(NULL);
    form->write(text, answer, all_rows);
    fputs(text->str, out);
}

/* In place, not by a rename: a CI system may hand out a path that it has mounted or holds open. */
static bool save_report(const char *path, const format *form, const json_t *answer, bool all_rows) {
    FILE *file = fopen(path, "we");
    if (file) {
        write_report(file, form, answer, all_rows);
        const bool is_written = !ferror(file);
        if (fclose(file) == 0 && is_written) return true;
    }
    hf_say("cannot write %s: %s", path, g_strerror(errno));
    return false;
}

static int exit_status(const json_t *answer) {
    if (hf_field_is(answer, "verdict", "error")) return HF_EXIT_ERROR;
    if (hf_field_is(answer, "verdict", "regression")) return EXIT_REGRESSION;
    return hf_field_is(answer, "verdict", "inconclusive") ? EXIT_INCONCLUSIVE : 0;
}

static int run(const hf_arguments *arguments) {
    const format *shown = &FORMATS[TABLE];
    const bool all_rows = hf_argument(arguments, "all");
    json_auto_t *answer = NULL;
    hf_error error;
    hf_status status = choose_format(&shown, arguments, &error);
    if (!status) status = compare(&answer, arguments, &error);
    if (status) {
        hf_say("%s", error.message);
        /* A CI system would show the last run's report, or none, where this one's is missing. */
        answer = json_pack("{ss so}", "verdict", "error", "reason", json_string_nocheck(error.message));
    }

    if (shown->write)
        write_report(stdout, shown, answer, all_rows);
    else if (!status && shown == &FORMATS[JSON])
        hf_print_json(answer);
    else if (!status)
        hf_report_print(answer, all_rows);

    bool all_saved = true;
    for (const format *form = FORMATS; form < FORMATS + G_N_ELEMENTS(FORMATS); form++) {
        const char *path = form->save_option ? hf_argument(arguments, form->save_option) : NULL;
        if (path) all_saved &= save_report(path, form, answer, all_rows);
    }
    return all_saved ? exit_status(answer) : HF_EXIT_ERROR;
}

const hf_option hf_verdict_options[] = {
    {"per", "UNIT", "second, instance or a work unit (default: from the data)", .is_parameter = true},
    {"min-effect", "FRACTION", "The smallest change that matters (default: 0.05)", .is_parameter = true},
    {"warmup", "DURATION", "Leave out each process's start (default: from the data)", .is_parameter = true},
    {0}};

const hf_option hf_side_range_options[] = {
    {"base-from", "TIME", "now-1h, RFC 3339 or Unix seconds (default: the first data)", .is_parameter = true},
    {"base-to", "TIME", "The end of the base's range (default: now)", .is_parameter = true},
    {"head-from", "TIME", "The start of the head's range", .is_parameter = true},
    {"head-to", "TIME", "The end of the head's range", .is_parameter = true},
    {0}};

static const hf_option QUESTION_OPTIONS[] = {
    {"metric", "NAMES", "Judge these metrics, with commas between", .is_parameter = true, .is_list = true},
    {"budget", "FILE", .help = "Absolute limits, thresholds and accepted changes"},
    {0}};

static const hf_option WAIT_OPTIONS[] = {
    {"wait", .help = "Poll until the verdict is conclusive"},
    {"timeout", "DURATION", .help = "The longest to wait (default: 10m)"},
    {"interval", "DURATION", .help = "The pause between polls (default: 10s)"},
    {"look", "N", .help = "This is the Nth poll of your own loop; --wait counts on from it"},
    {0}};

static const hf_option OUTPUT_OPTIONS[] = {
    {"limit", "N", "Fetch at most N functions' rows (default: 50)", .is_parameter = true},
    {"all", .help = "Also list the rows that were not flagged"},
    {"format", "NAME", .help = "table, json, markdown or junit (default: table)"},
    {"save-markdown", "FILE", .help = "Also write a comment for a pull request"},
    {"save-junit", "FILE", .help = "Also write JUnit XML"},
    {0}};

const hf_command hf_command_compare = {
    "compare",
    "BASE HEAD",
    "Say whether one selection allocates more than another, and where",
    "Exit status: 0 no regression, 1 a regression, 2 an error, 3 inconclusive.\n\n" HF_METRICS_HELP
    "A budget file has one rule a line:\n"
    "  limit      [total]     alloc_bytes  64 KiB per request\n"
    "  threshold  parse_*     20%\n"
    "  accept     cache_fill  live_bytes   50%\n\n"
    "Examples:\n"
    "  heapfleet compare 'api{version=\"1.4\"}' 'api{version=\"1.5\"}'\n"
    "  heapfleet compare --wait 'api{tier!=\"canary\"}' 'api{tier=\"canary\"}'\n"
    "  heapfleet compare api api --base-to now-7d --head-from now-1h",
    .options = HF_OPTIONS(hf_side_range_options, QUESTION_OPTIONS, hf_verdict_options, hf_wrapper_options, WAIT_OPTIONS,
                          OUTPUT_OPTIONS, hf_json_options, hf_client_options),
    .min_operands = 2,
    .max_operands = 2,
    .run = run,
};
