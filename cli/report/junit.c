#include "cli/report/report.h"

#include <string.h>

#include "present/text.h"

typedef enum { PASSED, FAILED, SKIPPED, BROKEN, OUTCOME_COUNT } outcome;

typedef struct {
    GString *cases;
    size_t counts[OUTCOME_COUNT];
} suite;

static outcome outcome_of(const json_t *judged) {
    if (hf_field_is(judged, "verdict", "regression") || hf_field_is(judged, "verdict", "exceeded")) return FAILED;
    if (hf_field_is(judged, "verdict", "inconclusive")) return SKIPPED;
    return hf_field_is(judged, "verdict", "error") ? BROKEN : PASSED;
}

/* Control characters are spelled out first: XML 1.0 has no way to hold them, not even as references. */
static void append_escaped(GString *out, const char *text) {
    g_autofree char *printable = hf_text_printable(text);
    hf_markup(out, "%s", printable);
}

static void append_attribute(GString *out, const char *name, const char *value) {
    g_string_append_printf(out, " %s=\"", name);
    append_escaped(out, value);
    g_string_append_c(out, '"');
}

/* `details` is printable lines. CI systems follow a case from run to run by its group and name, so they hold no figure.
 */
static void add_case(suite *all, const json_t *judged, const char *group, const char *name, const char *message,
                     const char *details) {
    static const char *const ELEMENTS[] = {"system-out", "failure", "skipped", "error"};
    const outcome result = outcome_of(judged);
    all->counts[result]++;
    GString *out = all->cases;
    g_autofree char *class_name = g_strconcat("heapfleet.", group, NULL);
    g_string_append(out, "    <testcase");
    append_attribute(out, "classname", class_name);
    append_attribute(out, "name", name);
    g_string_append_printf(out, ">\n      <%s", ELEMENTS[result]);
    if (result != PASSED) append_attribute(out, "message", message);
    g_string_append_c(out, '>');
    append_escaped(out, message);
    g_autofree char *body = g_markup_escape_text(details, -1);
    g_string_append_printf(out, "\n%s</%s>\n    </testcase>\n", body, ELEMENTS[result]);
}

static void add_verdict(suite *all, const json_t *answer) {
    g_auto(GStrv) remarks = hf_comparison_remarks(answer);
    g_autoptr(GString) details = g_string_new(NULL);
    for (char **remark = remarks; *remark; remark++) {
        g_autofree char *printable = hf_text_printable(*remark);
        g_string_append_printf(details, "%s\n", printable);
    }
    g_autofree char *message = g_strdup_printf("%s: %s", hf_verdict_label(answer), hf_field_text(answer, "reason"));
    add_case(all, answer, "compare", "verdict", message, details->str);
}

static void add_limit(suite *all, const json_t *limit) {
    g_autofree char *measure = hf_describe_measure(limit);
    g_autofree char *bounds = hf_describe_bounds(hf_field_text(limit, "metric"), limit);
    g_autofree char *group = g_strconcat("limit.", hf_field_text(limit, "metric"), NULL);
    g_autofree char *message =
        g_strdup_printf("%s: %s is %s (%s), against a limit of %s", hf_verdict_label(limit), measure,
                        hf_describe_value(limit, "head").text, bounds, hf_describe_value(limit, "max").text);
    add_case(all, limit, group, hf_field_text(limit, "name"), message, "");
}

static void add_row(suite *all, const json_t *row) {
    g_autofree char *title = hf_describe_row(row);
    g_autofree char *interval = hf_describe_interval(row);
    g_autofree char *message =
        g_strdup_printf("%s (%s), from %s to %s", title, interval, hf_describe_value(row, "base").text,
                        hf_describe_value(row, "head").text);
    g_autoptr(GString) details = g_string_new(NULL);
    hf_report_evidence(details, row, "", NULL);
    add_case(all, row, hf_field_text(row, "metric"), hf_field_text(row, "name"), message, details->str);
}

static void open_with_counts(GString *out, const char *element, const size_t *counts) {
    g_string_append_printf(out, "<%s name=\"heapfleet compare\" tests=\"%zu\" failures=\"%zu\" errors=\"%zu\"", element,
                           counts[PASSED] + counts[FAILED] + counts[SKIPPED] + counts[BROKEN], counts[FAILED],
                           counts[BROKEN]);
}

void hf_report_junit(GString *out, const json_t *answer, bool all_rows) {
    g_autoptr(GString) cases = g_string_new(NULL);
    suite all = {.cases = cases};
    add_verdict(&all, answer);
    const json_t *limits = json_object_get(answer, "limits"), *rows = json_object_get(answer, "rows");
    for (size_t i = 0; i < json_array_size(limits); i++) add_limit(&all, json_array_get(limits, i));
    for (size_t i = 0; i < json_array_size(rows); i++)
        if (all_rows || hf_row_is_notable(json_array_get(rows, i))) add_row(&all, json_array_get(rows, i));

    g_string_append(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
    open_with_counts(out, "testsuites", all.counts);
    g_string_append(out, ">\n  ");
    open_with_counts(out, "testsuite", all.counts);
    g_string_append_printf(out, " skipped=\"%zu\">\n%s  </testsuite>\n</testsuites>\n", all.counts[SKIPPED],
                           cases->str);
}
