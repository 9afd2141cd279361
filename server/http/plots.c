#include "http/plots.h"

#include <math.h>

#include "present/text.h"

/* Past four times the base, a longer axis would squeeze every other row into its middle. */
static const double MIN_REACH_CHANGE = 0.15, MAX_REACH_CHANGE = 3;
enum { EDGE_PERCENT = 3, LINE_HEIGHT = 26, DOTS_START_PERCENT = 12 };

double hf_plot_reach(const json_t *rows) {
    double reach = log1p(MIN_REACH_CHANGE);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        if (!hf_row_is_finding(row) && !hf_field_is(row, "kind", "total")) continue;
        reach = fmax(reach, fmax(log1p(hf_field_number(row, "high")), -log1p(hf_field_number(row, "low"))));
    }
    return fmin(reach, log1p(MAX_REACH_CHANGE));
}

/* In hundredths of the width. No figure, as with a base of zero or no upper bound, is off the right end. */
static double place(double change, double reach) {
    const double share = isnan(change) ? 1 : CLAMP(log1p(fmax(change, -1)) / reach, -1, 1);
    return 50 + (50 - EDGE_PERCENT) * share;
}

void hf_plot_change(GString *page, const json_t *row, double reach) {
    const double change = hf_field_number(row, "change"), min_effect = hf_field_number(row, "min_effect");
    if (isnan(change) && !(hf_field_number(row, "head") > 0)) return;
    const double band_start = place(-min_effect, reach);
    hf_markup(page,
              "<svg class=\"change\" aria-hidden=\"true\"><rect x=\"%.1f%%\" width=\"%.1f%%\" height=\"100%%\"/>"
              "<line class=\"axis\" x1=\"50%%\" x2=\"50%%\" y2=\"100%%\"/>"
              "<line x1=\"%.1f%%\" x2=\"%.1f%%\" y1=\"50%%\" y2=\"50%%\"/>"
              "<circle cx=\"%.1f%%\" cy=\"50%%\" r=\"4\"/></svg>",
              band_start, place(min_effect, reach) - band_start, place(hf_field_number(row, "low"), reach),
              place(hf_field_number(row, "high"), reach), place(change, reach));
}

static const json_t *instances_of(const json_t *row, const char *side) {
    return json_object_get(json_object_get(row, "instances"), side);
}

static void append_dots(GString *page, const json_t *row, const char *side, int y, double largest) {
    hf_markup(page,
              "<g class=\"%s\"><text y=\"%d\">%s</text>"
              "<line class=\"axis\" x1=\"%d%%\" x2=\"%d%%\" y1=\"%d\" y2=\"%d\"/>",
              side, y + 4, side, DOTS_START_PERCENT, 100 - EDGE_PERCENT, y, y);
    const json_t *instances = instances_of(row, side);
    for (size_t i = 0; i < json_array_size(instances); i++) {
        const json_t *instance = json_array_get(instances, i);
        const double value = hf_field_number(instance, "value");
        hf_markup(page, "<circle cx=\"%.1f%%\" cy=\"%d\" r=\"5\"><title>%s on %s</title></circle>",
                  DOTS_START_PERCENT + (100 - EDGE_PERCENT - DOTS_START_PERCENT) * value / largest, y,
                  hf_format_metric(hf_field_text(row, "metric"), value).text, hf_field_text(instance, "host"));
    }
    g_string_append(page, "</g>");
}

void hf_plot_instances(GString *page, const json_t *row) {
    const double largest = fmax(hf_field_number(json_array_get(instances_of(row, "base"), 0), "value"),
                                hf_field_number(json_array_get(instances_of(row, "head"), 0), "value"));
    if (!(largest > 0)) return;
    hf_markup(page, "<svg class=\"instances\" height=\"%d\" role=\"img\" aria-label=\"Each instance's value\">",
              3 * LINE_HEIGHT);
    append_dots(page, row, "base", LINE_HEIGHT / 2, largest);
    append_dots(page, row, "head", LINE_HEIGHT * 3 / 2, largest);
    hf_markup(page, "<text x=\"%d%%\" y=\"%d\">0</text><text x=\"%d%%\" y=\"%d\" text-anchor=\"end\">%s</text></svg>",
              DOTS_START_PERCENT, LINE_HEIGHT * 5 / 2, 100 - EDGE_PERCENT, LINE_HEIGHT * 5 / 2,
              hf_format_metric(hf_field_text(row, "metric"), largest).text);
}
