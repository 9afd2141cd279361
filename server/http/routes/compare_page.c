/* The answer of /api/v1/compare as a page: the verdict, the rows that matter, then the evidence for each finding. */
#include "http/route.h"

#include <string.h>

#include "http/page.h"
#include "http/plots.h"
#include "http/routes/compare.h"
#include "present/names.h"

enum { MAX_OPEN_FRAMES = 8 };

static const char *tone_of(const json_t *judged) { return hf_field_text(judged, "verdict"); }

static void append_name(GString *page, const json_t *named) {
    const char *name = hf_field_text(named, "name");
    g_autofree char *shortened = hf_name_short(name);
    if (g_str_equal(name, shortened))
        hf_markup(page, "<code>%s</code>", name);
    else
        hf_markup(page, "<code title=\"%s\">%s</code>", name, shortened);
}

static void shorten(GString *text, const json_t *name) {
    const char *whole = json_string_value(name);
    if (!whole || !*whole || !strstr(text->str, whole)) return;
    g_autofree char *shortened = hf_name_short(whole);
    g_string_replace(text, whole, shortened, 0);
}

/* In a sentence about a row: its name, and those that its cost moved from or to. */
static void shorten_names(GString *text, const json_t *row) {
    shorten(text, json_object_get(row, "name"));
    for (const char *const *key = HF_NAMES("from", "to"); *key; key++) {
        const json_t *names = json_object_get(row, *key);
        for (size_t i = 0; i < json_array_size(names); i++) shorten(text, json_array_get(names, i));
    }
}

static void append_sentence(GString *page, const char *whole, const GString *shortened) {
    if (g_str_equal(whole, shortened->str))
        hf_markup(page, "%s", whole);
    else
        hf_markup(page, "<span title=\"%s\">%s</span>", whole, shortened->str);
}

static void append_about_row(GString *page, const char *sentence, const json_t *row) {
    g_autoptr(GString) text = g_string_new(sentence);
    shorten_names(text, row);
    append_sentence(page, sentence, text);
}

static void append_reason(GString *page, const json_t *answer) {
    g_autoptr(GString) text = g_string_new(hf_field_text(answer, "reason"));
    for (const char *const *key = HF_NAMES("rows", "limits"); *key; key++) {
        const json_t *rows = json_object_get(answer, *key);
        for (size_t i = 0; i < json_array_size(rows); i++) shorten_names(text, json_array_get(rows, i));
    }
    append_sentence(page, hf_field_text(answer, "reason"), text);
}

static void append_side(GString *page, const json_t *answer, const char *label, const char *side) {
    g_autofree char *size = hf_describe_side(answer, side);
    g_autofree char *from = g_strconcat(side, "_from", NULL);
    g_autofree char *to = g_strconcat(side, "_to", NULL);
    hf_markup(page, "<dt>%s</dt><dd><code>%s</code> <span class=\"muted\">%s, from %s to %s</span></dd>", label,
              hf_field_text(answer, side), size, hf_format_time(hf_field_number(answer, from)).text,
              hf_format_time(hf_field_number(answer, to)).text);
}

static void append_verdict(GString *page, const json_t *answer) {
    hf_markup(page, "<section class=\"card verdict %s\"><span class=\"badge\">%s</span><h1>", tone_of(answer),
              hf_verdict_label(answer));
    append_reason(page, answer);
    g_string_append(page, "</h1><dl>");
    append_side(page, answer, "Base", "base");
    append_side(page, answer, "Head", "head");
    g_string_append(page, "</dl><ul class=\"remarks\">");
    g_auto(GStrv) remarks = hf_comparison_remarks(answer);
    for (char **remark = remarks; *remark; remark++) hf_markup(page, "<li>%s</li>", *remark);
    g_string_append(page, "</ul></section>");
}

