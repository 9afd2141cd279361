/* Allocates blocks with known lifetimes, and times them itself. For each it prints its function, its size, and the
 * monotonic clock before and after its malloc and, unless it is kept, before and after its free. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { ROUNDS = 2000, MAX_BLOCKS = 16 * ROUNDS };

typedef struct {
    void *address;
    const char *site;
    size_t size_bytes;
    long long clock_ns[4];
} block;

static block blocks[MAX_BLOCKS], *next = blocks;

static long long now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

#define SITE(name, size)                                                                                               \
    static __attribute__((noinline)) block *(name)(void) {                                                             \
        *next = (block){.site = #name, .size_bytes = (size), .clock_ns = {now_ns()}};                                  \
        next->address = malloc(size);                                                                                  \
        next->clock_ns[1] = now_ns();                                                                                  \
        return next++;                                                                                                 \
    }

SITE(scratch, 500)
SITE(batch, 2000)
SITE(mixed, 1000)
SITE(cache, 3000)

static void release(block *b) {
    b->clock_ns[2] = now_ns();
    free(b->address);
    b->clock_ns[3] = now_ns();
}

static void pause_ms(long ms) { nanosleep(&(struct timespec){.tv_nsec = ms * 1000000}, NULL); }

int main(void) {
    static block *held[2 * ROUNDS];
    for (int i = 0; i < ROUNDS; i++) cache();
    for (int i = 0; i < ROUNDS; i++) {
        held[i] = batch();
        held[ROUNDS + i] = mixed();
        for (int j = 0; j < 3; j++) release(mixed());
        for (int j = 0; j < 8; j++) release(scratch());
    }
    pause_ms(60);
    for (int i = 0; i < 2 * ROUNDS; i++) release(held[i]);
    pause_ms(500);
    for (int i = 0; i < ROUNDS / 2; i++) cache();
    pause_ms(10);
    for (const block *b = blocks; b < next; b++)
        printf("%s %zu %lld %lld %lld %lld\n", b->site, b->size_bytes, b->clock_ns[0], b->clock_ns[1], b->clock_ns[2],
               b->clock_ns[3]);
    printf("%lld\n", now_ns());
    return 0;
}
