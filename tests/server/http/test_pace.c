/* Queries that never end unless they are stopped, on a pool like the server's. */
#include "unit.h"

#include <sys/socket.h>
#include <unistd.h>

#include "http/pace.h"

enum { LANES = 2, TURNS = 1, HEAVY_CPU_NS = 1000000 };

typedef struct {
    bool is_quick;
    int sockets[2]; /* The server's end, and the client's. */
    atomic_int steps;
    hf_error error;
} query;

static hf_pacer pacer;
static atomic_bool stopping;
static atomic_int running_heavy;
static atomic_bool overlapped;
static GAsyncQueue *ended;

static void run_query(void *job, void *context) {
    query *q = job;
    hf_pace pace = hf_pace_begin(context, q->sockets[0]);
    while (!q->is_quick && !hf_pace_keep(&pace, &q->error)) {
        if (!pace.is_heavy) continue;
        if (++running_heavy > TURNS) overlapped = true;
        q->steps++;
        g_usleep(10);
        running_heavy--;
    }
    hf_pace_end(&pace);
    g_async_queue_push(ended, q);
}

static void ask(query *q) {
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, q->sockets), 0);
    g_thread_pool_push(pacer.pool, q, NULL);
}

static void await_step(const query *q) {
    for (const int before = q->steps; q->steps == before;) g_usleep(100);
}

static void assert_ends(query *q, const char *why) {
    assert_ptr_equal(g_async_queue_pop(ended), q);
    assert_contains(q->error.message, why);
}

static void test_heavy_queries_take_turns_let_others_by_and_stop(void **state) {
    (void)state;
    ended = g_async_queue_new();
    pacer = (hf_pacer){g_thread_pool_new(run_query, &pacer, LANES, TRUE, NULL), LANES, TURNS, HEAVY_CPU_NS,
                       .stopping = &stopping};
    static query heavy[HF_MAX_HEAVY_QUERIES + 1], quick = {.is_quick = true}, refused;
    for (size_t i = 0; i < HF_MAX_HEAVY_QUERIES; i++) ask(&heavy[i]);
    for (size_t i = 0; i < HF_MAX_HEAVY_QUERIES; i++) await_step(&heavy[i]);
    ask(&refused);
    assert_ends(&refused, "32 heavy queries are already running");
    ask(&quick);
    assert_ends(&quick, "");

    close(heavy[0].sockets[1]);
    assert_ends(&heavy[0], "the client has gone");
    ask(&heavy[HF_MAX_HEAVY_QUERIES]);
    await_step(&heavy[HF_MAX_HEAVY_QUERIES]);

    stopping = true;
    for (size_t i = 0; i < HF_MAX_HEAVY_QUERIES; i++)
        assert_contains(((query *)g_async_queue_pop(ended))->error.message, "the server is stopping");
    assert_false(overlapped);
    assert_int_equal(g_thread_pool_get_max_threads(pacer.pool), LANES);
    g_thread_pool_free(pacer.pool, FALSE, TRUE);
    g_async_queue_unref(ended);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_heavy_queries_take_turns_let_others_by_and_stop)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