static void append_limits(GString *page, const json_t *limits) {
    if (!json_array_size(limits)) return;
    g_string_append(page, "<h2>Limits</h2><div class=\"card table\"><table><tr><th>Verdict</th><th>Function</th>"
                          "<th>Measure</th><th class=\"number\">At most</th><th class=\"number\">Head</th>"
                          "<th class=\"number\">95% interval</th></tr>");
    for (size_t i = 0; i < json_array_size(limits); i++) {
        const json_t *limit = json_array_get(limits, i);
        g_autofree char *measure = hf_describe_measure(limit);
        g_autofree char *bounds = hf_describe_bounds(hf_field_text(limit, "metric"), limit);
        hf_markup(page, "<tr class=\"%s\"><td><span class=\"badge\">%s</span></td><td class=\"name\">", tone_of(limit),
                  hf_verdict_label(limit));
        append_name(page, limit);
        hf_markup(
            page,
            "</td><td>%s</td><td class=\"number\">%s</td><td class=\"number\">%s</td><td class=\"number\">%s</td></tr>",
            measure, hf_describe_value(limit, "max").text, hf_describe_value(limit, "head").text, bounds);
    }
    g_string_append(page, "</table></div>");
}

static void append_row(GString *page, const json_t *row, size_t number, double reach) {
    g_autofree char *measure = hf_describe_measure(row);
    g_autofree char *interval = hf_describe_interval(row);
    g_autofree char *status = hf_describe_status(row);
    hf_markup(page, "<tr class=\"%s\"><td><span class=\"badge\">%s</span></td><td class=\"name\">", tone_of(row),
              hf_verdict_label(row));
    if (hf_row_is_finding(row)) hf_markup(page, "<a href=\"#row-%zu\">", number);
    append_name(page, row);
    if (hf_row_is_finding(row)) g_string_append(page, "</a>");
    if (status) {
        g_string_append(page, "<div class=\"muted\">");
        append_about_row(page, status, row);
        g_string_append(page, "</div>");
    }
    hf_markup(page,
              "</td><td>%s</td><td class=\"number\">%s</td><td class=\"number\">%s</td>"
              "<td class=\"number\"><b>%s</b></td><td class=\"number muted\">%s</td><td class=\"plot\">",
              measure, hf_describe_value(row, "base").text, hf_describe_value(row, "head").text,
              hf_describe_change(row).text, interval);
    hf_plot_change(page, row, reach);
    g_string_append(page, "</td></tr>");
}

static void append_rows(GString *page, const json_t *rows, bool notable) {
    g_string_append(page, "<div class=\"card table\"><table><tr><th>Verdict</th><th>Function</th><th>Measure</th>"
                          "<th class=\"number\">Base</th><th class=\"number\">Head</th><th class=\"number\">Change</th>"
                          "<th class=\"number\">95% interval</th><th class=\"plot\">less · more</th></tr>");
    const double reach = hf_plot_reach(rows);
    for (size_t i = 0; i < json_array_size(rows); i++)
        if (hf_row_is_notable(json_array_get(rows, i)) == notable) append_row(page, json_array_get(rows, i), i, reach);
    g_string_append(page, "</table></div>");
}

static void append_other_rows(GString *page, const json_t *answer) {
    const json_t *rows = json_object_get(answer, "rows");
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(rows); i++) count += !hf_row_is_notable(json_array_get(rows, i));
    if (!count) return;
    hf_markup(page, "<details class=\"others\"><summary>Rows that were not flagged: %zu</summary>", count);
    append_rows(page, rows, false);
    const double omitted = hf_field_number(json_object_get(answer, "omitted"), "rows");
    if (omitted > 0) hf_markup(page, "<p class=\"muted\">A higher <code>limit</code> lists %.0f more.</p>", omitted);
    g_string_append(page, "</details>");
}

static void append_frames(GString *page, const json_t *frames, size_t start, size_t end) {
    g_string_append(page, "<ol class=\"stack\">");
    for (size_t i = start; i < end; i++) {
        const json_t *frame = json_array_get(frames, i);
        g_autofree char *location = hf_describe_location(frame);
        g_string_append(page, "<li>");
        append_name(page, frame);
        hf_markup(page, " <span class=\"muted\">%s</span></li>", location ? location : "");
    }
    g_string_append(page, "</ol>");
}

static void append_stack(GString *page, const json_t *row) {
    const json_t *stack = json_object_get(row, "stack"), *frames = json_object_get(stack, "frames");
    const size_t count = json_array_size(frames);
    if (!count) return;
    const char *metric = hf_field_text(row, "metric");
    hf_markup(page, "<div><h3>The stack that changed most: %s to %s</h3>",
              hf_format_metric(metric, hf_field_number(stack, "base")).text,
              hf_format_metric(metric, hf_field_number(stack, "head")).text);
    append_frames(page, frames, 0, MIN(count, MAX_OPEN_FRAMES));
    if (count > MAX_OPEN_FRAMES) {
        hf_markup(page, "<details><summary class=\"muted\">%zu more</summary>", count - MAX_OPEN_FRAMES);
        append_frames(page, frames, MAX_OPEN_FRAMES, count);
        g_string_append(page, "</details>");
    }
    g_string_append(page, "</div>");
}

