#include "http/access.h"

#include <string.h>

#include "base/clock.h"

/* Browsers share cookies among a host's ports, so two servers there need two names. */
static char *cookie_name(const hf_exchange *exchange) {
    const char *colon = strrchr(hf_exchange_header(exchange, "Host"), ':');
    guint64 port = 0;
    if (colon) g_ascii_string_to_unsigned(colon + 1, 10, 0, UINT16_MAX, &port, NULL);
    return g_strdup_printf("heapfleet_%u", (unsigned)port);
}

/* With no Path, it holds for the directory of /sign-in as the browser sees it, whatever a proxy puts before that. Lax
 * and not Strict, so that a link in a pull request opens without another sign-in. */
char *hf_access_cookie(const hf_exchange *exchange, const char *session) {
    g_autofree char *name = cookie_name(exchange);
    const bool is_secure = g_str_has_prefix(hf_exchange_header(exchange, "Origin"), "https://");
    return g_strdup_printf("%s=%s; Max-Age=%d; HttpOnly; SameSite=Lax%s", name, session ? session : "",
                           session ? HF_SESSION_S : 0, is_secure || exchange->server->tls ? "; Secure" : "");
}

static bool has_session(const hf_exchange *exchange) {
    if (!*hf_exchange_header(exchange, "Cookie")) return false;
    g_autofree char *name = cookie_name(exchange);
    const char *session = MHD_lookup_connection_value(exchange->connection, MHD_COOKIE_KIND, name);
    return session && hf_keyring_knows_session(exchange->server->keyring, session, hf_clock_unix_ns() / HF_NS_PER_S);
}

/* A bearer token, or the password of Basic authentication under any name. */
static hf_roles roles_of(hf_keyring *keyring, const char *authorization) {
    const bool is_bearer = !g_ascii_strncasecmp(authorization, "Bearer ", strlen("Bearer "));
    if (!is_bearer && g_ascii_strncasecmp(authorization, "Basic ", strlen("Basic ")) != 0) return 0;
    g_autofree char *value = g_strstrip(g_strdup(strchr(authorization, ' ')));
    if (is_bearer) return hf_keyring_roles_of(keyring, value);
    gsize size_bytes = 0;
    if (strlen(value) > 1) g_base64_decode_inplace(value, &size_bytes);
    value[size_bytes] = '\0';
    const char *colon = strchr(value, ':');
    return colon ? hf_keyring_roles_of(keyring, colon + 1) : 0;
}

static hf_response refusal(const hf_exchange *exchange, hf_role needed, hf_roles held, bool has_token) {
    const bool has_file = exchange->server->token_files[needed];
    g_autofree char *need = needed == HF_ROLE_ADMIN ? g_strdup("an admin token")
                                                    : g_strdup_printf("a %s or admin token", hf_role_name(needed));
    g_autofree char *lack =
        has_file ? g_strdup("") : g_strdup_printf(" (the server has no --%s-token-file)", hf_role_name(needed));
    if (held)
        return hf_response_problem(MHD_HTTP_FORBIDDEN, "this needs %s%s, and that is a %s token", need, lack,
                                   hf_role_name(held & 1U << HF_ROLE_READ ? HF_ROLE_READ : HF_ROLE_PUSH));
    return hf_response_problem(MHD_HTTP_UNAUTHORIZED, "this needs %s%s, and %s", need, lack,
                               has_token ? "the server does not know the one that was sent" : "none was sent");
}

hf_response hf_access_check(hf_exchange *exchange, bool is_get) {
    const hf_route *route = exchange->route;
    const hf_role needed = route ? route->role : HF_ROLE_PUSH;
    hf_response response = hf_access_check_site(exchange, needed, is_get);
    hf_keyring *keyring = exchange->server->keyring;
    if (response.code || !keyring) return response;

    /* A session only ever reads, whichever token began it, so no page can make a browser change anything. */
    exchange->is_signed_in = (needed == HF_ROLE_READ || needed == HF_ROLE_NONE) && has_session(exchange);
    if (exchange->is_signed_in || needed == HF_ROLE_NONE) return response;
    const char *authorization = hf_exchange_header(exchange, "Authorization");
    const hf_roles held = roles_of(keyring, authorization);
    if (held & hf_roles_allowing(needed)) return response;

    if (route && needed == HF_ROLE_READ && exchange->wants_html && !held) {
        /* A redirect carries the fragment along, in which the dashboard keeps its view. */
        if (strcmp(route->path, "/") == 0) return hf_response_redirect("sign-in", NULL);
        return hf_sign_in_page(exchange, MHD_HTTP_UNAUTHORIZED, exchange->target + 1, NULL);
    }
    return hf_exchange_problem(exchange, refusal(exchange, needed, held, *authorization));
}
