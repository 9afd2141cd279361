/* A comparison's answer as a document. Whatever names it holds stay text. */
#pragma once

#include "present/comparison.h"

/* Appends to `out`; with `all_rows`, also the rows that were not flagged. It also takes the stand-in for a comparison
 * that could not be made: {"verdict": "error", "reason": "..."}. */
typedef void hf_report_writer(GString *out, const json_t *answer, bool all_rows);
/* GitHub's flavour. It leaves out rows as it must to fit a pull request's comment. */
hf_report_writer hf_report_markdown;

/* The evidence for a finding, as lines of printable text after `indent`: its facts, instances' values and stack.
 * `shown_stacks` is NULL, or a map of strings that it fills, so as to spell out each stack only once. */
void hf_report_evidence(GString *out, const json_t *row, const char *indent, GHashTable *shown_stacks);
