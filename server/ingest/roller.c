#include "ingest/roller.h"

#include <stdio.h>

#include "base/clock.h"

static const int64_t PAUSE_NS = HF_NS_PER_S, RETRY_NS = 30 * HF_NS_PER_S;

struct hf_roller {
    hf_store *store;
    hf_ingest_health *health;
    GThread *thread;
    GAsyncQueue *orders, *built, *wakes; /* An order is the roller, or the queue itself for "stop". */
    bool is_busy;
    int64_t due_ns;

    /* The thread's, from an order until it is on `built`. */
    hf_rollups *rollups;
    hf_status status;
    hf_error error;
};

static void *run(void *context) {
    hf_roller *roller = context;
    while (g_async_queue_pop(roller->orders) == roller) {
        roller->status = hf_rollups_build(&roller->rollups, roller->store, hf_clock_unix_ms(), &roller->error);
        g_async_queue_push(roller->built, roller);
        g_async_queue_push(roller->wakes, roller);
    }
    return NULL;
}

hf_roller *hf_roller_new(hf_store *store, GAsyncQueue *wakes, hf_ingest_health *health) {
    hf_roller *roller = g_new(hf_roller, 1);
    /* It is due at once, or a server that keeps dying would never get to it. */
    *roller = (hf_roller){store, health, NULL, g_async_queue_new(), g_async_queue_new(), wakes, .due_ns = 0};
    roller->thread = g_thread_new("roller", run, roller);
    return roller;
}

void hf_roller_free(hf_roller *roller, hf_writer *writer) {
    g_async_queue_push(roller->orders, roller->orders);
    g_thread_join(roller->thread);
    hf_roller_collect(roller, writer);
    g_async_queue_unref(roller->orders);
    g_async_queue_unref(roller->built);
    g_free(roller);
}

bool hf_roller_is_busy(const hf_roller *roller) { return roller->is_busy; }

int64_t hf_roller_due_ns(const hf_roller *roller) { return roller->due_ns; }

void hf_roller_start_if_due(hf_roller *roller) {
    if (roller->is_busy || hf_clock_mono_ns() < roller->due_ns) return;
    roller->is_busy = true;
    g_async_queue_push(roller->orders, roller);
}

void hf_roller_collect(hf_roller *roller, hf_writer *writer) {
    if (!g_async_queue_try_pop(roller->built)) return;
    bool more = false;
    const hf_status status =
        roller->status ? roller->status : hf_writer_commit_rollups(&more, writer, roller->rollups, &roller->error);
    roller->is_busy = false;
    roller->due_ns = hf_clock_mono_ns() + (status ? RETRY_NS : more ? 0 : PAUSE_NS);
    if (!status) return;
    roller->health->failed_roll_ups++;
    fprintf(stderr, "heapfleet: cannot build roll-ups, so queries will be slower: %s\n", roller->error.message);
}
