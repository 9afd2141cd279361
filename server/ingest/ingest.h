/* The writer thread: it applies each push once, commits them in groups, and in between stores roll-ups and removes old
 * data. */
#pragma once

#include <glib.h>

#include "base/latency.h"
#include "ingest/intake.h"
#include "store/writer.h"

typedef struct hf_ingest hf_ingest;

/* With `replays`, it is fed from a cluster's log. What is there has been admitted, so no service or instance is refused
 * for lack of room, and nothing is removed until hf_ingest_set_replayed is called. */
hf_ingest *hf_ingest_start(hf_store *store, const hf_bounds *bounds, bool replays);

hf_intake hf_ingest_intake(hf_ingest *ingest);

/* Runs on the writer's thread, within a transaction that a failure aborts. It appends to `changed` the id of each
 * instance that it changes. */
typedef hf_status (*hf_ingest_work)(void *context, hf_writer *writer, GArray *changed, hf_error *error);

/* Thread safe. Waits until the work is durable. `size_bytes` is that of the pushes in it, and `deletes` whether it
 * leaves retention something to remove. Fails as the work does, and with HF_ERR_FULL and HF_ERR_IO. */
hf_status hf_ingest_run(hf_ingest *ingest, hf_ingest_work work, void *context, size_t size_bytes, bool deletes,
                        hf_error *error);

/* Thread safe. All pushes that arrived before then have been applied. Retention takes it for the present, since it
 * would otherwise close windows that the log has yet to fill. */
void hf_ingest_set_replayed(hf_ingest *ingest, int64_t time_ms);

typedef struct {
    hf_latency commits; /* Of each group of pushes, with applying them. */
    _Atomic uint64_t failed_commits, failed_roll_ups, failed_retentions;
    _Atomic uint64_t squeezes[HF_LEVEL_COUNT]; /* How often each level was cut short to make room. */
    atomic_bool is_full;                       /* Pushes are refused for `disk_bytes`. */
    atomic_size_t queued_bytes;
} hf_ingest_health;

/* Any thread may read it. */
const hf_ingest_health *hf_ingest_peek_health(const hf_ingest *ingest);

/* Thread safe. The instance id of each push that was committed since the last call, to release with g_array_unref. NULL
 * the first time, and when they were too many to keep. */
GArray *hf_ingest_take_changed(hf_ingest *ingest);

/* Finishes every push submitted so far, ends the thread and frees `ingest`. */
void hf_ingest_stop(hf_ingest *ingest);
