/* A host for the probe's tests: `host NAME [ARGUMENT...]` runs the scenario of that name. A scenario checks for itself
 * what a host can see, and behaves the same with and without the agent. The tests check its ledger. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <sys/types.h>
#include <unistd.h>

/* 64 times the tests' gap between samples, so that such a block is always recorded, with a weight of one. */
enum { BIG = 256 << 10 };

#define SCENARIO(name) __attribute__((visibility("default"))) void scenario_##name(__attribute__((unused)) char **args)

/* Defines a function whose name the tests look for among the ledger's sites. */
#define SITE(name)                                                                                                     \
    static __attribute__((noinline)) void *name(size_t size) { return malloc(size); }

#define CHECK(condition)                                                                                               \
    do {                                                                                                               \
        if (!(condition)) {                                                                                            \
            fprintf(stderr, "%s:%d: failed: %s (%m)\n", __FILE__, __LINE__, #condition);                               \
            _exit(3);                                                                                                  \
        }                                                                                                              \
    } while (0)

/* Keeps a block until the end. */
void keep(void *block);

/* Prints "ready", and waits for a line or the end of stdin. */
void wait_for_test(void);

void expect_success(pid_t child);

/* Runs `body` on `count` threads, at most 16, with its number as the argument, and waits for them. */
void on_threads(int count, void *(*body)(void *));
