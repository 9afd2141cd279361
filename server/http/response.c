#include "http/response.h"

#include "http/json.h"
#include "http/page.h"

/* Enough for a time in milliseconds, and few enough that 0.1 reads 0.1. */
enum { REAL_DIGITS = 15 };

static int append(const char *text, size_t size_bytes, void *out) {
    g_string_append_len(out, text, (gssize)size_bytes);
    return 0;
}

static hf_response dump(unsigned code, const char *content_type, json_t *json) {
    GString *text = g_string_new(NULL);
    json_dump_callback(json, append, text, JSON_COMPACT | JSON_REAL_PRECISION(REAL_DIGITS));
    json_decref(json);
    g_string_append_c(text, '\n');
    return (hf_response){code, content_type, .body = g_string_free_to_bytes(text)};
}

void hf_response_fini(hf_response *response) {
    g_bytes_unref(response->body);
    g_free(response->location);
    g_free(response->cookie);
}

hf_response hf_response_json(json_t *json) { return dump(MHD_HTTP_OK, "application/json", json); }

hf_response hf_response_problem(unsigned code, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *detail = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return dump(code, "application/problem+json",
                json_pack("{ss ss si so}", "type", "about:blank", "title", MHD_get_reason_phrase_for(code), "status",
                          (int)code, "detail", hf_json_text(detail)));
}

hf_response hf_response_redirect(const char *location, char *cookie) {
    return (hf_response){MHD_HTTP_SEE_OTHER, HF_HTML, g_bytes_new_static("", 0), .location = g_strdup(location),
                         .cookie = cookie};
}

static void release_body(void *body) { g_bytes_unref(body); }

static void add_download(struct MHD_Response *reply, hf_download download) {
    g_strcanon(download.name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-", '_');
    if (!g_ascii_isalnum(*download.name)) *download.name = '_'; /* Neither hidden nor an option. */
    g_autofree char *value = g_strdup_printf("attachment; filename=\"%s\"", download.name);
    MHD_add_response_header(reply, "Content-Disposition", value);
}

enum MHD_Result hf_response_queue(const hf_response *response, struct MHD_Connection *connection) {
    size_t size_bytes;
    void *data = (void *)g_bytes_get_data(response->body, &size_bytes);
    struct MHD_Response *reply =
        MHD_create_response_from_buffer_with_free_callback_cls(size_bytes, data, release_body, response->body);
    if (!reply) return MHD_NO;
    g_bytes_ref(response->body);
    MHD_add_response_header(reply, "Content-Type", response->content_type);
    MHD_add_response_header(reply, "X-Content-Type-Options", "nosniff");
    MHD_add_response_header(reply, "Cache-Control",
                            response->is_immutable ? "max-age=31536000, immutable" : "no-store");
    if (g_str_has_prefix(response->content_type, "text/html"))
        MHD_add_response_header(reply, "Content-Security-Policy", hf_page_policy(response->runs_script));
    if (*response->download.name) add_download(reply, response->download);
    if (response->is_for_pprof) MHD_add_response_header(reply, "X-Go-Pprof", "1");
    if (response->location) MHD_add_response_header(reply, "Location", response->location);
    if (response->cookie) MHD_add_response_header(reply, "Set-Cookie", response->cookie);
    /* Not Basic, for which a browser would ask in a dialog of its own, and then never forget the token. */
    if (response->code == MHD_HTTP_UNAUTHORIZED)
        MHD_add_response_header(reply, "WWW-Authenticate", "Bearer realm=\"heapfleet\"");
    if (response->allow) MHD_add_response_header(reply, "Allow", response->allow);
    if (response->code == MHD_HTTP_TOO_MANY_REQUESTS || response->code == MHD_HTTP_SERVICE_UNAVAILABLE) {
        const unsigned usual_s = response->code == MHD_HTTP_TOO_MANY_REQUESTS ? HF_QUOTA_RETRY_S : 1;
        g_autofree char *seconds = g_strdup_printf("%u", response->retry_after_s ? response->retry_after_s : usual_s);
        MHD_add_response_header(reply, "Retry-After", seconds);
    }
    if (*response->retention.message)
        MHD_add_response_header(reply, "Heapfleet-Retention", response->retention.message);
    if (*response->incomplete.message)
        MHD_add_response_header(reply, "Heapfleet-Incomplete", response->incomplete.message);
    const enum MHD_Result result = MHD_queue_response(connection, response->code, reply);
    MHD_destroy_response(reply);
    return result;
}
