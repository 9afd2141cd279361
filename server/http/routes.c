#include "http/route.h"

#include <string.h>

// clang-format off
#define EACH_ROUTE(X) \
    X(hf_route_backup) \
    X(hf_route_compare) \
    X(hf_route_compare_flamegraph) \
    X(hf_route_compare_markdown) \
    X(hf_route_compare_page) \
    X(hf_route_dashboard) \
    X(hf_route_dashboard_script) \
    X(hf_route_dashboard_style) \
    X(hf_route_export) \
    X(hf_route_flamegraph) \
    X(hf_route_gc) \
    X(hf_route_healthz) \
    X(hf_route_import) \
    X(hf_route_instances) \
    X(hf_route_labels) \
    X(hf_route_leaks) \
    X(hf_route_lifetimes) \
    X(hf_route_memory) \
    X(hf_route_metrics) \
    X(hf_route_pyroscope_ingest) \
    X(hf_route_pyroscope_push) \
    X(hf_route_series) \
    X(hf_route_service) \
    X(hf_route_services) \
    X(hf_route_sign_in) \
    X(hf_route_sign_out) \
    X(hf_route_sizes) \
    X(hf_route_symbols) \
    X(hf_route_symbols_missing) \
    X(hf_route_timeline) \
    X(hf_route_top) \
    X(hf_route_trend) \
    X(hf_route_openapi) \
    /* Each is defined in routes/. */
// clang-format on

#define DECLARE(name) extern const hf_route name;
#define LIST(name) &(name),

EACH_ROUTE(DECLARE)
static const hf_route *const ROUTES[] = {EACH_ROUTE(LIST)};

const hf_route *hf_route_find(const char *path) {
    for (size_t i = 0; i < G_N_ELEMENTS(ROUTES); i++)
        if (strcmp(ROUTES[i]->path, path) == 0) return ROUTES[i];
    return NULL;
}
