/* The dashboard: a page that loads the bundle of web/, and the bundle's two files. */
#include "http/route.h"

#include "http/page.h"

extern const char hf_dashboard_script[], hf_dashboard_style[];

static void *hash_bundle(void *unused) {
    (void)unused;
    g_autofree char *both = g_strconcat(hf_dashboard_script, hf_dashboard_style, NULL);
    return g_compute_checksum_for_string(G_CHECKSUM_SHA1, both, -1);
}

/* It is in the files' URLs, so that a browser can keep them for good. */
static const char *bundle_version(void) {
    static GOnce once = G_ONCE_INIT;
    return g_once(&once, hash_bundle, NULL);
}

static hf_status answer_page(hf_reply *out, hf_request *request, hf_error *error) {
    (void)error;
    g_autofree char *head = g_strdup_printf("<link rel=\"stylesheet\" href=\"dashboard.css?v=%s\">"
                                            "<script type=\"module\" src=\"dashboard.js?v=%s\"></script>",
                                            bundle_version(), bundle_version());
    GString *page = hf_page_begin_with("Fleet", head);
    if (*hf_dashboard_script) {
        g_string_append(page, "<noscript><h1>The dashboard needs JavaScript</h1><p>A comparison does not.</p>");
        hf_page_compare_form(page, request);
        g_string_append(page, "</noscript>");
    } else {
        g_string_append(page, "<h1>This server was built without the dashboard</h1>"
                              "<p>Build it where npm works. The API and comparisons need no dashboard.</p>");
        hf_page_compare_form(page, request);
    }
    hf_page_end(page);
    *out = (hf_reply){.body = page, .content_type = HF_HTML, .runs_script = true};
    return HF_OK;
}

static hf_status answer_file(hf_reply *out, const hf_request *request, const char *text, const char *content_type) {
    *out = (hf_reply){.body = g_string_new(text),
                      .content_type = content_type,
                      .is_immutable = g_str_equal(hf_param_text(request, "v", ""), bundle_version())};
    return HF_OK;
}

static hf_status answer_script(hf_reply *out, hf_request *request, hf_error *error) {
    (void)error;
    return answer_file(out, request, hf_dashboard_script, "text/javascript; charset=utf-8");
}

static hf_status answer_style(hf_reply *out, hf_request *request, hf_error *error) {
    (void)error;
    return answer_file(out, request, hf_dashboard_style, "text/css; charset=utf-8");
}

const hf_route hf_route_dashboard = {"/", .answer = answer_page, .is_page = true, .without_store = true,
                                     .role = HF_ROLE_READ};
const hf_route hf_route_dashboard_script = {"/dashboard.js", HF_NAMES("v"), .answer = answer_script,
                                            .without_store = true, .role = HF_ROLE_NONE};
const hf_route hf_route_dashboard_style = {"/dashboard.css", HF_NAMES("v"), .answer = answer_style,
                                           .without_store = true, .role = HF_ROLE_NONE};
