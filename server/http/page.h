/* What the HTML pages share. They carry their style and load nothing, so a saved one looks the same. Write their
 * content with hf_markup, which keeps names as text. */
#pragma once

#include "http/params.h"
#include "present/text.h"

#define HF_HTML "text/html; charset=utf-8"

GString *hf_page_begin(const char *title);
void hf_page_end(GString *page);

/* The form that leads to /compare, filled in from the request. */
void hf_page_compare_form(GString *page, const hf_request *request);

/* A whole page that says what went wrong and offers the form again. */
GString *hf_page_of_failure(const hf_request *request, const char *why);

/* The Content-Security-Policy of every page: no script, and no style but page.css. */
const char *hf_page_policy(void);
