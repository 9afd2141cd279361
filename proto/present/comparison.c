#include "present/comparison.h"

#include <math.h>
#include <string.h>

/* The share below which the verdict flags no function. */
static const double SIZEABLE_SHARE = 0.01;
enum { MAX_LISTED_NAMES = 5 };

typedef struct {
    const char *key, *words;
} wording;

static const char *look_up(const wording *table, const char *key) {
    while (table->key && strcmp(table->key, key) != 0) table++;
    return table->words;
}

static bool is_accepted(const json_t *row) { return json_is_true(json_object_get(row, "accepted")); }

static bool is_accepted_function(const json_t *row) {
    return is_accepted(row) && !hf_field_is(row, "kind", "total") && hf_field_is(row, "verdict", "no_change");
}

const char *hf_verdict_label(const json_t *judged) {
    static const wording LABELS[] = {{"regression", "Regression"}, {"improvement", "Improvement"},
                                     {"no_change", "No change"},   {"inconclusive", "Inconclusive"},
                                     {"within", "Within"},         {"exceeded", "Exceeded"},
                                     {"error", "Error"},           {NULL, "-"}};
    return is_accepted_function(judged) ? "Accepted" : look_up(LABELS, hf_field_text(judged, "verdict"));
}

bool hf_row_is_finding(const json_t *row) {
    return hf_field_is(row, "verdict", "regression") || hf_field_is(row, "verdict", "improvement") ||
           is_accepted_function(row);
}

bool hf_row_is_notable(const json_t *row) {
    return hf_row_is_finding(row) || hf_field_is(row, "kind", "total") ||
           (!hf_field_is(row, "status", "matched") && hf_field_number(row, "share") >= SIZEABLE_SHARE);
}

bool hf_is_rate(const char *metric) { return !g_str_has_prefix(metric, "live_") && !g_str_has_prefix(metric, "peak_"); }

char *hf_describe_measure(const json_t *measured) {
    static const wording METRICS[] = {{"alloc_bytes", "bytes"},
                                      {"alloc_objects", "allocations"},
                                      {"live_bytes", "live bytes"},
                                      {"live_objects", "live objects"},
                                      {"peak_bytes", "peak bytes"},
                                      {"usable_bytes", "usable bytes"},
                                      {NULL, NULL}};
    const char *metric = hf_field_text(measured, "metric");
    const char *words = look_up(METRICS, metric);
    if (!words) words = metric;
    return hf_is_rate(metric) ? g_strdup_printf("%s per %s", words, hf_field_text(measured, "per")) : g_strdup(words);
}

hf_short_text hf_describe_value(const json_t *measured, const char *key) {
    return hf_format_metric(hf_field_text(measured, "metric"), hf_field_number(measured, key));
}

hf_short_text hf_describe_change(const json_t *row) {
    if (hf_field_number(row, "base") == 0 && hf_field_number(row, "head") > 0) return (hf_short_text){"new"};
    return hf_format_change(hf_field_number(row, "change"));
}

static char *describe_span(const json_t *bounded, hf_short_text low_text, hf_short_text high_text) {
    const double low = hf_field_number(bounded, "low"), high = hf_field_number(bounded, "high");
    if (isnan(low) && isnan(high)) return g_strdup("-");
    if (isnan(high)) return g_strdup_printf("%s or more", low_text.text);
    return low == high ? g_strdup("exact") : g_strdup_printf("%s to %s", low_text.text, high_text.text);
}

char *hf_describe_interval(const json_t *row) {
    return describe_span(row, hf_format_change(hf_field_number(row, "low")),
                         hf_format_change(hf_field_number(row, "high")));
}

char *hf_describe_bounds(const char *metric, const json_t *bounded) {
    return describe_span(bounded, hf_format_metric(metric, hf_field_number(bounded, "low")),
                         hf_format_metric(metric, hf_field_number(bounded, "high")));
}

char *hf_describe_row(const json_t *row) {
    g_autofree char *measure = hf_describe_measure(row);
    const char *name = hf_field_text(row, "name");
    if (isnan(hf_field_number(row, "change")))
        return g_strdup_printf("%s: %s from none to %s", name, measure, hf_describe_value(row, "head").text);
    return g_strdup_printf("%s: %s %s", name, hf_describe_change(row).text, measure);
}

static void append_names(GString *out, const char *lead, const json_t *names) {
    const size_t count = json_array_size(names);
    for (size_t i = 0; i < MIN(count, MAX_LISTED_NAMES); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        g_string_append_printf(out, "%s%s", i ? ", " : lead, name ? name : "");
    }
    if (count > MAX_LISTED_NAMES) g_string_append_printf(out, " and %zu more", count - MAX_LISTED_NAMES);
}

