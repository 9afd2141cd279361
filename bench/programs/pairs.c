/* pairs COUNT THREADS LIVE_MIB: each thread frees and allocates COUNT blocks of 16 to 271 bytes over 1,024 slots, while
 * the process holds LIVE_MIB in other blocks. Prints the CPU time of a pair in nanoseconds. */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    SLOTS = 1024,
    MIN_BYTES = 16,
    MAX_THREADS = 64,
    /* Far below the gap between samples, so the heap holds as many samples as one of small blocks would, and large
     * enough that few of its pages are touched. */
    BALLAST_BLOCK_BYTES = 64 << 10,
};

static uint64_t pair_count;
static void *ballast;

static double process_cpu_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static void *churn(void *unused) {
    (void)unused;
    void *slots[SLOTS] = {0};
    uint64_t random = 1;
    for (uint64_t i = 0; i < pair_count; i++) {
        random = random * 6364136223846793005U + 1442695040888963407U;
        free(slots[i % SLOTS]);
        slots[i % SLOTS] = malloc(MIN_BYTES + (random >> 56));
    }
    for (size_t i = 0; i < SLOTS; i++) free(slots[i]);
    return NULL;
}

static void hold(uint64_t size_bytes) {
    for (uint64_t held = 0; held < size_bytes; held += BALLAST_BLOCK_BYTES) {
        void **block = malloc(BALLAST_BLOCK_BYTES);
        if (!block) abort();
        *block = ballast;
        ballast = block;
    }
}

int main(int argc, char **argv) {
    const unsigned long thread_count = argc == 4 ? strtoul(argv[2], NULL, 10) : 0;
    if (thread_count < 1 || thread_count > MAX_THREADS) {
        fputs("usage: pairs COUNT THREADS LIVE_MIB\n", stderr);
        return 2;
    }
    pair_count = strtoull(argv[1], NULL, 10);
    hold(strtoull(argv[3], NULL, 10) << 20);

    /* Even one runs on a thread of its own: glibc takes no locks in a process that has never had a second thread. */
    pthread_t threads[MAX_THREADS];
    const double start_ns = process_cpu_ns();
    for (size_t i = 0; i < thread_count; i++)
        if (pthread_create(&threads[i], NULL, churn, NULL) != 0) abort();
    for (size_t i = 0; i < thread_count; i++) pthread_join(threads[i], NULL);
    printf("%.3f\n", (process_cpu_ns() - start_ns) / (double)(pair_count * thread_count));
}
