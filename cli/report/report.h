/* A comparison's answer, written for each kind of reader. Whatever names it holds stay text.
 *
 * With `all_rows`, a report also lists the rows that were not flagged. */
#pragma once

#include "present/comparison.h"

/* To stdout. Without `all_rows`, only the first findings come with their evidence. */
void hf_report_print(const json_t *answer, bool all_rows);

/* These append to `out`, and also take the stand-in for a comparison that could not be made:
 * {"verdict": "error", "reason": "..."}. */
typedef void hf_report_writer(GString *out, const json_t *answer, bool all_rows);
/* GitHub's flavour. It leaves out rows as it must to fit a pull request's comment. */
hf_report_writer hf_report_markdown;
/* A test case for the verdict, for each limit and for each listed row. */
hf_report_writer hf_report_junit;

/* The evidence for a finding, as lines of printable text after `indent`: its facts, instances' values and stack.
 * `shown_stacks` is NULL, or a map of strings that it fills, so as to spell out each stack only once. */
void hf_report_evidence(GString *out, const json_t *row, const char *indent, GHashTable *shown_stacks);
