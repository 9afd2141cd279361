/* Scenarios with a known heap. */
#include "host.h"

#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/resource.h>

SITE(held)
SITE(passing)
SITE(burst)

/* Ends as its argument says, with three blocks live and a peak that is long over. */
SCENARIO(ending) {
    for (int i = 0; i < 3; i++) keep(held(BIG));
    void *blocks[20];
    for (int i = 0; i < 20; i++) blocks[i] = burst(BIG);
    for (int i = 0; i < 20; i++) free(blocks[i]);
    for (int i = 0; i < 50; i++) free(passing(BIG));
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    if (strcmp(args[0], "_exit") == 0) _exit(0);
    if (strcmp(args[0], "crash") == 0) raise(SIGSEGV);
    if (strcmp(args[0], "kill") == 0) raise(SIGKILL);
    if (strcmp(args[0], "exec") == 0) execve("/bin/cat", (char *[]){"cat", NULL}, (char *[]){NULL});
    if (strcmp(args[0], "wait") == 0) wait_for_test();
}

/* Allocates a block for each line of stdin. */
SCENARIO(on_request) {
    for (char byte; read(STDIN_FILENO, &byte, 1) == 1;) {
        keep(held(BIG));
        CHECK(write(STDOUT_FILENO, "ready\n", 6) == 6);
    }
}

SCENARIO(failures) {
    const volatile size_t too_large = SIZE_MAX / 2;
    errno = EDOM;
    char *block = held(BIG);
    free(passing(BIG));
    free(NULL);
    CHECK(errno == EDOM);
    memset(block, 'x', BIG);

    CHECK(!malloc(too_large) && errno == ENOMEM);
    errno = 0;
    CHECK(!calloc(too_large, 4) && errno == ENOMEM);
    errno = 0;
    void *aligned = NULL;
    CHECK(posix_memalign(&aligned, 3, BIG) == EINVAL && posix_memalign(&aligned, 64, too_large) == ENOMEM && !aligned);
    errno = 0;
    CHECK(!reallocarray(block, too_large, 4) && errno == ENOMEM);
    errno = 0;
    CHECK(!realloc(block, too_large) && errno == ENOMEM && block[BIG - 1] == 'x');

    void *survivor = burst(BIG);
    CHECK(!realloc(survivor, too_large));
    free(survivor);
    CHECK(!realloc(passing(BIG), 0)); /* NOLINT(clang-analyzer-optin.portability.UnixAPI) */
    keep(block);
}

SITE(nothing) /* NOLINT(clang-analyzer-optin.portability.UnixAPI) */
SITE(rounded)

SCENARIO(small) {
    for (int i = 0; i < 10; i++) keep(nothing(0));
    void *block = rounded(BIG + 1);
    printf("%zu\n", malloc_usable_size(block));
    keep(block);
}

/* Frees where the probe cannot see it, and then gets the same address again. */
SCENARIO(unseen_free) {
    void (*libc_free)(void *) = dlsym(RTLD_DEFAULT, "__libc_free");
    mallopt(M_MMAP_THRESHOLD, 4 * BIG);
    void *first = passing(BIG);
    libc_free(first);
    CHECK(held(BIG) == first);
}

static void *work(void *number) {
    void (*add_work)(const char *, uint64_t) = dlsym(RTLD_DEFAULT, "hf_add_work");
    for (int i = 0; add_work && i < 100000; i++) add_work(i % 2 ? "request" : "byte", i % 2 ? 1 : 10);
    return number;
}

SCENARIO(work) {
    on_threads(4, work);
    void (*add_work)(const char *, uint64_t) = dlsym(RTLD_DEFAULT, "hf_add_work");
    if (!add_work) return;
    char name[65] = {0};
    errno = EDOM;
    add_work(NULL, 1);
    add_work("", 1);
    add_work(memset(name, 'n', 64), 1);
    add_work(name + 1, 7);
    for (int i = 0; i < 20; i++) add_work((char[]){(char)('a' + i), 0}, 1);
    CHECK(errno == EDOM);
}

/* Each path is another stack. */
static void branch(unsigned path, int depth);

static __attribute__((noinline)) void left(unsigned path, int depth) { branch(path, depth); }
static __attribute__((noinline)) void right(unsigned path, int depth) { branch(path, depth); }

static size_t leaf_bytes;

static __attribute__((noinline)) void branch(unsigned path, int depth) {
    if (!depth)
        free(passing(leaf_bytes++));
    else if (path % 2)
        left(path / 2, depth - 1);
    else
        right(path / 2, depth - 1);
}

/* 2^N stacks, each with a size of its own, from the second argument up. */
SCENARIO(many_stacks) {
    const int depth = atoi(args[0]);
    leaf_bytes = (size_t)atoi(args[1]);
    for (unsigned path = 0; path < 1U << depth; path++) branch(path, depth);
    wait_for_test();
}
