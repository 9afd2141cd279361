/* The writer thread: it applies each push once, commits them in groups, and in between builds roll-ups and removes old
 * data. */
#pragma once

#include <glib.h>

#include "base/latency.h"
#include "store/bounds.h"
#include "store/store.h"
#include "wire/push.h"

typedef struct hf_ingest hf_ingest;

/* Called once per push, on the writer thread, so it must not block. With HF_OK, `ack` is the answer and whatever it
 * acknowledges is durable. Otherwise nothing changed, and `error` says why:
 * HF_ERR_MISMATCH: the push contradicts what the store knows of its instance. HF_ERR_MALFORMED: it is `complete` but
 * uses a stack that it does not define. HF_ERR_FULL, HF_ERR_IO: the store cannot be written now; try again later.
 * HF_ERR_LIMIT: there is no room for another service, or for more of this one. */
typedef void (*hf_ingest_done)(void *context, hf_status status, const hf_ack *ack, const hf_error *error);

hf_ingest *hf_ingest_start(hf_store *store, const hf_bounds *bounds);

/* Thread safe. Takes over `push`, which came from hf_push_decode, whatever it returns. `size_bytes` is its encoded
 * size. `done` may run before this returns. It is not called on failure.
 * HF_ERR_FULL: the queue or the store has no room. HF_ERR_LIMIT: the service has its share of the queue. */
hf_status hf_ingest_submit(hf_ingest *ingest, hf_push *push, size_t size_bytes, hf_ingest_done done, void *context,
                           hf_error *error);

/* Thread safe. Checks a push that the server made itself as it would an agent's, submits a copy and waits for the
 * answer. Fails as hf_push_decode and hf_ingest_done do, and with HF_ERR_FULL if it cannot be submitted. */
hf_status hf_ingest_write(hf_ack *out, hf_ingest *ingest, const hf_push *push, hf_error *error);

/* Thread safe. Waits until hf_writer_delete_service is durable, and fails as that does. */
hf_status hf_ingest_delete_service(uint64_t *out_instances, hf_ingest *ingest, const char *name, hf_error *error);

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
