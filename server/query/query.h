/* One request's look at the store: a consistent snapshot, and a fixed idea of now. For one thread at a time.
 * Everything obtained through a query, text included, lasts until it is freed. Free it before sending the answer, since
 * an open snapshot keeps the store from reusing space.
 *
 * Any function that takes a query can fail with HF_ERR_IO (the store is damaged) or HF_ERR_FULL (the query has run past
 * its deadline, or was stopped). */
#pragma once

#include <glib.h>
#include <stdint.h>

#include "store/view.h"

enum { HF_QUERY_DEADLINE_S = 30 };

typedef struct hf_query hf_query;

/* `now_ms` is 0 for the clock's time, read after the snapshot is taken so that no data lies in the future. */
hf_status hf_query_new(hf_query **out, hf_store *store, int64_t now_ms, hf_error *error);
void hf_query_free(hf_query *query); /* Takes NULL. */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(hf_query, hf_query_free)

/* What the view lacks of the time after `from_ms`: NULL, or a clause in ASCII that is released with g_free. */
typedef char *(*hf_shortfall_fn)(void *context, int64_t from_ms);

/* In two steps, for a view that takes time to get. The deadline counts from `began_mono_ns`. Until hf_query_look, which
 * takes over the view, the query can read nothing. */
hf_query *hf_query_begin(int64_t began_mono_ns);
void hf_query_look(hf_query *query, hf_view *view, hf_shortfall_fn shortfall, void *context);

int64_t hf_query_now_ms(const hf_query *query);

/* Puts the deadline `time_ns` after the query's start, unless that is zero. Each check then also calls `pace`, which
 * may wait, or fail with HF_ERR_FULL. */
typedef hf_status (*hf_pace_fn)(void *context, hf_error *error);
void hf_query_limit(hf_query *query, int64_t time_ns, hf_pace_fn pace, void *context);
int64_t hf_query_time_ns(const hf_query *query);

/* HF_ERR_FULL once the deadline has passed. For loops that may be long without reading the store. */
hf_status hf_query_check(const hf_query *query, hf_error *error);

/* Has the query release `item` when it ends, and returns it. */
void *hf_query_own(hf_query *query, void *item, GDestroyNotify release);

/* NULL, or in ASCII how retention has changed what was asked so far: a wider range, a longer step, expired data. */
const char *hf_query_retention_note(const hf_query *query);

/* The start of the earliest range that was selected so far. INT64_MIN for all time, and before any selection. */
int64_t hf_query_earliest_ms(const hf_query *query);
/* NULL, or what a cluster could not give of the time since then. No verdict can be reached without it. */
const char *hf_query_shortfall_note(hf_query *query);
