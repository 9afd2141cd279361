#include <math.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/ask.h"
#include "cli/run.h"
#include "cli/table.h"
#include "present/fields.h"

static hf_status get_top(json_t **out, hf_client *client, const char *from, const char *metric, hf_error *error) {
    g_autoptr(GString) parameters = g_string_new("sort=self&limit=10");
    hf_parameters_add(parameters, "from", from);
    hf_parameters_add(parameters, "metric", metric);
    if (g_str_has_prefix(metric, "live")) hf_parameters_add(parameters, "at", "last");
    return hf_client_get(out, client, "/api/v1/top", parameters, error);
}

static void add_total(hf_text_table *table, const char *title, const char *metric, const json_t *top) {
    const double low = hf_field_number(top, "low"), high = hf_field_number(top, "high");
    hf_text_table_add(table, "%s", title);
    hf_text_table_add(table, "%s", hf_format_metric(metric, hf_field_number(top, "total")).text);
    if (low < high)
        hf_text_table_add(table, "%s to %s", hf_format_metric(metric, low).text, hf_format_metric(metric, high).text);
    else
        hf_text_table_add(table, "%s", "");
}

static void print_functions(const json_t *top) {
    g_autoptr(hf_text_table) table = hf_text_table_of(">ALLOCATED", ">SHARE", "FUNCTION");
    size_t index;
    const json_t *row;
    json_array_foreach(json_object_get(top, "rows"), index, row) {
        const double bytes = hf_field_number(row, "self");
        if (!(bytes > 0)) break;
        hf_text_table_add(table, "%s", hf_format_bytes(bytes).text);
        hf_text_table_add(table, "%s", hf_format_share(bytes / hf_field_number(top, "total")).text);
        hf_text_table_add(table, "%s", hf_field_text(row, "name"));
    }
    if (index) {
        putchar('\n');
        hf_text_table_print(table);
    } else {
        hf_say("no allocation was sampled; --exact records them all");
    }
}

void hf_run_print_summary(hf_client *client, int64_t start_unix_ms) {
    static const struct {
        const char *title, *metric;
    } TOTALS[] = {{"Allocated", "alloc_bytes"},
                  {"Blocks", "alloc_objects"},
                  {"Peak", "peak_bytes"},
                  {"Live at the end", "live_bytes"}};
    g_autofree char *from = g_strdup_printf("%.3f", (double)(start_unix_ms - 1) / 1000);
    g_autoptr(hf_text_table) totals = hf_text_table_of("HEAP", ">TOTAL", "95% INTERVAL");
    json_auto_t *allocated = NULL;
    bool has_high_top = false;
    for (size_t i = 0; i < G_N_ELEMENTS(TOTALS); i++) {
        json_auto_t *top = NULL;
        hf_error error;
        if (get_top(&top, client, from, TOTALS[i].metric, &error)) {
            hf_say("cannot make a summary: %s", error.message);
            return;
        }
        if (!i && isnan(hf_field_number(top, "total"))) return; /* A shadowed agent has said so itself. */
        add_total(totals, TOTALS[i].title, TOTALS[i].metric, top);
        if (!i) allocated = json_incref(top);
        if (g_str_has_suffix(TOTALS[i].metric, "objects"))
            has_high_top = hf_field_number(top, "total") > 0 && hf_has_high_top(top);
    }
    dup2(STDERR_FILENO, STDOUT_FILENO); /* Standard output is the command's alone. */
    putchar('\n');
    hf_text_table_print(totals);
    print_functions(allocated);
    if (has_high_top) hf_explain_high_tops();
    /* A summary that could not be shown must not replace the command's status. */
    fflush(stdout);
    clearerr(stdout);
}
