/* RFC 4180, with the fields of /top's and /compare's rows. */
#include "export/writers.h"

#include <math.h>

#include "export/numbers.h"
#include "present/text.h"

/* Whether a spreadsheet would take it for a formula, a number or a date, quoted or not. */
static bool is_interpreted(const char *text) {
    while (g_unichar_isspace(g_utf8_get_char(text))) text = g_utf8_next_char(text);
    if (!*text) return false;
    return g_utf8_strchr("=+-@＝＋－＠", -1, g_utf8_get_char(text)) ||
           (!text[strspn(text, "0123456789.,:/%eE+- ")] && strpbrk(text, "0123456789"));
}

/* Each cell is followed by a comma, which end_row replaces. */
static void put_text(GString *out, const char *text) {
    g_autofree char *printable = hf_text_printable(text);
    g_string_append(out, is_interpreted(printable) ? "\"'" : "\"");
    for (const char *at = printable; *at; at++) {
        if (*at == '"') g_string_append_c(out, '"');
        g_string_append_c(out, *at);
    }
    g_string_append(out, "\",");
}

static void put_number(GString *out, double value) {
    hf_put_decimal(out, value);
    g_string_append_c(out, ',');
}

static void put_place(GString *out, const char *file, uint32_t line) {
    put_text(out, file);
    put_number(out, line ? (double)line : NAN);
}

/* Returns what the data lacks, for a last column of every row, or NULL. */
static const char *put_heading(GString *out, hf_query *query, const char *columns) {
    const char *shortfall = hf_query_shortfall_note(query);
    g_string_append_printf(out, "%s%s\r\n", columns, shortfall ? ",incomplete" : "");
    return shortfall;
}

static hf_status end_row(GString *out, const hf_query *query, const char *shortfall, hf_error *error) {
    if (shortfall) put_text(out, shortfall);
    g_string_append(g_string_truncate(out, out->len - 1), "\r\n");
    return hf_export_check(query, out->len, error);
}

static void put_estimate(GString *out, const hf_tally *tally, hf_metric metric, uint64_t sample_bytes) {
    const hf_interval interval = hf_metric_interval(metric, tally, sample_bytes);
    put_number(out, hf_metric_value(metric, tally));
    put_number(out, interval.low);
    put_number(out, interval.high);
}

hf_status hf_export_top_csv(GString *out, hf_query *query, const hf_top *top, hf_top_options options,
                            uint64_t sample_bytes, hf_error *error) {
    const char *shortfall =
        put_heading(out, query, "name,file,line,metric,self,self_low,self_high,total,low,high,samples");
    hf_status status = HF_OK;
    for (size_t i = 0; !status && i < top->count; i++) {
        const hf_top_row *row = top->rows[i];
        g_autofree char *name = hf_top_row_name(row, options.by);
        put_text(out, name);
        put_place(out, row->frame->file, row->frame->line);
        put_text(out, (const char *const[]){HF_METRIC_NAMES}[options.metric]);
        put_estimate(out, &row->self, options.metric, sample_bytes);
        put_estimate(out, &row->total, options.metric, sample_bytes);
        put_number(out, round(row->total.samples));
        status = end_row(out, query, shortfall, error);
    }
    return status;
}

static void put_finding(GString *out, const hf_comparison *c, const hf_finding *finding) {
    const hf_change *own = &finding->own;
    const hf_call *call = finding->stack ? finding->stack->calls : &(const hf_call){.file = ""};
    put_text(out, hf_catalog_name(&c->study.catalog, finding->function));
    put_text(out, finding->function == HF_TOTAL ? "total" : "function");
    put_place(out, call->file, call->line);
    put_text(out, hf_measure_names[finding->measure]);
    put_text(out, hf_study_per(&c->study, finding->measure));
    put_number(out, own->base);
    put_number(out, own->head);
    put_number(out, own->base > 0 ? own->change : NAN);
    put_number(out, own->base > 0 ? own->low : NAN);
    put_number(out, own->base > 0 ? own->high : NAN);
    put_text(out, hf_verdict_name(finding->verdict));
    put_text(out, hf_kin_status_name(finding->kin->status));
    put_number(out, finding->share);
}

hf_status hf_export_comparison_csv(GString *out, const hf_comparison *c, hf_error *error) {
    if (!c->question.measures) return hf_fail(error, HF_ERR_NOT_FOUND, "%s", c->reason);
    const char *shortfall = put_heading(
        out, c->study.query, "name,kind,file,line,metric,per,base,head,change,low,high,verdict,status,share");
    hf_status status = HF_OK;
    for (guint i = 0; !status && i < c->answer.findings->len; i++) {
        put_finding(out, c, &g_array_index(c->answer.findings, hf_finding, i));
        status = end_row(out, c->study.query, shortfall, error);
    }
    return status;
}
