/* Any web page can make a browser send requests to a port that only that browser can reach. It cannot choose their
 * Origin and Sec-Fetch headers, and if it points its own name at the port (DNS rebinding), Host shows that name. */
#include "http/access.h"

#include <string.h>

/* Of "name:port" or "[address]:port", in lower case. */
static char *host_of(const char *authority) {
    const bool is_bracketed = *authority == '[';
    size_t length = strcspn(authority + is_bracketed, is_bracketed ? "]" : ":");
    if (length && authority[is_bracketed + length - 1] == '.') length--;
    return g_ascii_strdown(authority + is_bracketed, (gssize)length);
}

static bool is_listed(const hf_server *server, const char *host) {
    for (char **name = server->allowed_hosts; name && *name; name++) {
        g_autofree char *listed = host_of(*name);
        if (*host && strcmp(listed, host) == 0) return true;
    }
    return false;
}

/* Whether no stranger's DNS can have led the client here. */
static bool is_own_host(const hf_server *server, const char *host) {
    return !*host || g_hostname_is_ip_address(host) || strcmp(host, "localhost") == 0 ||
           g_str_has_suffix(host, ".localhost") || !g_ascii_strcasecmp(host, g_get_host_name()) ||
           is_listed(server, host);
}

static bool is_own_origin(const hf_exchange *exchange, const char *origin) {
    const char *slashes = strstr(origin, "://");
    if (!slashes) return false;
    g_autofree char *host = host_of(slashes + 3);
    return !g_ascii_strcasecmp(slashes + 3, hf_exchange_header(exchange, "Host")) || is_listed(exchange->server, host);
}

static hf_response check_page(const hf_exchange *exchange, hf_role needed, bool is_get) {
    const char *origin = hf_exchange_header(exchange, "Origin"), *site = hf_exchange_header(exchange, "Sec-Fetch-Site");
    const bool is_foreign = *site && strcmp(site, "same-origin") != 0 && strcmp(site, "none") != 0;
    if ((needed == HF_ROLE_PUSH || needed == HF_ROLE_ADMIN) && (*origin || is_foreign))
        return hf_response_problem(MHD_HTTP_FORBIDDEN, "a request with an Origin header or from another site comes "
                                                       "from a web page, which may not write or administer");
    const bool follows_link = is_get && strcmp(hf_exchange_header(exchange, "Sec-Fetch-Dest"), "document") == 0;
    if (is_foreign && !follows_link)
        return hf_response_problem(MHD_HTTP_FORBIDDEN, "a web page of another site may only link to this server");
    /* Over plain HTTP, browsers send Sec-Fetch-Site to loopback alone. The dashboard's script comes with an Origin. */
    if (!*site && *origin && !(is_get && needed == HF_ROLE_NONE) && !is_own_origin(exchange, origin))
        return hf_response_problem(MHD_HTTP_FORBIDDEN,
                                   "the Origin %.200s is a web page of another site; if it is this server's proxy, "
                                   "give its name to `heapfleet serve --allow-host`",
                                   origin);
    return (hf_response){0};
}

hf_response hf_access_check_site(const hf_exchange *exchange, hf_role needed, bool is_get) {
    const hf_server *server = exchange->server;
    const hf_response refusal = check_page(exchange, needed, is_get);
    /* A rebound name has neither token nor cookie. A browser's POST has an Origin, so a push that got here is an
     * agent's, and agents and health checks call a remote server by any name. */
    if (refusal.code || server->keyring ||
        (server->allows_remote && (needed == HF_ROLE_PUSH || needed == HF_ROLE_NONE)))
        return refusal;
    g_autofree char *host = host_of(hf_exchange_header(exchange, "Host"));
    if (is_own_host(server, host)) return refusal;
    return hf_response_problem(MHD_HTTP_FORBIDDEN,
                               "a server without tokens does not answer to the Host %.200s; if that name is yours, "
                               "give it to `heapfleet serve --allow-host`",
                               host);
}
