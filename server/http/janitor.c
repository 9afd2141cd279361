#include "http/janitor.h"

#include <stdio.h>

#include "base/clock.h"
#include "store/view.h"

enum { ROUNDS_PER_KEEP = 24, SHORTEST_PAUSE_MS = 100, LONGEST_PAUSE_MS = 6 * 3600 * 1000 };
/* So that a server which is restarted often still does it, but not while it is busy starting. */
enum { FIRST_PAUSE_MS = 300 * 1000 };

struct hf_janitor {
    hf_store *store;
    hf_library *library;
    int64_t keep_ms;
    GAsyncQueue *stop;
    GThread *thread;
};

static hf_status spare(void *builds, const hf_location *location) {
    g_hash_table_remove(builds, hf_build_id_format(location->build_id, location->build_id_bytes).text);
    return HF_OK;
}

static hf_status tidy(const hf_janitor *janitor, hf_error *error) {
    const int64_t before_ms = hf_clock_unix_ms() - janitor->keep_ms;
    g_autoptr(GHashTable) builds = hf_library_list_old(janitor->library, before_ms);
    hf_status status = HF_OK;
    if (g_hash_table_size(builds)) {
        hf_view *view;
        if ((status = hf_view_new(&view, janitor->store, error))) return status;
        status = hf_view_each_location(view, spare, builds, error);
        hf_view_free(view);
    }
    if (!status) hf_library_remove_old(janitor->library, builds, before_ms);
    return status;
}

static gpointer run(gpointer context) {
    const hf_janitor *janitor = context;
    const int64_t pause_ms = CLAMP(janitor->keep_ms / ROUNDS_PER_KEEP, SHORTEST_PAUSE_MS, LONGEST_PAUSE_MS);
    for (int64_t wait_ms = MIN(pause_ms, FIRST_PAUSE_MS);
         !g_async_queue_timeout_pop(janitor->stop, (guint64)wait_ms * 1000); wait_ms = pause_ms) {
        hf_error error;
        if (tidy(janitor, &error)) fprintf(stderr, "heapfleet: cannot remove unused symbols: %s\n", error.message);
    }
    return NULL;
}

hf_janitor *hf_janitor_start(hf_store *store, hf_library *library, int64_t keep_ms) {
    if (!keep_ms) return NULL;
    hf_janitor *janitor = g_new(hf_janitor, 1);
    *janitor = (hf_janitor){store, library, keep_ms, .stop = g_async_queue_new()};
    janitor->thread = g_thread_new("janitor", run, janitor);
    return janitor;
}

void hf_janitor_stop(hf_janitor *janitor) {
    if (!janitor) return;
    g_async_queue_push(janitor->stop, janitor);
    g_thread_join(janitor->thread);
    g_async_queue_unref(janitor->stop);
    g_free(janitor);
}
