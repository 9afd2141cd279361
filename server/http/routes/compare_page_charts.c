/* The two large charts of the comparison's page. They are drawn from the API's answers, as the dashboard's are. */
#include "http/routes/compare.h"

#include "http/plots.h"
#include "present/text.h"

extern const hf_route hf_route_compare_flamegraph, hf_route_sizes;

/* Narrower frames would be a few pixels, and this graph cannot zoom. */
#define FLAME_MIN_SHARE "0.005"

/* Answers another route from the same snapshot. NULL if it fails. */
static json_t *ask(const hf_route *route, const hf_request *request, const GString *parameters) {
    hf_request inner;
    hf_request_init(&inner, request->server_wrappers);
    inner.query = request->query;
    hf_request_parse(&inner, parameters->str, parameters->len, route->parameters);
    hf_reply reply = {0};
    hf_error ignored;
    if (route->answer(&reply, &inner, &ignored)) g_clear_pointer(&reply.json, json_decref);
    hf_request_fini(&inner);
    return reply.json;
}

static void pass_on(GString *parameters, const char *name, const char *value) {
    g_string_append_printf(parameters, "&%s=", name);
    g_string_append_uri_escaped(parameters, value, NULL, false);
}

/* That of the worst finding, or else the first that was judged. */
static const char *telling_metric(const json_t *answer) {
    const json_t *worst = json_array_get(json_object_get(answer, "rows"), 0);
    if (hf_row_is_finding(worst)) return hf_field_text(worst, "metric");
    return json_string_value(json_array_get(json_object_get(answer, "metrics"), 0));
}

static void append_flame(GString *page, const hf_request *request, const json_t *answer) {
    const char *metric = telling_metric(answer);
    if (!metric) return;
    g_autoptr(GString) parameters = g_string_new("min_share=" FLAME_MIN_SHARE);
    pass_on(parameters, "metric", metric);
    for (const char *const *name = HF_NAMES(HF_SIDE_PARAMETERS, HF_STUDY_PARAMETERS); *name; name++)
        pass_on(parameters, *name, hf_param_text(request, *name, ""));
    json_auto_t *tree = ask(&hf_route_compare_flamegraph, request, parameters);
    if (!json_array_size(json_object_get(tree, "nodes"))) return;
    g_autofree char *measure = hf_describe_measure(tree);
    g_string_append(page, "<h2>Differential flame graph</h2><div class=\"card\">");
    hf_plot_flame(page, tree, hf_field_number(answer, "min_effect"));
    hf_markup(page,
              "<p class=\"muted\">Widths add both sides' %s. Orange is more in the head, and blue less; "
              "that is measured, not judged.</p></div>",
              measure);
}

static void append_sizes(GString *page, const hf_request *request) {
    static const char *const NAMES[][2] = {{"select", "head"}, {"from", "head_from"},      {"to", "head_to"},
                                           {"base", "base"},   {"base_from", "base_from"}, {"base_to", "base_to"}};
    g_autoptr(GString) parameters = g_string_new("limit=1");
    for (size_t i = 0; i < G_N_ELEMENTS(NAMES); i++)
        pass_on(parameters, NAMES[i][0], hf_param_text(request, NAMES[i][1], ""));
    json_auto_t *sizes = ask(&hf_route_sizes, request, parameters);
    const json_t *base = json_object_get(json_object_get(sizes, "base"), "classes");
    const json_t *head = json_object_get(sizes, "classes");
    if (!json_array_size(base) || !json_array_size(head)) return;
    g_string_append(page, "<h2>Block sizes</h2><div class=\"card\">");
    hf_plot_sizes(page, base, head);
    g_string_append(page, "<p class=\"muted\">Each side's share of its allocated bytes. The base is solid, and the "
                          "head outlined.</p></div>");
}

void hf_compare_page_charts(GString *page, const hf_request *request, const json_t *answer) {
    append_flame(page, request, answer);
    append_sizes(page, request);
}
