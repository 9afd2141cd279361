/* Who may make a request: its token or session, and the web page that it comes from. On the network thread. */
#pragma once

#include "http/exchange.h"

/* The refusal that the headers call for, or no answer. Sets `is_signed_in`. */
hf_response hf_access_check(hf_exchange *exchange, bool is_get);

/* The part of that check which keeps other sites' pages out, with or without tokens. */
hf_response hf_access_check_site(const hf_exchange *exchange, hf_role needed, bool is_get);

/* A Set-Cookie value that starts the session or, for NULL, ends it. Release it with g_free. */
char *hf_access_cookie(const hf_exchange *exchange, const char *session);

/* The form that asks for a token, as the body of a page for this exchange. `next` is where to go afterwards, relative
 * to the server's root; NULL posts to the page's own URL, which keeps its fragment. `complaint` may be NULL. */
hf_response hf_sign_in_page(const hf_exchange *exchange, unsigned code, const char *next, const char *complaint);
