/* Private to the module: reading an instance's blocks with only the rows that its selector chose.
 *
 * A matcher applies to rows if stacks of the service have that label and the instance itself has not. Without a matcher
 * of `heap`, only malloc's heap is chosen, since an arena's blocks lie within malloc's and would count twice. */
#pragma once

#include "query/selection.h"
#include "query/selector.h"
#include "store/view.h"

typedef struct hf_row_filter hf_row_filter;

/* Such a matcher says what holds without one, so it narrows nothing. */
bool hf_matcher_names_malloc(const hf_matcher *matcher);

/* `matchers` is an array of hf_matcher that outlives the query's use, and `mask` has a bit for each that applies to
 * rows. The query owns the result. */
hf_row_filter *hf_row_filter_new(hf_query *query, const GArray *matchers, uint64_t mask, bool all_heaps);

/* NULL, for all rows, unless one was set. */
hf_row_filter *hf_query_row_filter(hf_query *query, const hf_instance *instance);
void hf_query_set_row_filter(hf_query *query, const hf_instance *instance, hf_row_filter *filter);

/* Whether the instance's selector chose rows by a label, and so figures that know no labels do not apply. */
bool hf_rows_are_narrowed(hf_query *query, const hf_instance *instance);
/* The same, for a thread's label alone. */
bool hf_rows_are_of_some_threads(hf_query *query, const hf_instance *instance);
/* Whether it may have chosen another heap than malloc's, which is the only one that has a peak. */
bool hf_rows_may_be_of_other_heaps(hf_query *query, const hf_instance *instance);
/* Removes the rows that were not chosen. */
hf_status hf_rows_narrow(hf_profile *rows, hf_query *query, const hf_instance *instance, hf_error *error);

typedef enum { HF_READ_RANGE, HF_READ_LIVE, HF_READ_RELEASE, HF_READ_PEAK } hf_read;

/* As hf_view_scan, hf_view_scan_live (at `to_ms`), hf_view_scan_release or hf_view_scan_peak, within the query's
 * deadline. The spans' totals are those of the chosen rows. */
hf_status hf_rows_scan(hf_query *query, const hf_instance *instance, hf_read how, hf_scan scan, hf_error *error);
