/* Where a server puts what it is sent: in its own store, or in a cluster's log. Thread safe. */
#pragma once

#include "store/view.h"

/* Called once per push, on another thread, which it must not block. With HF_OK, `ack` is the answer and whatever it
 * acknowledges is durable. Otherwise `error` says why:
 * HF_ERR_MISMATCH: the push contradicts what the store knows of its instance. HF_ERR_MALFORMED: it is `complete` but
 * uses a stack that it does not define. HF_ERR_LIMIT: there is no room for another service, or for more of
 * this one. HF_ERR_FULL, HF_ERR_IO: it cannot be written now; try again later. Only in a cluster may it be applied
 * all the same. */
typedef void (*hf_ingest_done)(void *context, hf_status status, const hf_ack *ack, const hf_error *error);

/* How far an instance has got. All zeros if the store lacks it. */
typedef struct {
    uint64_t last_sequence, end_age_ns, push_interval_ns;
    int64_t heard_ms;
    bool has_exited;
    hf_cursor cursor;
} hf_standing;

hf_status hf_standing_read(hf_standing *out, hf_store *store, const uint8_t id[HF_INSTANCE_ID_BYTES], hf_error *error);

typedef struct {
    void *self;
    /* Takes over `push`, which hf_push_decode made of `body`, whatever it returns. It keeps no pointer into `body`.
     * `done` may run before this returns, and is not called on failure.
     * HF_ERR_FULL: the queue or the store has no room. HF_ERR_LIMIT: the service has its share of the queue. */
    hf_status (*submit)(void *self, hf_push *push, const uint8_t *body, size_t size_bytes, hf_ingest_done done,
                        void *context, hf_error *error);
    /* HF_ERR_FULL: no server answers for the instance. HF_ERR_IO. */
    hf_status (*find)(hf_standing *out, void *self, const char *service, const uint8_t id[HF_INSTANCE_ID_BYTES],
                      hf_error *error);
    /* Waits until it is durable. Fails as hf_writer_delete_service does. */
    hf_status (*delete_service)(uint64_t *out_instances, void *self, const char *name, hf_error *error);
} hf_intake;

/* Checks a push that the server made itself as it would an agent's, submits a copy and waits for the answer. Fails as
 * hf_push_decode and hf_ingest_done do, but with HF_ERR_QUOTA for the latter's HF_ERR_LIMIT, and with HF_ERR_FULL if it
 * cannot be submitted. */
hf_status hf_intake_write(hf_ack *out, const hf_intake *intake, const hf_push *push, hf_error *error);