static void append_instances(GString *page, const json_t *row) {
    static const char *const SIDES[] = {"base", "head"};
    g_string_append(page, "<div><h3>Each instance</h3>");
    hf_plot_instances(page, row);
    g_string_append(page, "<details><summary class=\"muted\">The values</summary><table>"
                          "<tr><th>Side</th><th>Host</th><th>Instance</th><th class=\"number\">Value</th></tr>");
    for (size_t side = 0; side < G_N_ELEMENTS(SIDES); side++) {
        const json_t *instances = json_object_get(json_object_get(row, "instances"), SIDES[side]);
        for (size_t i = 0; i < json_array_size(instances); i++) {
            const json_t *instance = json_array_get(instances, i);
            hf_markup(page, "<tr><td>%s</td><td>%s</td><td><code>%.8s</code></td><td class=\"number\">%s</td></tr>",
                      SIDES[side], hf_field_text(instance, "host"), hf_field_text(instance, "id"),
                      hf_format_metric(hf_field_text(row, "metric"), hf_field_number(instance, "value")).text);
        }
    }
    g_string_append(page, "</table></details></div>");
}

static void append_finding(GString *page, const json_t *row, size_t number) {
    g_autofree char *title = hf_describe_row(row);
    hf_markup(page, "<section class=\"card finding %s\" id=\"row-%zu\"><h2><span class=\"badge\">%s</span> ",
              tone_of(row), number, hf_verdict_label(row));
    append_about_row(page, title, row);
    g_string_append(page, "</h2><dl>");
    g_autoptr(GArray) facts = hf_row_facts(row);
    for (guint i = 0; i < facts->len; i++) {
        const hf_fact *fact = &g_array_index(facts, hf_fact, i);
        hf_markup(page, "<dt>%s</dt><dd>", fact->label);
        append_about_row(page, fact->text, row);
        g_string_append(page, "</dd>");
    }
    g_string_append(page, "</dl><div class=\"evidence\">");
    append_stack(page, row);
    append_instances(page, row);
    g_string_append(page, "</div></section>");
}

static GString *page_of_answer(const hf_request *request, const json_t *answer) {
    GString *page = hf_page_begin(hf_verdict_label(answer));
    const json_t *rows = json_object_get(answer, "rows");
    append_verdict(page, answer);
    hf_page_compare_form(page, request);
    append_limits(page, json_object_get(answer, "limits"));
    g_string_append(page, "<h2>Changes</h2>");
    append_rows(page, rows, true);
    g_string_append(page, "<p class=\"muted\">Each dot is a change, on its 95% interval. Changes inside the grey band "
                          "are too small to matter.</p>");
    append_other_rows(page, answer);
    for (size_t i = 0; i < json_array_size(rows); i++)
        if (hf_row_is_finding(json_array_get(rows, i))) append_finding(page, json_array_get(rows, i), i);
    hf_compare_page_charts(page, request, answer);
    return page;
}

static GString *page_of_form(const hf_request *request) {
    GString *page = hf_page_begin("Compare");
    g_string_append(page, "<h1>Compare two selections</h1>");
    hf_page_compare_form(page, request);
    g_string_append(page, "<p class=\"muted\">Two releases, a canary and the rest, a host and its peers, or the same "
                          "instances over two ranges. <a href=\"./\">The dashboard</a> lists what has reported.</p>");
    return page;
}

static hf_status answer(hf_reply *out, hf_request *request, hf_error *error) {
    hf_reply comparison = {0};
    const bool asks = hf_param_text(request, "base", NULL) || hf_param_text(request, "head", NULL);
    const hf_status status = asks ? hf_route_compare.answer(&comparison, request, error) : HF_OK;
    json_auto_t *json = comparison.json;
    if (status) return status;
    *out = (hf_reply){.body = asks ? page_of_answer(request, json) : page_of_form(request), .content_type = HF_HTML};
    hf_page_end(out->body);
    return HF_OK;
}

const hf_route hf_route_compare_page = {"/compare",         hf_compare_parameters, .answer = answer,
                                        .takes_form = true, .is_page = true,       .role = HF_ROLE_READ};
