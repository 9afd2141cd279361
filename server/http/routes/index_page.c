/* The front page: each service's latest releases, with links that compare each with the one before. */
#include "http/route.h"

#include "http/page.h"
#include "present/fields.h"
#include "query/catalog.h"

enum { MAX_LISTED_RELEASES = 10 };

static char *quote(const char *value) {
    GString *text = g_string_new(value);
    g_string_replace(text, "\\", "\\\\", 0);
    g_string_replace(text, "\"", "\\\"", 0);
    return g_string_free(text, FALSE);
}

/* Its selector, encoded for a URL. */
static char *link_to(const hf_release *listed) {
    g_autofree char *service = quote(listed->first->identity.service);
    g_autofree char *version = quote(listed->first->identity.version);
    const bool is_plain = g_regex_match_simple("^[a-zA-Z_][\\w-]*$", service, G_REGEX_DOLLAR_ENDONLY | G_REGEX_RAW, 0);
    g_autofree char *selector =
        g_strdup_printf(is_plain ? "%s{version=\"%s\"}" : "{service=\"%s\",version=\"%s\"}", service, version);
    return g_uri_escape_string(selector, NULL, FALSE);
}

static void append_release(GString *page, const hf_release *listed, const hf_release *before) {
    hf_markup(page,
              "<tr><td><code>%s</code></td><td>%s</td><td class=\"number\">%zu</td><td class=\"number\">%zu</td>"
              "<td class=\"number\">",
              listed->first->identity.version, hf_format_time((double)listed->first->progress.start_ms / 1000).text,
              listed->running, listed->instances);
    if (before) {
        g_autofree char *base = link_to(before);
        g_autofree char *head = link_to(listed);
        hf_markup(page, "<a href=\"compare?base=%s&amp;head=%s\">Compare with %s</a>", base, head,
                  before->first->identity.version);
    }
    g_string_append(page, "</td></tr>");
}

static void append_service(GString *page, const hf_release *releases, size_t count) {
    hf_markup(page,
              "<h2>%s</h2><div class=\"card table\"><table><tr><th>Release</th><th>First seen</th>"
              "<th class=\"number\">Running</th><th class=\"number\">Instances</th>"
              "<th class=\"number\">Verdict</th></tr>",
              releases->first->identity.service);
    for (size_t i = count; i-- && count - i <= MAX_LISTED_RELEASES;)
        append_release(page, &releases[i], i ? &releases[i - 1] : NULL);
    g_string_append(page, "</table></div>");
    if (count > MAX_LISTED_RELEASES)
        hf_markup(page, "<p class=\"muted\">And %zu older releases.</p>", count - MAX_LISTED_RELEASES);
}

static hf_status answer(hf_reply *out, hf_request *request, hf_error *error) {
    const hf_selection *all;
    const hf_status status = hf_select(&all, request->query, "", (hf_range){HF_TIME_DEFAULT, HF_TIME_DEFAULT}, error);
    if (status) return status;
    g_autoptr(GArray) releases = hf_catalog_releases(all);
    GString *page = hf_page_begin("Services");
    g_string_append(page, "<h1>Services</h1>");
    if (releases->len)
        hf_page_compare_form(page, request);
    else
        g_string_append(page,
                        "<div class=\"card\">No service has reported yet. Link one with the agent, and run it with "
                        "this page's address:<pre>cc app.c $(pkg-config --libs heapfleet) -o app\n"
                        "HEAPFLEET_SERVER=http://HOST:PORT ./app</pre></div>");
    for (size_t start = 0, count; (count = hf_catalog_service_size(releases, start)); start += count)
        append_service(page, &g_array_index(releases, hf_release, start), count);
    hf_page_end(page);
    *out = (hf_reply){.body = page, .content_type = HF_HTML};
    return HF_OK;
}

const hf_route hf_route_index_page = {"/", .answer = answer, .is_page = true};
