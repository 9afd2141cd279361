#include "endpoint/endpoint.h"

#include <glib.h>
#include <string.h>

#include "endpoint/token_file.h"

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
    curl_easy_setopt(handle, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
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

static void send_token(CURL *handle, const char *token) {
    curl_easy_setopt(handle, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    curl_easy_setopt(handle, CURLOPT_XOAUTH2_BEARER, token);
}

static hf_status authorize_by_file(CURL *handle, const char *path, hf_error *error) {
    g_auto(GStrv) tokens = NULL;
    hf_error cause;
    const hf_status status = hf_token_file_read(&tokens, path, &cause);
    if (status) return hf_fail(error, status, "HEAPFLEET_TOKEN_FILE: %s", cause.message);
    send_token(handle, *tokens);
    return HF_OK;
}

hf_status hf_endpoint_authorize(CURL *handle, hf_error *error) {
    const char *path = hf_setting("HEAPFLEET_TOKEN_FILE");
    g_autofree char *text = g_strdup(hf_setting("HEAPFLEET_TOKEN"));
    if (!text) return path ? authorize_by_file(handle, path, error) : HF_OK;
    const char *token = g_strstrip(text + (g_str_has_prefix(text, "\xef\xbb\xbf") ? 3 : 0));
    bool is_word = *token;
    for (const char *at = token; *at; at++) is_word &= g_ascii_isgraph(*at);
    if (!is_word)
        return hf_fail(error, HF_ERR_MALFORMED, "HEAPFLEET_TOKEN must hold one word of visible ASCII characters");
    send_token(handle, token);
    return HF_OK;
}

const char *hf_endpoint_access_advice(long code, const char *detail) {
    if ((code != 401 && code != 403) || strstr(detail, "--allow-host")) return "";
    const char *variable = hf_setting("HEAPFLEET_TOKEN"), *file = hf_setting("HEAPFLEET_TOKEN_FILE");
    if (!variable && !file) return "; set HEAPFLEET_TOKEN or HEAPFLEET_TOKEN_FILE";
    if (variable && file) return "; check HEAPFLEET_TOKEN, which is sent in place of HEAPFLEET_TOKEN_FILE";
    if (code == 403)
        return variable ? "; set HEAPFLEET_TOKEN to a token that may do this"
                        : "; give HEAPFLEET_TOKEN_FILE a token that may do this";
    return variable ? "; check that HEAPFLEET_TOKEN is current, and that the server has reloaded its tokens"
                    : "; check that HEAPFLEET_TOKEN_FILE is current, and that the server has reloaded its tokens";
}

const char *hf_endpoint_tls_advice(const hf_endpoint *endpoint, CURLcode result) {
    const bool is_https = !g_ascii_strncasecmp(endpoint->url, "https:", strlen("https:"));
    if (result == CURLE_PEER_FAILED_VERIFICATION || result == CURLE_SSL_CACERT_BADFILE)
        return "; HEAPFLEET_CA_FILE names whom to trust";
    if (result == CURLE_SSL_CONNECT_ERROR) return "; if the server has no TLS, its URL starts with http://";
    const bool is_cut = result == CURLE_GOT_NOTHING || result == CURLE_RECV_ERROR;
    return is_cut && !is_https ? "; if the server has TLS, its URL starts with https://" : "";
}

int64_t hf_endpoint_retry_after_s(CURL *handle) {
    enum { LONGEST_S = 300 };
    long code = 0;
    curl_off_t seconds = 0;
    curl_easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &code);
    curl_easy_getinfo(handle, CURLINFO_RETRY_AFTER, &seconds);
    return code == 429 || code == 503 ? CLAMP(seconds, 0, LONGEST_S) : 0;
}
