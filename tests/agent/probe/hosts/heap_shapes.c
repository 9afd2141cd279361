/* Heaps of a known shape, for the tests of resident memory and fragmentation. */
#include <errno.h>
#include <malloc.h>
#include <math.h>
#include <poll.h>
#include <stdbool.h>
#include <string.h>

#include "heapfleet.h"
#include "host.h"

enum { TICK_MS = 10, MAX_TICKS = 12000 };

/* Prints "ready", and calls `tick` until there is a line or the end of stdin, so that sampled calls keep coming. */
static void tick_for_test(void (*tick)(void)) {
    CHECK(write(STDOUT_FILENO, "ready\n", 6) == 6);
    for (int i = 0; i < MAX_TICKS && !poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, TICK_MS); i++) tick();
}

static void *touched(size_t size) {
    void *block = malloc(size);
    CHECK(block);
    return memset(block, 1, size);
}

static void churn(void) {
    for (int i = 0; i < 1000; i++) free(malloc(100));
}

/* Fills 64 MB with blocks of 3,050 bytes, and frees "alternate" ones or the first "half". */
SCENARIO(sieve) {
    enum { COUNT = 21000, SIZE = 3050 };
    void **blocks = touched(COUNT * sizeof *blocks);
    for (int i = 0; i < COUNT; i++) blocks[i] = touched(SIZE);
    for (int i = 0; i < COUNT / 2; i++) free(blocks[strcmp(args[0], "half") == 0 ? i : 2 * i]);
    tick_for_test(churn);
}

static struct {
    size_t size;
    double share, owed_bytes;
} mix[8];

/* Asks for about `bytes` in the mix's proportions, until `take` is false. */
static bool ask_for_mix(double bytes, bool (*take)(void *)) {
    for (int i = 0; mix[i].size; i++)
        for (mix[i].owed_bytes += bytes * mix[i].share; mix[i].owed_bytes >= (double)mix[i].size;) {
            mix[i].owed_bytes -= (double)mix[i].size;
            if (!take(malloc(mix[i].size))) return false;
        }
    return true;
}

static bool give_back(void *block) {
    free(block);
    return true;
}

static void churn_mix(void) { ask_for_mix(30e6, give_back); }

static void *heap_end;

static bool keep_unless_grown(void *block) {
    keep(block);
    return sbrk(0) == heap_end;
}

/* `fragment SMALLEST LARGEST [SIZE SHARE]...` leaves 40 MB of holes in glibc's heap, with sizes spread evenly on a log
 * scale, or none if SMALLEST is 0. It churns the mix until told. Then it allocates the mix until the heap has to grow,
 * and prints the free bytes before and after. */
SCENARIO(fragment) {
    static void *holes[100000];
    const double smallest = strtod(args[0], NULL), largest = strtod(args[1], NULL);
    for (int i = 0; args[2 + 2 * i]; i++) {
        mix[i].size = strtoul(args[2 + 2 * i], NULL, 10);
        mix[i].share = strtod(args[3 + 2 * i], NULL);
    }
    CHECK(mallopt(M_MMAP_MAX, 0));
    size_t count = 0;
    for (double bytes = 0; bytes < 40e6; count++) {
        const double size = smallest ? smallest * pow(largest / smallest, drand48()) : largest;
        holes[count] = touched((size_t)size);
        keep(touched(24));
        bytes += size;
    }
    while (smallest && count) free(holes[--count]);
    tick_for_test(churn_mix);

    const size_t free_bytes = mallinfo2().fordblks;
    heap_end = sbrk(0);
    for (int i = 0; i < 100000 && ask_for_mix(10000, keep_unless_grown); i++) continue;
    const struct mallinfo2 after = mallinfo2();
    printf("%zu %zu\n", free_bytes, after.fordblks - after.keepcost);
}

/* A runtime that takes blocks of 10,000 bytes, and has 1,000 free ones each of 9,000 and 25,000 bytes. */
static void churn_buffers(void) {
    for (int i = 0; i < 100; i++) free(malloc(10000));
}

SCENARIO(report) {
    const hf_free_range ranges[] = {{9000, 9000, 1000, 9000000}, {25000, 25000, 1000, 25000000}, {1, 8, 0, 0}};
    hf_report_free_blocks("malloc", ranges, 3);
    tick_for_test(churn_buffers);
}

/* One free block of every size from 1 to 65,536 bytes. */
SCENARIO(report_many) {
    static hf_free_range ranges[1 << 16];
    for (uint64_t size = 1; size <= 1 << 16; size++) ranges[size - 1] = (hf_free_range){size, size, 1, size};
    hf_report_free_blocks("old", ranges, 1 << 16);
}

SCENARIO(report_badly) {
    static const hf_free_range GOOD = {100, UINT64_MAX, 2, 300};
    static const hf_free_range BAD[][2] = {
        {{200, 100, 1, 150}},
        {{100, 200, 2, 199}},
        {{100, 200, 2, 401}},
        {{100, 200, 0, 100}},
        {{0, 0, 5, 0}},
        {{1, UINT64_MAX, 1, UINT64_MAX}},
        {{1, UINT64_MAX, 1, UINT64_C(1) << 50}, {1, 1, 1, 1}},
    };
    char long_name[258] = {0};
    errno = EDOM;
    hf_report_free_blocks(memset(long_name, 'x', 257), &GOOD, 1);
    hf_report_free_blocks("old", NULL, 0);
    hf_report_free_blocks("old", &GOOD, 1);
    for (size_t i = 0; i < sizeof BAD / sizeof *BAD; i++) hf_report_free_blocks("old", BAD[i], 2);
    hf_report_free_blocks(NULL, &GOOD, 1);
    hf_report_free_blocks("", &GOOD, 1);
    hf_report_free_blocks("old", NULL, 1);
    hf_report_free_blocks("old", &GOOD, SIZE_MAX);
    hf_report_free_blocks("another", &GOOD, 1);
    CHECK(errno == EDOM);
}
