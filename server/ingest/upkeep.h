/* Running retention on the writer's thread, between commits, and saying what it did. */
#pragma once

#include "ingest/ingest.h"
#include "store/writer.h"

typedef struct hf_upkeep hf_upkeep;

/* Gives the writer its bounds. `health` must outlive the result. */
hf_upkeep *hf_upkeep_new(hf_store *store, hf_writer *writer, const hf_bounds *bounds, hf_ingest_health *health);
void hf_upkeep_free(hf_upkeep *upkeep);

/* On the monotonic clock. */
int64_t hf_upkeep_due_ns(const hf_upkeep *upkeep);
void hf_upkeep_hasten(hf_upkeep *upkeep);
/* Call it after each commit. It finds out whether the store is full, or retention has to hurry. */
void hf_upkeep_measure(hf_upkeep *upkeep);
/* Does one slice of retention, if that is due. It removes nothing while `now_ms` is zero. */
void hf_upkeep_run(hf_upkeep *upkeep, int64_t now_ms);
