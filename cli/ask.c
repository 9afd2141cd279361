#include "cli/ask.h"

#include <math.h>
#include <stdio.h>

#include "cli/table.h"
#include "present/fields.h"

/* Below this, the 95% interval of even the whole is wider than a fifth of it on each side. */
enum { FEW_SAMPLES = 100 };
static const double NOTABLE_SHARE = 0.05;

const hf_option hf_base_options[] = {
    {"base", "SELECTOR", "Show this selection beside the first", .is_parameter = true},
    {"base-from", "TIME", "The start of its range; without --base, it is the same selector", .is_parameter = true},
    {"base-to", "TIME", "The end of its range", .is_parameter = true},
    {0}};

hf_short_text hf_count_of(double count, const char *noun) {
    hf_short_text out;
    g_snprintf(out.text, sizeof out.text, "%s %s%s", hf_format_count(count).text, noun, count == 1 ? "" : "s");
    return out;
}

static void print_scope(const char *prefix, const json_t *answer) {
    const char *selector = hf_field_text(answer, "select");
    const double time = hf_field_number(answer, "time");
    g_autofree char *when = isnan(time)
                                ? g_strdup_printf("from %s to %s", hf_format_time(hf_field_number(answer, "from")).text,
                                                  hf_format_time(hf_field_number(answer, "to")).text)
                                : g_strdup_printf("at %s", hf_format_time(time).text);
    hf_print_line("%s%s: %s, %s", prefix, *selector ? selector : "All services",
                  hf_count_of(hf_field_number(json_object_get(answer, "quality"), "instances"), "instance").text, when);
}

void hf_print_scope(const json_t *answer) {
    print_scope("", answer);
    if (json_object_get(answer, "base")) print_scope("Beside the base, ", json_object_get(answer, "base"));
}

void hf_print_omitted(const json_t *answer, const char *noun) {
    const double omitted = hf_field_number(answer, "omitted");
    if (omitted > 0) printf("\n%s left out; --limit shows more.\n", hf_count_of(omitted, noun).text);
}

bool hf_has_high_top(const json_t *counted) {
    return hf_field_number(counted, "high") > 2 * hf_field_number(counted, "total");
}

void hf_explain_high_tops(void) {
    puts("\nA count's upper bound allows for small blocks that no sample showed; finer sampling lowers it.");
}

static void warn_of_count(const json_t *counts, const char *key, const char *noun, const char *consequence) {
    const double count = hf_field_number(counts, key);
    if (count > 0) hf_say("warning: %s %s", hf_count_of(count, noun).text, consequence);
}

static void warn_of_quality(const json_t *quality) {
    const json_t *loss = json_object_get(quality, "loss");
    warn_of_count(quality, "lost_instances", "instance", "fell silent without exiting");
    warn_of_count(quality, "warned_instances", "instance",
                  "may have incomplete figures; `heapfleet instances` says why");
    warn_of_count(quality, "missing_pushes", "reading", "never arrived, so totals may be too low");
    warn_of_count(loss, "dropped_samples", "sample", "could not be recorded, so figures are too low");
    warn_of_count(loss, "untracked_samples", "sample", "could not be followed, so live figures are too low");
    warn_of_count(loss, "dropped_frees", "free", "went unrecorded, which looks like a leak");
    warn_of_count(loss, "overflow_samples", "sample", "did not fit the table of stacks, and went to [other]");
    const double samples = hf_field_number(quality, "samples"), gap_bytes = hf_field_number(quality, "sample_bytes");
    const char *setting =
        hf_field_number(quality, "foreign_instances") > 0 ? "sampling period" : "HEAPFLEET_SAMPLE_BYTES";
    if (samples < FEW_SAMPLES && gap_bytes > 1)
        hf_say("warning: this rests on %s; a smaller %s than %s gives more", hf_count_of(samples, "sample").text,
               setting, hf_format_bytes(gap_bytes).text);
}

static void warn_of_stacks(const json_t *quality) {
    const double unnamed = hf_field_number(quality, "unnamed_share");
    const double cut = hf_field_number(json_object_get(quality, "loss"), "truncated_stacks");
    if (unnamed >= NOTABLE_SHARE)
        hf_say("warning: %s of the bytes come from code without symbols; `heapfleet symbols missing` says which",
               hf_format_share(unnamed).text);
    if (cut > NOTABLE_SHARE * hf_field_number(quality, "samples"))
        hf_say("warning: %s had a cut stack, so outer callers' totals may be too low", hf_count_of(cut, "sample").text);
}

static GString *parameters_of(const hf_arguments *arguments, const hf_question *question) {
    GString *parameters = hf_client_parameters(arguments);
    hf_parameters_add(parameters, "select", arguments->operands[0]);
    if (!question->defaults || hf_argument(arguments, "json")) return parameters;
    for (size_t i = 0; question->defaults[i][0]; i++)
        if (!hf_argument(arguments, question->defaults[i][0]))
            hf_parameters_add(parameters, question->defaults[i][0], question->defaults[i][1]);
    return parameters;
}

int hf_ask(const hf_arguments *arguments, const hf_question *question) {
    g_autoptr(GString) parameters = parameters_of(arguments, question);
    g_autoptr(hf_client) client = NULL;
    json_auto_t *answer = NULL;
    hf_error error;
    if (hf_client_open(&client, arguments, &error) ||
        hf_client_get(&answer, client, question->path, parameters, &error))
        return hf_refuse("%s", error.message);
    if (!json_object_get(answer, "select")) return hf_refuse("the answer to %s is not heapfleet's", question->path);
    const char *why_empty = hf_field_text(answer, "note");
    const char *why_no_base = hf_field_text(json_object_get(answer, "base"), "note");
    if (*why_no_base) return hf_refuse("the base: %s", why_no_base);
    if (hf_argument(arguments, "json"))
        hf_print_json(answer);
    else if (!*why_empty)
        question->print(answer);
    if (!*why_empty) {
        warn_of_quality(json_object_get(answer, "quality"));
        if (question->ranks_functions) warn_of_stacks(json_object_get(answer, "quality"));
        return 0;
    }
    hf_say("%s", why_empty);
    return question->may_be_empty ? 0 : HF_EXIT_ERROR;
}
