/* A heap of known shape, for other tools to profile. With -DSHIFTED it is another build, whose code lies elsewhere. */
#include <stdlib.h>

static void *volatile last;

#ifdef SHIFTED
__attribute__((noinline)) void stranger(void) { last = calloc(3, (size_t)last % 7 + 1); }
#endif

__attribute__((noinline)) void keep_large(void) {
    for (int i = 0; i < 3; i++) last = malloc(1 << 20);
}

__attribute__((noinline)) void keep_small(void) {
    for (int i = 0; i < 500; i++) last = malloc(128);
}

__attribute__((noinline)) void churn(void) {
    for (int i = 0; i < 200; i++) free(last = malloc(4096));
}

int main(void) {
    keep_large();
    keep_small();
    churn();
    return 0;
}
