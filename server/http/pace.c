#include "http/pace.h"

#include <malloc.h>
#include <poll.h>

#include "base/clock.h"

enum { TURNS_UNTIL_HEAVY = 5, WAITING_FACTOR = 5 };

static int64_t turn_ns(const hf_pacer *pacer) { return pacer->heavy_cpu_ns / TURNS_UNTIL_HEAVY; }

hf_pace hf_pace_begin(hf_pacer *pacer, int client_fd) {
    const int64_t now_ns = hf_clock_mono_ns();
    return (hf_pace){pacer, client_fd, now_ns, hf_clock_ns(CLOCK_THREAD_CPUTIME_ID), now_ns + turn_ns(pacer), false};
}

/* These three need the lock. */
static void count_heavy(hf_pacer *pacer, int change) {
    pacer->heavy_count += change;
    g_thread_pool_set_max_threads(pacer->pool, pacer->lanes + pacer->heavy_count, NULL);
}

static void await_turn(hf_pacer *pacer) {
    const uint64_t ticket = pacer->turns_asked++;
    while (ticket >= pacer->turns_ended + (uint64_t)pacer->turns) g_cond_wait(&pacer->turn_ended, &pacer->lock);
}

static void end_turn(hf_pacer *pacer) {
    pacer->turns_ended++;
    g_cond_broadcast(&pacer->turn_ended);
}

/* libmicrohttpd does not watch a connection while it waits for its answer. */
static bool has_gone(int client_fd) { return poll(&(struct pollfd){client_fd, POLLRDHUP, 0}, 1, 0) > 0; }

hf_status hf_pace_keep(void *context, hf_error *error) {
    hf_pace *pace = context;
    hf_pacer *pacer = pace->pacer;
    const int64_t now_ns = hf_clock_mono_ns();
    if (now_ns < pace->next_look_ns) return HF_OK;
    const bool is_costly = hf_clock_ns(CLOCK_THREAD_CPUTIME_ID) - pace->began_cpu_ns >= pacer->heavy_cpu_ns;
    const bool is_slow = is_costly || now_ns - pace->began_ns >= WAITING_FACTOR * pacer->heavy_cpu_ns;
    /* Some clients close their side as soon as they have asked, and still read. A quick answer reaches them. */
    if (is_slow && has_gone(pace->client_fd)) return hf_fail(error, HF_ERR_FULL, "the client has gone");
    if (is_slow && *pacer->stopping) return hf_fail(error, HF_ERR_FULL, "the server is stopping");

    g_mutex_lock(&pacer->lock);
    if (pace->is_heavy) {
        end_turn(pacer);
    } else if (is_slow && pacer->heavy_count < HF_MAX_HEAVY_QUERIES) {
        pace->is_heavy = true;
        count_heavy(pacer, 1);
    }
    if (pace->is_heavy) await_turn(pacer);
    g_mutex_unlock(&pacer->lock);
    if (is_costly && !pace->is_heavy)
        return hf_fail(error, HF_ERR_FULL, "%d heavy queries are already running", HF_MAX_HEAVY_QUERIES);
    pace->next_look_ns = hf_clock_mono_ns() + turn_ns(pacer);
    return HF_OK;
}

void hf_pace_end(hf_pace *pace) {
    if (!pace->is_heavy) return;
    g_mutex_lock(&pace->pacer->lock);
    end_turn(pace->pacer);
    count_heavy(pace->pacer, -1);
    g_mutex_unlock(&pace->pacer->lock);
    malloc_trim(0); /* Or each thread's arena would stay as large as its largest query. */
}
