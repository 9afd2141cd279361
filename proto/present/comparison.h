/* The parts of a comparison's answer in words, alike on a page, in a terminal and in a report.
 *
 * The functions take the JSON of docs/compare.md, and bear with fields that are missing. What they give is plain text
 * that may hold any name, so escape it for where it goes. Release each `char *` with g_free. */
#pragma once

#include <glib.h>

#include "present/fields.h"

/* Of an answer, a row, a limit or a trend's step: "Regression", "No change", "Accepted", "Exceeded" and so on. */
const char *hf_verdict_label(const json_t *judged);

/* Flagged or accepted: it comes with its causes, a stack and the instances' values. */
bool hf_row_is_finding(const json_t *row);
/* Worth a line in a short report: a finding, a total, or a sizeable function that came, went or changed its name. */
bool hf_row_is_notable(const json_t *row);

/* Whether the metric of that name is divided by a comparison's `per`. The others are levels of one instance. */
bool hf_is_rate(const char *metric);
/* Of a row, a limit or a trend: "bytes per request", "live bytes". */
char *hf_describe_measure(const json_t *measured);
/* One of its figures, such as "base": "8.00 KiB". */
hf_short_text hf_describe_value(const json_t *measured, const char *key);
/* "+51%", or "new" when the base is zero. */
hf_short_text hf_describe_change(const json_t *row);
/* "+39% to +64%", "exact" or "-". */
char *hf_describe_interval(const json_t *row);
/* The same for an interval that bounds a value of `metric`: "7.90 KiB to 8.10 KiB". */
char *hf_describe_bounds(const char *metric, const json_t *bounded);
/* "render_page: +51% bytes per request" */
char *hf_describe_row(const json_t *row);
/* "renamed from draw", "cost moved from a, b; together +0.3% (-1.0% to +1.6%)", "without accepted growth", or NULL. */
char *hf_describe_status(const json_t *row);
/* "src/render.c:88" of a row or a frame, or NULL. */
char *hf_describe_location(const json_t *located);
/* "3 instances, 307 k samples" of "base" or "head". */
char *hf_describe_side(const json_t *answer, const char *side);

typedef struct {
    const char *label;
    char *text;
} hf_fact;

/* What is known of a finding besides its stack and instances, as an array of hf_fact that frees its texts. */
GArray *hf_row_facts(const json_t *row);

/* The sentences that close a report: what could have been detected, what more data would do, and the notes. */
GStrv hf_comparison_remarks(const json_t *answer);
