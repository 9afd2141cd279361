#include "endpoint/endpoint.h"

#include <glib.h>
#include <string.h>

enum { CONNECT_TIMEOUT_S = 10 };

const char *hf_setting(const char *name) {
    const char *value = g_getenv(name);
    return value && *value ? value : NULL;
}

hf_status hf_endpoint_init(hf_endpoint *out, const char *url, hf_error *error) {
    g_autofree char *whole = g_strconcat(strstr(url, "://") ? "" : "http://", url, NULL);
    for (size_t end = strlen(whole); whole[end - 1] == '/';) whole[--end] = '\0';
    g_autoptr(GUri) uri = g_uri_parse(whole, G_URI_FLAGS_HAS_PASSWORD | G_URI_FLAGS_ENCODED, NULL);
    if (!uri || !g_regex_match_simple("^https?://[^/?#\\s][^?#\\s]*$", whole, G_REGEX_CASELESS | G_REGEX_RAW, 0))
        return hf_fail(error, HF_ERR_MALFORMED, "the server \"%.200s\" is not a URL such as http://127.0.0.1:7470",
                       url);
    out->url = g_steal_pointer(&whole);
    out->shown_url = g_uri_to_string_partial(uri, G_URI_HIDE_PASSWORD);
    out->is_loopback = g_strv_contains((const char *[]){"127.0.0.1", "::1", "localhost", NULL}, g_uri_get_host(uri));
    return HF_OK;
}

void hf_endpoint_fini(hf_endpoint *endpoint) {
    g_free(endpoint->url);
    g_free(endpoint->shown_url);
}

CURL *hf_endpoint_handle_new(const hf_endpoint *endpoint) {
    CURL *handle = curl_easy_init();
    curl_easy_setopt(handle, CURLOPT_USERAGENT, "heapfleet/" HF_VERSION);
    curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(handle, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_TIMEOUT_S);
    /* libcurl would send even these through http_proxy, for which they mean another machine. */
    if (endpoint->is_loopback) curl_easy_setopt(handle, CURLOPT_NOPROXY, "*");
    const char *authorities = hf_setting("HEAPFLEET_CA_FILE");
    if (authorities) {
        curl_easy_setopt(handle, CURLOPT_CAINFO, authorities);
        curl_easy_setopt(handle, CURLOPT_CAPATH, NULL);
    }
    return handle;
}

hf_status hf_endpoint_authorize(CURL *handle, hf_error *error) {
    const char *path = hf_setting("HEAPFLEET_TOKEN_FILE");
    g_autofree char *text = g_strdup(hf_setting("HEAPFLEET_TOKEN"));
    if (!text && !path) return HF_OK;
    const char *source = text ? "HEAPFLEET_TOKEN" : "HEAPFLEET_TOKEN_FILE";
    g_autoptr(GError) failure = NULL;
    if (!text && !g_file_get_contents(path, &text, NULL, &failure))
        return hf_fail(error, HF_ERR_IO, "%s: %s", source, failure->message);
    const char *token = g_strstrip(text + (g_str_has_prefix(text, "\xef\xbb\xbf") ? 3 : 0));
    bool is_word = *token;
    for (const char *at = token; *at; at++) is_word &= g_ascii_isgraph(*at);
    if (!is_word) return hf_fail(error, HF_ERR_MALFORMED, "%s must hold one word of visible ASCII characters", source);
    curl_easy_setopt(handle, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    curl_easy_setopt(handle, CURLOPT_XOAUTH2_BEARER, token);
    return HF_OK;
}
