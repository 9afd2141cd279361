/* The budget file of `heapfleet compare`: one rule a line, as docs/ci.md describes. */
#pragma once

#include <glib.h>
#include <jansson.h>

#include "base/status.h"

/* All zeros is no budget. */
typedef struct {
    const char *path;
    json_t *rules; /* The API's `budget` parameter. */
    json_t *lines; /* The same lists, with each rule's line number in its place. */
} hf_budget_file;

/* `path` must outlive `budget`, which needs hf_budget_file_fini on failure too. The error names the file and any line.
 * HF_ERR_IO: it cannot be read. HF_ERR_MALFORMED: a line is no rule. HF_ERR_LIMIT: too many bytes or rules. */
hf_status hf_budget_file_read(hf_budget_file *budget, const char *path, hf_error *error);
void hf_budget_file_fini(hf_budget_file *budget);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(hf_budget_file, hf_budget_file_fini)

/* The server names a rule that it refuses by its place in the JSON. This makes such an error name its line instead. */
void hf_budget_file_locate(const hf_budget_file *budget, hf_error *error);
