#include "http/pace.h"

#include <malloc.h>
#include <poll.h>

#include "base/clock.h"
#include "base/units.h"
#include "http/footprint.h"

enum { TURNS_UNTIL_HEAVY = 5, WAITING_FACTOR = 5, LOOK_EVERY_US = 100000 };

static int64_t turn_ns(const hf_pacer *pacer) { return pacer->heavy_cpu_ns / TURNS_UNTIL_HEAVY; }

hf_pace hf_pace_begin(hf_pacer *pacer, int client_fd, bool is_repeatable) {
    const int64_t now_ns = hf_clock_mono_ns();
    return (hf_pace){pacer,
                     client_fd,
                     is_repeatable,
                     now_ns,
                     hf_clock_ns(CLOCK_THREAD_CPUTIME_ID),
                     .next_look_ns = now_ns + turn_ns(pacer)};
}

/* These three need the lock. */
static void fit_pool(hf_pacer *pacer) {
    g_thread_pool_set_max_threads(pacer->pool, pacer->lanes + (int)pacer->heavy.length, NULL);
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

static hf_status check_wanted(const hf_pace *pace, hf_error *error) {
    const hf_pacer *pacer = pace->pacer;
    if (has_gone(pace->client_fd)) return hf_fail(error, HF_ERR_FULL, "the client has gone");
    if (*pacer->stopping) return hf_fail(error, HF_ERR_FULL, "the server is stopping");
    if (!pace->has_given_way || hf_clock_mono_ns() - pace->began_ns < pacer->time_ns) return HF_OK;
    return hf_fail(error, HF_ERR_FULL,
                   "the query took over %s, as it had to wait for heavy ones to free the server's --query-memory",
                   hf_format_duration((double)pacer->time_ns / HF_NS_PER_S).text);
}

static hf_status give_way(hf_pace *pace, hf_error *error) {
    pace->must_start_over = pace->has_given_way = true;
    return hf_fail(error, HF_ERR_FULL, "the server is short of memory");
}

hf_status hf_pace_keep(void *context, hf_error *error) {
    hf_pace *pace = context;
    hf_pacer *pacer = pace->pacer;
    const int64_t now_ns = hf_clock_mono_ns();
    if (now_ns < pace->next_look_ns) return HF_OK;
    if (pace->must_start_over) return give_way(pace, error);
    const bool is_costly = hf_clock_ns(CLOCK_THREAD_CPUTIME_ID) - pace->began_cpu_ns >= pacer->heavy_cpu_ns;
    const bool is_slow = is_costly || now_ns - pace->began_ns >= WAITING_FACTOR * pacer->heavy_cpu_ns;
    /* Some clients close their side as soon as they have asked, and still read. A quick answer reaches them. */
    const hf_status status = is_slow ? check_wanted(pace, error) : HF_OK;
    if (status) return status;

    g_mutex_lock(&pacer->lock);
    if (pace->is_heavy) {
        end_turn(pacer);
    } else if (is_slow && pacer->heavy.length < HF_MAX_HEAVY_QUERIES) {
        pace->is_heavy = true;
        g_queue_push_tail(&pacer->heavy, pace);
        fit_pool(pacer);
    }
    if (pace->is_heavy) await_turn(pacer);
    const bool is_oldest = g_queue_peek_head(&pacer->heavy) == pace;
    g_mutex_unlock(&pacer->lock);
    if (is_costly && !pace->is_heavy)
        return hf_fail(error, HF_ERR_FULL, "%d heavy queries are already running", HF_MAX_HEAVY_QUERIES);
    if (is_costly && pace->is_repeatable && !is_oldest && hf_footprint_read().anonymous_bytes > pacer->memory_bytes)
        return give_way(pace, error);
    pace->next_look_ns = hf_clock_mono_ns() + turn_ns(pacer);
    return HF_OK;
}

/* Or each thread's arena would stay as large as its largest query. It comes before the end of a turn, so that the next
 * query sees the memory as free. */
static void return_memory(void) { malloc_trim(0); }

void hf_pace_start_over(hf_pace *pace) {
    hf_pacer *pacer = pace->pacer;
    return_memory();
    g_mutex_lock(&pacer->lock);
    end_turn(pacer);
    while (!check_wanted(pace, NULL) && g_queue_peek_head(&pacer->heavy) != pace)
        g_cond_wait_until(&pacer->turn_ended, &pacer->lock, g_get_monotonic_time() + LOOK_EVERY_US);
    await_turn(pacer);
    g_mutex_unlock(&pacer->lock);
    pace->must_start_over = false;
}

void hf_pace_end(hf_pace *pace) {
    if (!pace->is_heavy) return;
    hf_pacer *pacer = pace->pacer;
    return_memory();
    g_mutex_lock(&pacer->lock);
    g_queue_remove(&pacer->heavy, pace);
    fit_pool(pacer);
    end_turn(pacer);
    g_mutex_unlock(&pacer->lock);
}
