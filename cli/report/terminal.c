#include "cli/report/report.h"

#include <stdio.h>

#include "cli/table.h"

enum { MAX_EXPLAINED_FINDINGS = 8 };

static void print_side(const json_t *answer, const char *label, const char *side) {
    g_autofree char *size = hf_describe_side(answer, side);
    hf_print_line("%s  %s: %s", label, hf_field_text(answer, side), size);
}

static void print_limits(const json_t *limits) {
    if (!json_array_size(limits)) return;
    g_autoptr(hf_text_table) table =
        hf_text_table_of("LIMIT", "MEASURE", ">AT MOST", ">HEAD", "95% INTERVAL", "FUNCTION");
    for (size_t i = 0; i < json_array_size(limits); i++) {
        const json_t *limit = json_array_get(limits, i);
        g_autofree char *measure = hf_describe_measure(limit);
        g_autofree char *bounds = hf_describe_bounds(hf_field_text(limit, "metric"), limit);
        hf_text_table_add(table, "%s", hf_verdict_label(limit));
        hf_text_table_add(table, "%s", measure);
        hf_text_table_add(table, "%s", hf_describe_value(limit, "max").text);
        hf_text_table_add(table, "%s", hf_describe_value(limit, "head").text);
        hf_text_table_add(table, "%s", bounds);
        hf_text_table_add(table, "%s", hf_field_text(limit, "name"));
    }
    putchar('\n');
    hf_text_table_print(table);
}

static void print_rows(const json_t *rows, bool all_rows) {
    if (!json_array_size(rows)) return;
    g_autoptr(hf_text_table) table =
        hf_text_table_of("VERDICT", "MEASURE", ">BASE", ">HEAD", ">CHANGE", "95% INTERVAL", "FUNCTION");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        if (!all_rows && !hf_row_is_notable(row)) continue;
        g_autofree char *measure = hf_describe_measure(row);
        g_autofree char *interval = hf_describe_interval(row);
        g_autofree char *status = hf_describe_status(row);
        g_autofree char *aside = status ? g_strconcat("  (", status, ")", NULL) : g_strdup("");
        hf_text_table_add(table, "%s", hf_verdict_label(row));
        hf_text_table_add(table, "%s", measure);
        hf_text_table_add(table, "%s", hf_describe_value(row, "base").text);
        hf_text_table_add(table, "%s", hf_describe_value(row, "head").text);
        hf_text_table_add(table, "%s", hf_describe_change(row).text);
        hf_text_table_add(table, "%s", interval);
        hf_text_table_add(table, "%s%s", hf_field_text(row, "name"), aside);
    }
    putchar('\n');
    hf_text_table_print(table);
}

static void print_findings(const json_t *rows, size_t max_count) {
    g_autoptr(GHashTable) shown_stacks = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        if (!hf_row_is_finding(row) || ++count > max_count) continue;
        g_autofree char *title = hf_describe_row(row);
        g_autoptr(GString) evidence = g_string_new(NULL);
        hf_report_evidence(evidence, row, "  ", shown_stacks);
        putchar('\n');
        hf_print_line("%s", title);
        fputs(evidence->str, stdout);
    }
    if (count > max_count) printf("\n--all shows the evidence for %zu more.\n", count - max_count);
}

void hf_report_print(const json_t *answer, bool all_rows) {
    const json_t *rows = json_object_get(answer, "rows");
    hf_print_line("%s: %s", hf_verdict_label(answer), hf_field_text(answer, "reason"));
    putchar('\n');
    print_side(answer, "Base", "base");
    print_side(answer, "Head", "head");
    print_limits(json_object_get(answer, "limits"));
    print_rows(rows, all_rows);
    print_findings(rows, all_rows ? SIZE_MAX : MAX_EXPLAINED_FINDINGS);
    g_auto(GStrv) remarks = hf_comparison_remarks(answer);
    if (*remarks) putchar('\n');
    for (char **remark = remarks; *remark; remark++) hf_print_line("%s", *remark);
}
