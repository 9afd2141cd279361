#include "formats/prometheus.h"

#include <math.h>

static void put_heading(GString *out, const char *name, const char *help, const char *type) {
    g_string_append_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

void hf_prometheus_heading(GString *out, const char *name, const char *help) {
    put_heading(out, name, help, g_str_has_suffix(name, "_total") ? "counter" : "gauge");
}

static void put_label(GString *out, const hf_label *label) {
    g_string_append_printf(out, "%s=\"", label->name);
    for (const char *at = label->value; *at; at++) {
        if (strchr("\\\"\n", *at)) g_string_append_c(out, '\\');
        g_string_append_c(out, *at == '\n' ? 'n' : *at);
    }
    g_string_append_c(out, '"');
}

void hf_prometheus_sample(GString *out, const char *name, const hf_label *labels, size_t label_count, double value) {
    if (isnan(value)) return;
    g_string_append(out, name);
    for (size_t i = 0; i < label_count; i++) put_label(g_string_append_c(out, i ? ',' : '{'), &labels[i]);
    g_string_append_printf(out, value == trunc(value) ? "%s %.0f\n" : "%s %.15g\n", label_count ? "}" : "", value);
}

void hf_prometheus_single(GString *out, const char *name, const char *help, double value) {
    hf_prometheus_heading(out, name, help);
    hf_prometheus_sample(out, name, NULL, 0, value);
}

void hf_prometheus_histogram(GString *out, const char *name, const char *help, const hf_latency *latency) {
    put_heading(out, name, help, "histogram");
    double count = 0;
    for (int i = 0; i < HF_LATENCY_BOUNDS; i++) {
        count += (double)latency->counts[i];
        g_string_append_printf(out, "%s_bucket{le=\"%g\"} %.0f\n", name, (double)hf_latency_bound_ns(i) / HF_NS_PER_S,
                               count);
    }
    count += (double)latency->counts[HF_LATENCY_BOUNDS];
    g_string_append_printf(out, "%s_bucket{le=\"+Inf\"} %.0f\n%s_sum %.9f\n%s_count %.0f\n", name, count, name,
                           (double)latency->sum_ns / HF_NS_PER_S, name, count);
}
