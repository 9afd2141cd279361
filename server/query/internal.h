/* Private to the module. */
#pragma once

#include "query/query.h"
#include "store/view.h"

hf_view *hf_query_view(hf_query *query);
/* A copy that the query owns. Equal texts give the same pointer. */
const char *hf_query_text(hf_query *query, const char *text);
