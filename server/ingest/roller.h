/* Building roll-ups on a thread of their own, so that the writer only has to store them. These calls are the writer's.
 */
#pragma once

#include "ingest/ingest.h"

typedef struct hf_roller hf_roller;

/* Whenever it has built some, it pushes itself onto `wakes`. `health` must outlive it. */
hf_roller *hf_roller_new(hf_store *store, GAsyncQueue *wakes, hf_ingest_health *health);
/* Waits for any that are being built, and commits them. */
void hf_roller_free(hf_roller *roller, hf_writer *writer);

/* Retention must wait while it is. */
bool hf_roller_is_busy(const hf_roller *roller);
/* On the monotonic clock. */
int64_t hf_roller_due_ns(const hf_roller *roller);
void hf_roller_start_if_due(hf_roller *roller);
/* Commits what has been built, if anything has. */
void hf_roller_collect(hf_roller *roller, hf_writer *writer);
