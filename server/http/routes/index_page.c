/* The front page: each service's latest releases, with links that compare each with the one before. */
#include "http/route.h"

#include <string.h>

#include "http/page.h"
#include "present/fields.h"

enum { MAX_LISTED_RELEASES = 10 };

typedef struct {
    const hf_instance *first;
    size_t instances, running;
} release;

static int by_service_then_newest(const void *left, const void *right) {
    const hf_instance *a = (*(release *const *)left)->first, *b = (*(release *const *)right)->first;
    const int order = strcmp(a->identity.service, b->identity.service);
    return order ? order
                 : (a->progress.start_ms < b->progress.start_ms) - (a->progress.start_ms > b->progress.start_ms);
}

static GPtrArray *list_releases(const hf_selection *all) {
    GPtrArray *releases = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) by_number = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < all->count; i++) {
        const hf_instance *instance = all->instances[i];
        release *found = g_hash_table_lookup(by_number, GUINT_TO_POINTER(instance->release));
        if (!found) {
            found = g_new0(release, 1);
            found->first = instance;
            g_hash_table_insert(by_number, GUINT_TO_POINTER(instance->release), found);
            g_ptr_array_add(releases, found);
        }
        found->instances++;
        found->running += hf_instance_state(instance, hf_query_now_ms(all->query)) == HF_STATE_RUNNING;
    }
    g_ptr_array_sort(releases, by_service_then_newest);
    return releases;
}

static char *quote(const char *value) {
    GString *text = g_string_new(value);
    g_string_replace(text, "\\", "\\\\", 0);
    g_string_replace(text, "\"", "\\\"", 0);
    return g_string_free(text, FALSE);
}

/* Its selector, encoded for a URL. */
static char *link_to(const release *listed) {
    g_autofree char *service = quote(listed->first->identity.service);
    g_autofree char *version = quote(listed->first->identity.version);
    const bool is_plain = g_regex_match_simple("^[a-zA-Z_][\\w-]*$", service, G_REGEX_DOLLAR_ENDONLY | G_REGEX_RAW, 0);
    g_autofree char *selector =
        g_strdup_printf(is_plain ? "%s{version=\"%s\"}" : "{service=\"%s\",version=\"%s\"}", service, version);
    return g_uri_escape_string(selector, NULL, FALSE);
}

static void append_release(GString *page, const release *listed, const release *before) {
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

static void append_service(GString *page, release *const *releases, size_t count) {
    hf_markup(page,
              "<h2>%s</h2><div class=\"card table\"><table><tr><th>Release</th><th>First seen</th>"
              "<th class=\"number\">Running</th><th class=\"number\">Instances</th>"
              "<th class=\"number\">Verdict</th></tr>",
              releases[0]->first->identity.service);
    for (size_t i = 0; i < MIN(count, MAX_LISTED_RELEASES); i++)
        append_release(page, releases[i], i + 1 < count ? releases[i + 1] : NULL);
    g_string_append(page, "</table></div>");
    if (count > MAX_LISTED_RELEASES)
        hf_markup(page, "<p class=\"muted\">And %zu older releases.</p>", count - MAX_LISTED_RELEASES);
}

static void append_services(GString *page, const GPtrArray *sorted) {
    release *const *releases = (release *const *)sorted->pdata;
    for (size_t start = 0, end = 0; start < sorted->len; start = end) {
        while (end < sorted->len && releases[end]->first->service == releases[start]->first->service) end++;
        append_service(page, releases + start, end - start);
    }
}

static hf_status answer(hf_reply *out, hf_request *request, hf_error *error) {
    const hf_selection *all;
    const hf_status status = hf_select(&all, request->query, "", (hf_range){HF_TIME_DEFAULT, HF_TIME_DEFAULT}, error);
    if (status) return status;
    g_autoptr(GPtrArray) releases = list_releases(all);
    GString *page = hf_page_begin("Services");
    g_string_append(page, "<h1>Services</h1>");
    if (releases->len)
        hf_page_compare_form(page, request);
    else
        g_string_append(page,
                        "<div class=\"card\">No service has reported yet. Link one with the agent, and run it with "
                        "this page's address:<pre>cc app.c $(pkg-config --libs heapfleet) -o app\n"
                        "HEAPFLEET_SERVER=http://HOST:PORT ./app</pre></div>");
    append_services(page, releases);
    hf_page_end(page);
    *out = (hf_reply){.body = page, .content_type = HF_HTML};
    return HF_OK;
}

const hf_route hf_route_index_page = {"/", .answer = answer, .is_page = true};
