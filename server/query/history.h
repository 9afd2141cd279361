/* One instance's past. Profiles name stacks by store id (see query/sites.h). Each `out` profile is the caller's, is
 * cleared first, and can be reused from call to call. */
#pragma once

#include "query/selection.h"

/* What the instance allocated in the pushes that ended in the range, and those pushes' span, work and loss. With no
 * such push, `out_span->duration_ns` and `end_ms` are zero. `out` may be NULL. */
hf_status hf_history_allocated(hf_profile *out, hf_span *out_span, hf_query *query, const hf_instance *instance,
                               hf_range range, hf_error *error);

/* The last reading of live rows at or before `time_ms`, and in `out_span` that reading's `end_ms`, `end_age_ns`, `live`
 * and `gauges`. Both are empty if there is none. `out` may be NULL. */
hf_status hf_history_live(hf_profile *out, hf_span *out_span, hf_query *query, const hf_instance *instance,
                          int64_t time_ms, hf_error *error);

/* When the first reading that is kept after `time_ms` ended, or the last of all if there is none after it. */
hf_status hf_history_next_ms(int64_t *out_ms, hf_query *query, const hf_instance *instance, int64_t time_ms,
                             hf_error *error);

/* The live rows averaged over the pushes that ended in the range or, with none, those at the range's end. */
hf_status hf_history_mean_live(hf_profile *out, hf_query *query, const hf_instance *instance, hf_range range,
                               hf_error *error);

/* The live rows at a process age, interpolated between the readings on either side of it, or the nearest reading if it
 * lies outside them all. */
hf_status hf_history_live_at_age(hf_profile *out, hf_query *query, const hf_instance *instance, uint64_t age_ns,
                                 hf_error *error);

/* The rows at its lifetime peak; none unless `progress.has_peak`. `out_age_ns` may be NULL. */
hf_status hf_history_peak(hf_profile *out, uint64_t *out_age_ns, hf_query *query, const hf_instance *instance,
                          hf_error *error);

/* `span` is that of a push or a roll-up, with `live` filled in. `live` has all rows at its end, some possibly empty, or
 * is NULL if rows were not asked for. Both last only for the call. */
typedef void (*hf_reading_fn)(void *context, const hf_span *span, const hf_profile *live);

/* Visits the live readings that ended in the range, oldest first: at least one in each window of `coarsest` that has
 * any. */
hf_status hf_history_replay(hf_query *query, const hf_instance *instance, hf_range range, hf_level coarsest,
                            bool with_rows, hf_reading_fn visit, void *context, hf_error *error);
