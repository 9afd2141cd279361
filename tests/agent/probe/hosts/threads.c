/* Scenarios with threads and signals. */
#include "host.h"

#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/time.h>

enum { SLOTS = 64, ROUNDS = 50000 };

SITE(passed_on)
SITE(in_destructor)
SITE(in_thread) /* NOLINT(bugprone-signal-handler): see allocate_in_handler. */

static void *_Atomic slots[SLOTS];

/* A thread frees what others allocated, and its allocator hands out the same addresses again at once. */
static void *exchange(void *number) {
    for (int i = 0; i < ROUNDS; i++) {
        void *block = passed_on(1000);
        if (i % 8 == 0) block = realloc(block, 2000);
        free(atomic_exchange(&slots[(i * 7 + (intptr_t)number) % SLOTS], block));
    }
    return NULL;
}

SCENARIO(exchange) {
    on_threads(4, exchange);
    for (int i = 0; i < SLOTS; i++) free(slots[i]);
}

static pthread_key_t key;

static void destroy(void *block) {
    free(block);
    free(in_destructor(BIG));
}

static void *live_briefly(void *argument) {
    pthread_setspecific(key, in_thread(BIG));
    return argument;
}

/* The threads have the smallest stacks, and one of them makes the ledger if sampling is sparse. */
SCENARIO(thread_exits) {
    pthread_attr_t small;
    CHECK(pthread_key_create(&key, destroy) == 0 && pthread_attr_init(&small) == 0);
    CHECK(pthread_attr_setstacksize(&small, PTHREAD_STACK_MIN) == 0);
    for (int i = 0; i < 50; i++) {
        pthread_t thread;
        CHECK(pthread_create(&thread, &small, live_briefly, NULL) == 0);
        if (i < 49) pthread_join(thread, NULL);
    }
    pthread_exit(NULL);
}

static void *allocate_when_cancelled(void *argument) {
    pthread_cancel(pthread_self());
    keep(in_thread(64 * BIG));
    return argument;
}

/* malloc is no point of cancellation, even when it makes the ledger. */
SCENARIO(cancelled) {
    pthread_t thread;
    void *result;
    CHECK(pthread_create(&thread, NULL, allocate_when_cancelled, NULL) == 0 && pthread_join(thread, &result) == 0);
    CHECK(result != PTHREAD_CANCELED);
}

static volatile sig_atomic_t interruptions;

/* It is not allowed, but hosts do it, and with two sizes that glibc serves from its thread cache it is harmless. */
static void allocate_in_handler(int number) {
    free(in_thread(200)); /* NOLINT(bugprone-signal-handler) */
    interruptions += number != 0;
}

SCENARIO(interrupted) {
    free(in_thread(200));
    free(passed_on(1000));
    signal(SIGALRM, allocate_in_handler);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
    for (long i = 0; interruptions < 1000 && i < 1000000000; i++) free(passed_on(1000));
    signal(SIGALRM, SIG_IGN);
}
