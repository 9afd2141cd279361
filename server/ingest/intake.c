#include "ingest/intake.h"

#include "ingest/waiter.h"
#include "wire/codec.h"

hf_status hf_standing_read(hf_standing *out, hf_store *store, const uint8_t id[HF_INSTANCE_ID_BYTES], hf_error *error) {
    hf_view *view;
    hf_status status = hf_view_new(&view, store, error);
    if (status) return status;
    hf_instance instance;
    *out = (hf_standing){0};
    status = hf_view_find_instance(&instance, view, id, error);
    if (!status) {
        *out = (hf_standing){instance.progress.last_sequence, instance.progress.end_age_ns,
                             instance.identity.push_interval_ns, instance.progress.heard_ms,
                             .has_exited = instance.progress.exited};
        status = hf_view_cursor(&out->cursor, view, &instance, error);
    }
    hf_view_free(view);
    return status == HF_ERR_NOT_FOUND ? HF_OK : status;
}

hf_status hf_intake_write(hf_ack *out, const hf_intake *intake, const hf_push *push, hf_error *error) {
    g_autoptr(GByteArray) body = hf_push_encode(push);
    hf_push *copy;
    const hf_status status = hf_push_decode(&copy, body->data, body->len, error);
    if (status) return status;
    g_autoptr(GAsyncQueue) done = g_async_queue_new();
    hf_waiter waiter = {done, .ack = out, .error = error};
    if (intake->submit(intake->self, copy, body->data, body->len, hf_waiter_wake, &waiter, error)) return HF_ERR_FULL;
    g_async_queue_pop(done);
    return waiter.status == HF_ERR_LIMIT ? HF_ERR_QUOTA : waiter.status;
}
