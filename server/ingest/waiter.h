/* Private to ingest: waiting for an hf_ingest_done. */
#pragma once

#include "ingest/intake.h"

typedef struct {
    GAsyncQueue *done;
    hf_status status;
    hf_ack *ack;
    hf_error *error;
} hf_waiter;

static inline void hf_waiter_wake(void *context, hf_status status, const hf_ack *ack, const hf_error *error) {
    hf_waiter *waiter = context;
    waiter->status = status;
    if (status)
        *waiter->error = *error;
    else
        *waiter->ack = *ack;
    g_autoptr(GAsyncQueue) done = g_async_queue_ref(waiter->done);
    g_async_queue_push(done, waiter);
}
