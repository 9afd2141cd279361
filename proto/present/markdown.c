#include "present/report.h"

#include <string.h>

#include "present/text.h"

/* GitHub refuses a comment of more than 65,536 characters. Each part that can grow has its share of them. */
enum { LIMITS_BYTES = 8000, TABLE_BYTES = 20000, EVIDENCE_BYTES = 20000, REMARKS_BYTES = 6000 };
enum { MAX_CODE_CHARACTERS = 300, MAX_PROSE_CHARACTERS = 1000 };

static char *printable_within(const char *text, glong max_characters) {
    g_autofree char *printable = hf_text_printable(text);
    if (g_utf8_strlen(printable, -1) <= max_characters) return g_steal_pointer(&printable);
    *g_utf8_offset_to_pointer(printable, max_characters) = '\0';
    return g_strconcat(printable, "…", NULL);
}

/* More backticks than `text` has in a row, and at least `min_length`. */
static char *fence_for(const char *text, size_t min_length) {
    size_t length = min_length;
    while ((text = strchr(text, '`'))) {
        const size_t run = strspn(text, "`");
        length = MAX(length, run + 1);
        text += run;
    }
    return g_strnfill(length, '`');
}

/* Backslashes would stop the markup, but only a code span also stops mentions, issue links, URLs and emoji. */
static void append_code(GString *out, const char *text) {
    g_autofree char *code = printable_within(*text ? text : " ", MAX_CODE_CHARACTERS);
    g_autofree char *fence = fence_for(code, 1);
    const char *padding = fence[1] ? " " : "";
    g_string_append_printf(out, "%s%s%s%s%s", fence, padding, code, padding, fence);
}

/* A word or a figure that means nothing to Markdown or to GitHub. */
static bool is_plain_word(const char *word) {
    return g_regex_match_simple("^(?:[-+±]?[0-9]+(?:[.,][0-9]+)*[%×]?|[A-Za-z]+(?:['-][A-Za-z]+)*)?$", word, 0, 0);
}

/* A sentence with names somewhere in it: each word that is not plain is set as code. */
static void append_prose(GString *out, const char *text) {
    g_autofree char *printable = printable_within(text, MAX_PROSE_CHARACTERS);
    g_auto(GStrv) words = g_strsplit(printable, " ", -1);
    for (char **word = words; *word; word++) {
        const size_t start = strspn(*word, "(");
        size_t end = strlen(*word);
        while (end > start && strchr(".,;:)", (*word)[end - 1])) end--;
        g_autofree char *core = g_strndup(*word + start, end - start);
        if (word != words) g_string_append_c(out, ' ');
        g_string_append_len(out, *word, (gssize)start);
        if (is_plain_word(core))
            g_string_append(out, core);
        else
            append_code(out, core);
        g_string_append(out, *word + end);
    }
}

/* A table splits at a bar even inside a code span. */
static void append_cell(GString *out, void (*append)(GString *, const char *), const char *text) {
    g_autoptr(GString) cell = g_string_new(NULL);
    append(cell, text);
    g_string_replace(cell, "|", "\\|", 0);
    g_string_append_printf(out, " %s |", cell->str);
}

static void begin_line(GString *out, const json_t *row) {
    const bool fails = hf_field_is(row, "verdict", "regression") || hf_field_is(row, "verdict", "exceeded");
    g_autofree char *measure = hf_describe_measure(row);
    g_string_append_printf(out, fails ? "| **%s** |" : "| %s |", hf_verdict_label(row));
    append_cell(out, append_code, hf_field_text(row, "name"));
    append_cell(out, append_prose, measure);
}

static void append_row(GString *out, const json_t *row) {
    g_autofree char *interval = hf_describe_interval(row);
    g_autofree char *status = hf_describe_status(row);
    const char *main_cause = hf_field_text(json_array_get(json_object_get(row, "why"), 0), "text");
    g_autofree char *why = g_strconcat(main_cause, *main_cause && status ? "; " : "", status, NULL);
    begin_line(out, row);
    g_string_append_printf(out, " %s | %s | %s | %s |", hf_describe_value(row, "base").text,
                           hf_describe_value(row, "head").text, hf_describe_change(row).text, interval);
    append_cell(out, append_prose, why);
    g_string_append_c(out, '\n');
}

