/* Queries that never end unless they are stopped, on a pool like the server's. */
#include "unit.h"

#include <sys/socket.h>
#include <unistd.h>

#include "http/pace.h"

enum { LANES = 2, TURNS = 1, HEAVY_CPU_NS = 1000000 };

typedef struct {
    bool is_quick, writes;
    int sockets[2]; /* The server's end, and the client's. */
    atomic_int steps, times_given_way;
    hf_error error;
} query;

static hf_pacer pacer;
static atomic_bool stopping;
static atomic_int running_heavy;
static atomic_bool overlapped;
static GAsyncQueue *ended;

static void work(query *q, hf_pace *pace) {
    while (!q->is_quick && !hf_pace_keep(pace, &q->error)) {
        if (!pace->is_heavy) continue;
        if (++running_heavy > TURNS) overlapped = true;
        q->steps++;
        g_usleep(10);
        running_heavy--;
    }
}

static void run_query(void *job, void *context) {
    query *q = job;
    hf_pace pace = hf_pace_begin(context, q->sockets[0], !q->writes);
    for (work(q, &pace); pace.must_start_over; work(q, &pace)) {
        q->steps = 0;
        q->times_given_way++;
        hf_pace_start_over(&pace);
    }
    hf_pace_end(&pace);
    g_async_queue_push(ended, q);
}

static void open_pool(uint64_t memory_bytes, int64_t time_ns) {
    ended = g_async_queue_new();
    stopping = false;
    pacer = (hf_pacer){g_thread_pool_new(run_query, &pacer, LANES, TRUE, NULL),
                       LANES,
                       TURNS,
                       HEAVY_CPU_NS,
                       memory_bytes,
                       time_ns,
                       .stopping = &stopping};
}

static void stop_pool(size_t running) {
    stopping = true;
    while (running--) assert_contains(((query *)g_async_queue_pop(ended))->error.message, "the server is stopping");
    assert_false(overlapped);
    assert_int_equal(g_thread_pool_get_max_threads(pacer.pool), LANES);
    g_thread_pool_free(pacer.pool, FALSE, TRUE);
    g_async_queue_unref(ended);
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
    open_pool(UINT64_MAX, INT64_MAX);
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
    stop_pool(HF_MAX_HEAVY_QUERIES);
}

static void test_short_of_memory_heavy_queries_start_over_in_order(void **state) {
    (void)state;
    open_pool(1, INT64_MAX);
    static query oldest, waiting[3], quick = {.is_quick = true}, writer = {.writes = true};
    ask(&oldest);
    await_step(&oldest);
    for (size_t i = 0; i < G_N_ELEMENTS(waiting); i++)
        for (ask(&waiting[i]); !waiting[i].times_given_way;) g_usleep(100);
    ask(&quick);
    assert_ends(&quick, "");
    ask(&writer);
    for (int i = 0; i < 100; i++) await_step(&writer);
    close(waiting[0].sockets[1]);
    assert_ends(&waiting[0], "the client has gone");
    assert_int_equal(waiting[1].steps, 0);

    close(oldest.sockets[1]);
    assert_ends(&oldest, "the client has gone");
    for (int i = 0; i < 100; i++) await_step(&waiting[1]);
    assert_int_equal(waiting[1].times_given_way, 1);
    assert_int_equal(waiting[2].steps + oldest.times_given_way + writer.times_given_way, 0);
    stop_pool(3);
}

static void test_a_query_waits_for_memory_only_for_its_time(void **state) {
    (void)state;
    open_pool(1, 50 * HEAVY_CPU_NS);
    static query oldest, late;
    ask(&oldest);
    await_step(&oldest);
    ask(&late);
    assert_ends(&late, "--query-memory");
    stop_pool(1);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_heavy_queries_take_turns_let_others_by_and_stop),
                                       cmocka_unit_test(test_short_of_memory_heavy_queries_start_over_in_order),
                                       cmocka_unit_test(test_a_query_waits_for_memory_only_for_its_time)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