char *hf_describe_status(const json_t *row) {
    if (is_accepted(row) && hf_field_is(row, "kind", "total")) return g_strdup("without accepted growth");
    const json_t *from = json_object_get(row, "from"), *to = json_object_get(row, "to");
    const bool has_partners = json_array_size(from) || json_array_size(to);
    const char *status = hf_field_text(row, "status");
    /* Of a new function, its change already says so. */
    if (!has_partners) return strcmp(status, "vanished") == 0 ? g_strdup(status) : NULL;
    const bool came_or_went = strcmp(status, "new") == 0 || strcmp(status, "vanished") == 0;
    GString *out = g_string_new(NULL);
    if (came_or_went) g_string_append_printf(out, "%s, ", status);
    g_string_append(out, strcmp(status, "renamed") == 0 ? "renamed" : "cost moved");
    append_names(out, " from ", from);
    append_names(out, json_array_size(from) ? " and to " : " to ", to);
    const json_t *net = json_object_get(row, "net");
    if (json_is_object(net)) {
        g_autofree char *interval = hf_describe_interval(net);
        g_string_append_printf(out, "; together %s (%s)", hf_describe_change(net).text, interval);
    }
    return g_string_free(out, FALSE);
}

char *hf_describe_location(const json_t *located) {
    const char *file = hf_field_text(located, "file");
    const double line = hf_field_number(located, "line");
    if (!*file) return NULL;
    return line > 0 ? g_strdup_printf("%s:%.0f", file, line) : g_strdup(file);
}

char *hf_describe_side(const json_t *answer, const char *side) {
    const json_t *quality = json_object_get(json_object_get(answer, "quality"), side);
    const double selected = hf_field_number(quality, "instances");
    const double compared = hf_field_number(quality, "compared_instances");
    GString *out = g_string_new(NULL);
    if (compared < selected) g_string_append_printf(out, "%.0f of ", compared);
    g_string_append_printf(out, "%.0f instance%s, ", selected, selected == 1 ? "" : "s");
    if (hf_field_number(quality, "sample_bytes") == 1)
        g_string_append(out, "exact");
    else
        g_string_append_printf(out, "%s samples", hf_format_count(hf_field_number(quality, "samples")).text);
    return g_string_free(out, FALSE);
}

static void clear_fact(void *fact) { g_free(((hf_fact *)fact)->text); }

/* Takes over `text`, and adds nothing for NULL. */
static void add_fact(GArray *facts, const char *label, char *text) {
    if (text) g_array_append_vals(facts, &(hf_fact){label, text}, 1);
}

static char *describe_causes(const json_t *row) {
    const json_t *causes = json_object_get(row, "why");
    if (!json_array_size(causes)) return NULL;
    GString *out = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(causes); i++)
        g_string_append_printf(out, "%s%s", i ? "; " : "", hf_field_text(json_array_get(causes, i), "text"));
    return g_string_free(out, FALSE);
}

GArray *hf_row_facts(const json_t *row) {
    GArray *facts = g_array_new(FALSE, FALSE, sizeof(hf_fact));
    g_array_set_clear_func(facts, clear_fact);
    add_fact(facts, "Why", describe_causes(row));
    add_fact(facts, "Status", hf_describe_status(row));
    add_fact(facts, "Where", hf_describe_location(row));
    return facts;
}

static const json_t *first_total(const json_t *answer) {
    const char *metric = json_string_value(json_array_get(json_object_get(answer, "metrics"), 0));
    const json_t *rows = json_object_get(answer, "rows");
    for (size_t i = 0; metric && i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        if (hf_field_is(row, "kind", "total") && hf_field_is(row, "metric", metric)) return row;
    }
    return NULL;
}

static char *describe_sensitivity(const json_t *answer) {
    const json_t *total = first_total(answer);
    if (!total) return NULL;
    g_autofree char *measure = hf_describe_measure(total);
    const double detectable = hf_field_number(answer, "detectable");
    if (isnan(detectable)) return g_strdup_printf("This data could not have shown any growth in total %s.", measure);
    const bool is_direct = isnan(hf_field_number(total, "p"));
    return g_strdup_printf("Growth of %s or more in total %s would be detected%s.", hf_format_share(detectable).text,
                           measure, is_direct ? "" : " nine times in ten");
}

static char *describe_omitted(const json_t *answer) {
    const double flagged = hf_field_number(json_object_get(answer, "omitted"), "flagged");
    return flagged > 0 ? g_strdup_printf("Flagged rows that the limit on rows left out: %.0f.", flagged) : NULL;
}

static void add_remark(GStrvBuilder *remarks, const char *text) {
    if (text && *text) g_strv_builder_add(remarks, text);
}

GStrv hf_comparison_remarks(const json_t *answer) {
    g_autoptr(GStrvBuilder) remarks = g_strv_builder_new();
    g_autofree char *sensitivity = describe_sensitivity(answer);
    g_autofree char *omitted = describe_omitted(answer);
    add_remark(remarks, sensitivity);
    add_remark(remarks, hf_field_text(json_object_get(answer, "more_data"), "text"));
    add_remark(remarks, omitted);
    const json_t *notes = json_object_get(answer, "notes");
    for (size_t i = 0; i < json_array_size(notes); i++)
        add_remark(remarks, json_string_value(json_array_get(notes, i)));
    return g_strv_builder_end(remarks);
}
