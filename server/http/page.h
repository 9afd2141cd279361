/* What the HTML pages share. They carry their style and load nothing, so a saved one looks the same. Write their
 * content with hf_markup, which keeps names as text. */
#pragma once

#include "http/params.h"
#include "present/text.h"

#define HF_HTML "text/html; charset=utf-8"

GString *hf_page_begin(const char *title);
/* `head` is markup of our own, for the end of the <head>. */
GString *hf_page_begin_with(const char *title, const char *head);
void hf_page_end(GString *page);

/* Adds the button to the header of a page. */
void hf_page_offer_sign_out(GString *page);

/* Puts a sentence, given without its capital and full stop, above all else on a page. */
void hf_page_warn(GString *page, const char *warning);

/* The form that leads to /compare, filled in from the request. */
void hf_page_compare_form(GString *page, const hf_request *request);

/* A whole page that says what went wrong and offers the form again. */
GString *hf_page_of_failure(const hf_request *request, const char *why);

/* A page's Content-Security-Policy. It allows page.css and nothing else; with `runs_script` also this server's files
 * and API, but still no way to turn text into markup. */
const char *hf_page_policy(bool runs_script);
