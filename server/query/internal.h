/* Private to the module. */
#pragma once

#include "query/query.h"
#include "store/view.h"

hf_view *hf_query_view(hf_query *query);
/* Has the query release `item` when it ends, and returns it. */
void *hf_query_own(hf_query *query, void *item, GDestroyNotify release);
/* A copy that the query owns. Equal texts give the same pointer. */
const char *hf_query_text(hf_query *query, const char *text);
