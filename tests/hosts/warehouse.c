/* Allocates through a wrapper and an inlined function, for the tests that strip it. */
#include <stdlib.h>

void *volatile kept;

__attribute__((noinline)) static void *xmalloc(size_t size) {
    void *block = malloc(size);
    if (!block) abort();
    return block;
}

__attribute__((always_inline)) static inline void fill_shelf(size_t size) { kept = xmalloc(size); /* In fill_shelf. */ }

__attribute__((noinline)) static void restock(size_t size) { fill_shelf(size); /* In restock. */ }

int main(int argc, char **argv) {
    (void)argv;
    restock(100000 * (size_t)argc); /* In main. */
    return !kept;
}
