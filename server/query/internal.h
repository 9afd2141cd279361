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
/* For hf_query_earliest_ms. */
void hf_query_note_start(hf_query *query, int64_t from_ms);

/* `wider` is NULL, or a query of the whole cluster for one of this server's store alone. */
void hf_query_set_wider(hf_query *query, hf_query *wider);
/* As hf_view_find_instance, but it also looks in the wider query. Only the result's identity and progress can be used.
 */
hf_status hf_query_find_instance(hf_instance *out, hf_query *query, const uint8_t *id, hf_error *error);
