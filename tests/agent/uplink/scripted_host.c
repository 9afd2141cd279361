/* Allocates as it is told, by its arguments and then by lines on standard input, and answers each line with "ok".
 *
 *   hold COUNT SIZE    keeps blocks from hold_blocks      release    frees all that it keeps
 *   churn COUNT SIZE   allocates and frees in churn_blocks
 *   tree DEPTH SIZE    the same from 2^DEPTH stacks       work COUNT adds to the unit "request"
 *   exit STATUS */
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SITE __attribute__((noinline)) static void

static void **kept; /* Each block starts with the address of the one before. */
static void *volatile passing;

SITE hold_blocks(size_t count, size_t size_bytes) {
    for (size_t i = 0; i < count; i++) {
        void **block = malloc(size_bytes);
        *block = kept;
        kept = block;
    }
}

__attribute__((always_inline)) static inline void churn_one(size_t size_bytes) {
    passing = malloc(size_bytes); /* The tests look for this line: churn_one. */
    free(passing);
}

SITE churn_blocks(size_t count, size_t size_bytes) {
    for (size_t i = 0; i < count; i++) churn_one(size_bytes); /* And for this one: churn_blocks. */
}

SITE tree(size_t depth, size_t size_bytes) {
    if (!depth) {
        passing = malloc(size_bytes);
        free(passing);
        return;
    }
    tree(depth - 1, size_bytes);
    passing = NULL;
    tree(depth - 1, size_bytes);
}

static void release(void) {
    for (void **block; (block = kept); free(block)) kept = *block;
}

static void add_work(uint64_t count) {
    void (*add)(const char *, uint64_t) = dlsym(RTLD_DEFAULT, "hf_add_work");
    add("request", count);
}

SITE obey(const char *line) {
    char *rest;
    const size_t number = strtoul(line + strcspn(line, " "), &rest, 10), size_bytes = strtoul(rest, NULL, 10);
    if (strstr(line, "hold") == line) hold_blocks(number, size_bytes);
    if (strstr(line, "churn") == line) churn_blocks(number, size_bytes);
    if (strstr(line, "tree") == line) tree(number, size_bytes);
    if (strstr(line, "release") == line) release();
    if (strstr(line, "work") == line) add_work(number);
    if (strstr(line, "exit") == line) exit((int)number);
}

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++) obey(argv[i]);
    for (char line[64]; fgets(line, sizeof line, stdin); fflush(stdout)) {
        obey(line);
        puts("ok");
    }
    return 0;
}
