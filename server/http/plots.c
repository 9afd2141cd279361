#include "http/plots.h"

#include <math.h>

#include "present/names.h"
#include "present/text.h"

/* Past four times the base, a longer axis would squeeze every other row into its middle. */
static const double MIN_REACH_CHANGE = 0.15, MAX_REACH_CHANGE = 3;
enum { EDGE_PERCENT = 3, LINE_HEIGHT = 26, DOTS_START_PERCENT = 12 };
enum { FRAME_HEIGHT = 21, LABELLED_PERCENT = 3, BARS_HEIGHT = 140, MAX_TITLE_CHARACTERS = 300, MAX_SIZE_LABELS = 12 };
static const double FRAME_OPACITY = 0.17;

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

static double both_sides(const json_t *node) { return hf_field_number(node, "base") + hf_field_number(node, "head"); }

static double difference(const json_t *node) { return hf_field_number(node, "head") - hf_field_number(node, "base"); }

/* Each frame is an <svg> of its own, which cuts its label. A colour's strength follows the amount, not the ratio. */
static void append_frame(GString *page, const json_t *node, double start_percent, double percent, double strength) {
    const double base = hf_field_number(node, "base");
    const hf_short_text change = base > 0 ? hf_format_change(difference(node) / base) : (hf_short_text){"new"};
    const char *name = hf_field_text(node, "name");
    const glong length = g_utf8_strlen(name, -1);
    g_autofree char *title = g_utf8_substring(name, 0, MIN(length, MAX_TITLE_CHARACTERS));
    g_autofree char *shortest = hf_name_shortest(percent > LABELLED_PERCENT ? name : "");
    g_autofree char *label = g_utf8_substring(shortest, 0, MIN(g_utf8_strlen(shortest, -1), (glong)(2 * percent)));
    hf_markup(page,
              "<svg class=\"%s\" x=\"%.2f%%\" width=\"%.2f%%\" y=\"%.0f\" height=\"%d\"><title>%s: %s</title>"
              "<rect width=\"100%%\" height=\"100%%\" rx=\"3\" fill-opacity=\"%.2f\"/>"
              "<text x=\"5\" y=\"15\">%s %s</text></svg>",
              strength > 0   ? "regression"
              : strength < 0 ? "improvement"
                             : "no_change",
              start_percent, percent, hf_field_number(node, "depth") * FRAME_HEIGHT, FRAME_HEIGHT, title, change.text,
              FRAME_OPACITY * (1 + 2 * fabs(strength)), label,
              strength != 0 && percent > LABELLED_PERCENT ? change.text : "");
}

void hf_plot_flame(GString *page, const json_t *tree, double min_effect) {
    const json_t *nodes = json_object_get(tree, "nodes");
    double scale = 2 * min_effect * hf_field_number(tree, "base"), depths = 0;
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        scale = fmax(scale, fabs(difference(json_array_get(nodes, i))));
        depths = fmax(depths, hf_field_number(json_array_get(nodes, i), "depth") + 1);
    }
    g_autofree double *free_from = g_new0(double, (size_t)depths + 1);
    hf_markup(page, "<svg class=\"frames\" height=\"%.0f\" role=\"img\" aria-label=\"Differential flame graph\">",
              depths * FRAME_HEIGHT);
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        const json_t *node = json_array_get(nodes, i);
        const size_t depth = (size_t)hf_field_number(node, "depth");
        const double percent = 100 * both_sides(node) / both_sides(tree);
        const bool matters = fabs(difference(node)) > min_effect * hf_field_number(node, "base");
        append_frame(page, node, free_from[depth], percent, matters ? difference(node) / scale : 0);
        free_from[depth + 1] = free_from[depth];
        free_from[depth] += percent;
    }
    g_string_append(page, "</svg>");
}

typedef struct {
    double first_power, last_power, most_share;
} size_axes;

static double start_power(const json_t *size_class) { return log2(fmax(hf_field_number(size_class, "min") - 1, 0.5)); }

static double end_power(const json_t *size_class) { return log2(fmax(hf_field_number(size_class, "max"), 1)); }

static double place_power(const size_axes *axes, double power) {
    return 100 * (power - axes->first_power) / (axes->last_power - axes->first_power);
}

static void stretch(size_axes *axes, const json_t *classes) {
    for (size_t i = 0; i < json_array_size(classes); i++) {
        const json_t *one = json_array_get(classes, i);
        axes->first_power = fmin(axes->first_power, floor(start_power(one)) - 1);
        axes->last_power = fmax(axes->last_power, ceil(end_power(one)) + 1);
        axes->most_share = fmax(axes->most_share, hf_field_number(one, "share"));
    }
}

static void append_bars(GString *page, const size_axes *axes, const json_t *classes, const char *side) {
    for (size_t i = 0; i < json_array_size(classes); i++) {
        const json_t *one = json_array_get(classes, i);
        const double share = hf_field_number(one, "share"), start = place_power(axes, start_power(one));
        const double height = fmax(BARS_HEIGHT * share / axes->most_share, 0);
        hf_markup(page,
                  "<rect class=\"%s\" x=\"%.2f%%\" width=\"%.2f%%\" y=\"%.1f\" height=\"%.1f\">"
                  "<title>%s, %.0f to %.0f bytes: %s</title></rect>",
                  side, start, place_power(axes, end_power(one)) - start, LINE_HEIGHT + BARS_HEIGHT - height, height,
                  side, hf_field_number(one, "min"), hf_field_number(one, "max"), hf_format_share(share).text);
    }
}

void hf_plot_sizes(GString *page, const json_t *base_classes, const json_t *head_classes) {
    size_axes axes = {INFINITY, -INFINITY, 0};
    stretch(&axes, base_classes);
    stretch(&axes, head_classes);
    hf_markup(page,
              "<svg class=\"sizes\" height=\"%d\" role=\"img\" aria-label=\"Share of bytes by block size\">"
              "<text y=\"%d\">%s</text><line class=\"axis\" x2=\"100%%\" y1=\"%d\" y2=\"%d\"/>"
              "<line class=\"axis\" x2=\"100%%\" y1=\"%d\" y2=\"%d\"/>",
              BARS_HEIGHT + 2 * LINE_HEIGHT, LINE_HEIGHT - 6, hf_format_share(axes.most_share).text, LINE_HEIGHT,
              LINE_HEIGHT, LINE_HEIGHT + BARS_HEIGHT, LINE_HEIGHT + BARS_HEIGHT);
    append_bars(page, &axes, base_classes, "base");
    append_bars(page, &axes, head_classes, "head");
    const int stride = 1 + (int)(axes.last_power - axes.first_power) / MAX_SIZE_LABELS;
    for (int power = (int)fmax(axes.first_power + 1, 0); power < axes.last_power; power += stride)
        hf_markup(page, "<text x=\"%.2f%%\" y=\"%d\" text-anchor=\"middle\">%s</text>", place_power(&axes, power),
                  BARS_HEIGHT + 2 * LINE_HEIGHT - 8, hf_format_metric("alloc_bytes", exp2(power)).text);
    g_string_append(page, "</svg>");
}
