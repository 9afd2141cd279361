/* The budget file of `heapfleet compare`: one rule a line, as docs/ci.md describes. */
#pragma once

#include <jansson.h>

#include "base/status.h"

/* Gives the JSON of the API's `budget` parameter. The error names the file and, where there is one, the line.
 * HF_ERR_IO: it cannot be read. HF_ERR_MALFORMED: a line is no rule. HF_ERR_LIMIT: too many bytes or rules. */
hf_status hf_budget_file_read(json_t **out, const char *path, hf_error *error);