static void append_limit(GString *out, const json_t *limit) {
    g_autofree char *bounds = hf_describe_bounds(hf_field_text(limit, "metric"), limit);
    begin_line(out, limit);
    g_string_append_printf(out, " %s | %s | %s |\n", hf_describe_value(limit, "max").text,
                           hf_describe_value(limit, "head").text, bounds);
}

static void append_evidence(GString *out, const json_t *row) {
    g_autoptr(GString) text = g_string_new(NULL);
    g_autofree char *title = hf_describe_row(row);
    g_autofree char *printable = hf_text_printable(title);
    g_string_append_printf(text, "%s\n", printable);
    hf_report_evidence(text, row, "  ", NULL);
    g_autofree char *fence = fence_for(text->str, 3);
    g_string_append_printf(out, "%stext\n%s%s\n", fence, text->str, fence);
}

typedef struct {
    const char *opening, *closing;
    bool (*includes)(const json_t *item); /* NULL for all. */
    void (*append)(GString *out, const json_t *item);
    size_t max_bytes;
} section;

static void append_section(GString *out, const json_t *items, const section *form) {
    g_autoptr(GString) body = g_string_new(NULL);
    size_t left_out = 0;
    for (size_t i = 0; i < json_array_size(items); i++) {
        const json_t *item = json_array_get(items, i);
        if (form->includes && !form->includes(item)) continue;
        const size_t before = body->len;
        if (!left_out) form->append(body, item);
        if (!left_out && body->len <= form->max_bytes) continue;
        g_string_truncate(body, before);
        left_out++;
    }
    if (!body->len && !left_out) return;
    g_string_append_printf(out, "\n%s%s", form->opening, body->str);
    if (left_out) g_string_append_printf(out, "\nAnd %zu more, left out for length.\n", left_out);
    g_string_append(out, form->closing);
}

static void append_remark(GString *out, const json_t *remark) {
    g_string_append(out, "- ");
    append_prose(out, json_string_value(remark));
    g_string_append_c(out, '\n');
}

static void append_remarks(GString *out, const json_t *answer) {
    g_auto(GStrv) remarks = hf_comparison_remarks(answer);
    json_auto_t *items = json_array();
    for (char **remark = remarks; *remark; remark++) json_array_append_new(items, json_string_nocheck(*remark));
    append_section(out, items, &(section){"", "", NULL, append_remark, REMARKS_BYTES});
}

static void append_side(GString *out, const json_t *answer, const char *label, const char *side) {
    g_autofree char *size = hf_describe_side(answer, side);
    g_string_append(out, label);
    append_code(out, hf_field_text(answer, side));
    g_string_append_printf(out, " (%s)", size);
}

void hf_report_markdown(GString *out, const json_t *answer, bool all_rows) {
    g_string_append_printf(out, "### Heap allocations\n\n**%s:** ", hf_verdict_label(answer));
    append_prose(out, hf_field_text(answer, "reason"));
    g_string_append_c(out, '\n');
    const json_t *rows = json_object_get(answer, "rows");
    if (!rows) return;
    append_side(out, answer, "\nHead ", "head");
    append_side(out, answer, " against base ", "base");
    g_string_append(out, ".\n");
    append_section(out, json_object_get(answer, "limits"),
                   &(section){"| Limit | Function | Measure | At most | Head | 95% interval |\n"
                              "|---|---|---|--:|--:|---|\n",
                              "", NULL, append_limit, LIMITS_BYTES});
    append_section(out, rows,
                   &(section){"| Verdict | Function | Measure | Base | Head | Change | 95% interval | Why |\n"
                              "|---|---|---|--:|--:|--:|---|---|\n",
                              "", all_rows ? NULL : hf_row_is_notable, append_row, TABLE_BYTES});
    append_section(out, rows,
                   &(section){"<details><summary>Lines, stacks and values per instance</summary>\n\n", "\n</details>\n",
                              hf_row_is_finding, append_evidence, EVIDENCE_BYTES});
    append_remarks(out, answer);
}
