/* Pushes go in a minute of the fleet's clock at a time, and roll-ups are built as they come due on that clock. */
#include "fleet.h"

#include "ingest/apply.h"

enum { STEP_MS = 60000, GROUP_PUSHES = 4096 };

static hf_status apply_next(hf_writer *writer, fleet_process *process, hf_error *error) {
    const int64_t now_ms = fleet_process_due_ms(process);
    hf_push *push = fleet_process_advance(process);
    hf_ack ack;
    hf_status status = hf_ingest_apply(&ack, writer, push, now_ms, error);
    if (!status && ack.result != HF_ACK_APPLIED)
        status = hf_fail(error, HF_ERR_MISMATCH, "the store has these instances already; give another --seed");
    fleet_process_acknowledge(process, push);
    return status;
}

static hf_status run_until(fleet *f, hf_writer *writer, int64_t now_ms, hf_error *error) {
    hf_status status = hf_writer_begin(writer, error);
    for (bool any = true; !status && any;) {
        any = false;
        for (int i = 0; !status && i < f->options.instances; i++) {
            if (fleet_process_due_ms(f->processes[i]) > now_ms) continue;
            any = true;
            status = apply_next(writer, f->processes[i], error);
            if (status || f->pushes % GROUP_PUSHES) continue;
            status = hf_writer_commit(writer, error);
            if (!status) status = hf_writer_begin(writer, error);
        }
    }
    if (status)
        hf_writer_abort(writer);
    else
        status = hf_writer_commit(writer, error);
    for (bool more = true; !status && more;) status = hf_writer_roll_up(&more, writer, now_ms, error);
    return status;
}

hf_status fleet_fill(fleet *f, const char *directory, hf_error *error) {
    hf_store *store;
    hf_status status = hf_store_open(&store, directory, error);
    if (status) return status;
    hf_writer *writer = hf_writer_new(store);
    while (!status) {
        int64_t next_ms = INT64_MAX;
        for (int i = 0; i < f->options.instances; i++) next_ms = MIN(next_ms, fleet_process_due_ms(f->processes[i]));
        if (next_ms == INT64_MAX) break;
        status = run_until(f, writer, next_ms + STEP_MS, error);
    }
    hf_writer_free(writer);
    hf_store_close(store);
    return status;
}
