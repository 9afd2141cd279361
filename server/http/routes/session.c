/* Signing in and out, with forms that need no JavaScript. All links are relative, for a proxy's sub-path. */
#include "http/access.h"

#include <string.h>

#include "base/clock.h"
#include "http/page.h"

static hf_response page_response(unsigned code, GString *page) {
    hf_page_end(page);
    return (hf_response){code, HF_HTML, .body = g_string_free_to_bytes(page)};
}

hf_response hf_sign_in_page(const hf_exchange *exchange, unsigned code, const char *next, const char *complaint) {
    GString *page = hf_page_begin("Sign in");
    g_string_append(page, "<form method=\"post\" class=\"card sign-in\"");
    if (next) {
        g_string_append(page, " action=\"");
        for (const char *at = exchange->route->path; (at = strchr(at + 1, '/'));) g_string_append(page, "../");
        g_string_append(page, "sign-in?next=");
        g_string_append_uri_escaped(page, next, NULL, FALSE);
        g_string_append_c(page, '"');
    }
    g_string_append(page, "><h1>Sign in</h1>");
    if (complaint) hf_markup(page, "<p role=\"alert\" class=\"failure\">%s</p>", complaint);
    g_string_append(page, "<label>Token<input name=\"token\" type=\"password\" autocomplete=\"current-password\" "
                          "required autofocus></label><button>Sign in</button>"
                          "<p class=\"muted\">Whoever runs this server can give you a read token. "
                          "This browser then stays signed in for a week.</p></form>");
    return page_response(code, page);
}

/* Only ever one of our own routes. */
static char *destination(const char *next) {
    g_autofree char *path = g_strdup_printf("/%.*s", (int)strcspn(next, "?#"), next);
    g_autofree char *escaped = g_uri_escape_string(next, "%!$&'()*+,/:;=?@#", FALSE);
    return g_strconcat("./", hf_route_find(path) ? escaped : "", NULL);
}

static hf_response sign_in(const hf_exchange *exchange, const hf_request *request) {
    g_autofree char *next = destination(hf_param_text(request, "next", ""));
    hf_keyring *keyring = exchange->server->keyring;
    if (!keyring) return hf_response_redirect(next, NULL);
    if (!exchange->is_post) return hf_sign_in_page(exchange, MHD_HTTP_OK, NULL, NULL);

    hf_request form; /* Its faults would quote the token, so they are not shown. */
    hf_request_init(&form, NULL);
    hf_request_parse(&form, exchange->body->str, exchange->body->len, HF_NAMES("token"));
    g_autofree char *token = g_strstrip(g_strdup(hf_param_text(&form, "token", "")));
    hf_request_fini(&form);
    const hf_roles held = hf_keyring_roles_of(keyring, token);
    if (!held) return hf_sign_in_page(exchange, MHD_HTTP_UNAUTHORIZED, NULL, "The server does not know that token.");
    if (!(held & hf_roles_allowing(HF_ROLE_READ)))
        return hf_sign_in_page(exchange, MHD_HTTP_FORBIDDEN, NULL, "That is a push token. Use a read or admin token.");
    g_autofree char *session = hf_session_new(token, hf_clock_unix_ns() / HF_NS_PER_S);
    return hf_response_redirect(next, hf_access_cookie(exchange, session));
}

/* A GET only offers the button, since any page can link here. */
static hf_response sign_out(const hf_exchange *exchange, const hf_request *request) {
    (void)request;
    if (exchange->is_post) return hf_response_redirect("sign-in", hf_access_cookie(exchange, NULL));
    if (!exchange->is_signed_in) return hf_response_redirect("sign-in", NULL);
    GString *page = hf_page_begin("Sign out");
    g_string_append(page, "<form method=\"post\" class=\"card sign-in\"><h1>This browser is signed in</h1>"
                          "<button>Sign out</button></form>");
    return page_response(MHD_HTTP_OK, page);
}

const hf_route hf_route_sign_in = {"/sign-in",           HF_NAMES("next"),   .respond = sign_in,
                                   .role = HF_ROLE_NONE, .takes_form = true, .without_store = true};
const hf_route hf_route_sign_out = {"/sign-out", .respond = sign_out, .role = HF_ROLE_NONE, .takes_form = true,
                                    .without_store = true};
