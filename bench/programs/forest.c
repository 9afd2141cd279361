/* forest COUNT: holds blocks on COUNT distinct stacks, 24 calls deep among 1,000 functions, in a tree that forks three
 * ways at every second call. A few of them hold most of the bytes. */
#include <stdint.h>
#include <stdlib.h>

enum { DEPTH = 24, FORKS = 3, FUNCTION_COUNT = 1000 };

typedef struct {
    uint64_t place; /* Stands for the calls so far. */
    unsigned turns, depth;
    size_t size_bytes;
} path;

typedef void *function(path *);
static function *next(path *walked);

// clang-format off
#define TEN(make, n) make(n##0) make(n##1) make(n##2) make(n##3) make(n##4) \
                     make(n##5) make(n##6) make(n##7) make(n##8) make(n##9)
#define HUNDRED(make, n) TEN(make, n##0) TEN(make, n##1) TEN(make, n##2) TEN(make, n##3) TEN(make, n##4) \
                         TEN(make, n##5) TEN(make, n##6) TEN(make, n##7) TEN(make, n##8) TEN(make, n##9)
#define THOUSAND(make) HUNDRED(make, 0) HUNDRED(make, 1) HUNDRED(make, 2) HUNDRED(make, 3) HUNDRED(make, 4) \
                       HUNDRED(make, 5) HUNDRED(make, 6) HUNDRED(make, 7) HUNDRED(make, 8) HUNDRED(make, 9)
// clang-format on
#ifdef __clang_analyzer__ /* The functions are all alike, and it would follow each. */
#undef THOUSAND
#define THOUSAND(make) TEN(make, 0)
#endif
#define DEFINE(n)                                                                                                      \
    static void *branch_##n(path *walked) {                                                                            \
        return walked->depth == DEPTH ? malloc(walked->size_bytes) : next(walked)(walked);                             \
    }
#define LIST(n) branch_##n,

THOUSAND(DEFINE)

static function *next(path *walked) {
    static function *const functions[FUNCTION_COUNT] = {THOUSAND(LIST)};
    unsigned turn = 0;
    if (walked->depth++ % 2) {
        turn = walked->turns % FORKS;
        walked->turns /= FORKS;
    }
    walked->place = (walked->place + turn + 1) * UINT64_C(0x9e3779b97f4a7c15);
    return functions[(walked->place >> 32) % FUNCTION_COUNT];
}

int main(int argc, char **argv) {
    for (unsigned i = 0; argc == 2 && i < strtoul(argv[1], NULL, 10); i++) {
        path walked = {.turns = i, .size_bytes = 16 + 1000000 / (i + 10)};
        if (!next(&walked)(&walked)) return 1;
    }
    return argc != 2;
}
