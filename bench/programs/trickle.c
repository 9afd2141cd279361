/* trickle SECONDS: a quiet service. At once, and then every second, it replaces a block at each of 20 stacks. The
 * blocks are nearly sure to be sampled, and are never touched. */
#include <stdlib.h>
#include <unistd.h>

enum { STACKS = 20, BLOCK_BYTES = 4 << 20 };

static void *blocks[STACKS];

static __attribute__((noinline)) void replace_from(size_t index) {
    if (index + 1 < STACKS) replace_from(index + 1);
    free(blocks[index]);
    blocks[index] = malloc(BLOCK_BYTES);
}

int main(int argc, char **argv) {
    for (long left_s = argc == 2 ? strtol(argv[1], NULL, 10) : 0; left_s > 0; left_s--) {
        replace_from(0);
        sleep(1);
    }
}
