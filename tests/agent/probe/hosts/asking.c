/* Places from which the probe must, or must not, ask the allocator for its statistics. A scenario first waits until a
 * reading is due, so in exact mode its next call would take it. */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <time.h>

#include "host.h"

/* Prints the time first, without allocating. */
static void wait_until_due(void) {
    struct timespec now;
    char line[32];
    CHECK(clock_gettime(CLOCK_REALTIME, &now) == 0);
    const int length = snprintf(line, sizeof line, "%lld%09ld\n", (long long)now.tv_sec, now.tv_nsec);
    CHECK(write(STDOUT_FILENO, line, (size_t)length) == length);
    for (struct timespec left = {1, 50000000}; nanosleep(&left, &left) != 0;) continue;
}

static void allocate(void) { free(malloc(32)); }

static void end_unseen(void) { _exit(0); }

SCENARIO(in_main) {
    sigset_t before, after;
    CHECK(sigemptyset(&before) == 0 && sigaddset(&before, SIGUSR2) == 0 && !sigprocmask(SIG_SETMASK, &before, NULL));
    wait_until_due();
    errno = EDOM;
    allocate();
    CHECK(errno == EDOM && !sigprocmask(SIG_SETMASK, NULL, &after));
    CHECK(sigismember(&after, SIGUSR2) && !sigismember(&after, SIGUSR1));
}

SCENARIO(in_large_heap) {
    for (int i = 0; i < 1000000; i++) keep(malloc(16));
    wait_until_due();
    keep(malloc(BIG));
}

SCENARIO(in_free) {
    void *block = malloc(64 * BIG);
    wait_until_due();
    free(block);
    end_unseen();
}

static void on_signal(int number) {
    (void)number;
    allocate();
}

SCENARIO(in_handler) {
    CHECK(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_NODEFER}, NULL) == 0);
    allocate();
    wait_until_due();
    CHECK(raise(SIGUSR1) == 0);
    end_unseen();
}

/* Registered before the allocator's handlers, these run while it holds all its locks. The thread's cache serves them.
 */
static bool allocates_in_fork;

static void in_fork(void) {
    if (allocates_in_fork) allocate();
}

static void register_first(void) { CHECK(pthread_atfork(in_fork, in_fork, NULL) == 0); }
__attribute__((used, section(".preinit_array"))) static void (*const preinit)(void) = register_first;

SCENARIO(in_fork_handler) {
    allocate();
    allocates_in_fork = true;
    wait_until_due();
    const pid_t child = fork();
    if (child) expect_success(child);
    end_unseen();
}

/* jemalloc starts the thread, and so calls calloc, with the lock of its statistics held. */
SCENARIO(in_jemalloc) {
    int (*control)(const char *, void *, size_t *, void *, size_t) = dlsym(RTLD_DEFAULT, "mallctl");
    allocate();
    wait_until_due();
    CHECK(control("background_thread", NULL, NULL, &(bool){true}, sizeof(bool)) == 0);
    end_unseen();
}

static void allocate_in_child(pid_t child) {
    if (child) {
        expect_success(child);
    } else {
        allocate();
        wait_until_due();
        allocate();
    }
    end_unseen();
}

SCENARIO(in_child) { allocate_in_child(fork()); }
SCENARIO(in_raw_child) { allocate_in_child(_Fork()); }

static void *on_small_stack(void *unused) {
    volatile char used[3000];
    used[0] = 0;
    allocate();
    wait_until_due();
    allocate();
    return used[0] ? NULL : unused;
}

SCENARIO(in_small_stack) {
    pthread_attr_t attributes;
    pthread_t thread;
    CHECK(!pthread_attr_init(&attributes) && !pthread_attr_setstacksize(&attributes, (size_t)PTHREAD_STACK_MIN));
    CHECK(!pthread_create(&thread, &attributes, on_small_stack, NULL) && !pthread_join(thread, NULL));
    end_unseen();
}

/* Threads allocate, flush every stream and fork, for two seconds or so. */
static void *bustle(void *number) {
    void *blocks[512] = {0};
    for (unsigned round = 0; round < 200; round++) {
        for (unsigned i = 0; i < 512; i++) {
            free(blocks[i]);
            blocks[i] = (i + round) % 3 ? malloc(16 + (i * 7919 + round) % 5000) : NULL;
        }
        CHECK(fflush(NULL) == 0);
        const pid_t child = !number && round % 10 == 0 ? fork() : -1;
        if (!child) end_unseen();
        if (child > 0) expect_success(child);
        usleep(10000);
    }
    return NULL;
}

SCENARIO(bustle) { on_threads(4, bustle); }
