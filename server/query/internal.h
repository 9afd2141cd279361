/* Private to the module. */
#pragma once

#include "query/query.h"
#include "store/view.h"

hf_view *hf_query_view(hf_query *query);
typedef struct hf_supplied hf_supplied;
/* Where supplied.c keeps its part of the query. It starts as NULL. */
hf_supplied **hf_query_supplied(hf_query *query);
/* A copy that the query owns. Equal texts give the same pointer. */
const char *hf_query_text(hf_query *query, const char *text);
/* Adds a clause to hf_query_retention_note, unless that has it. */
void hf_query_note_retention(hf_query *query, const char *format, ...) __attribute__((format(printf, 2, 3)));
