/* walks cached|libgcc shared|distinct COUNT: makes COUNT walks of stacks about 24 frames deep, and prints how many
 * frames they had. Successive stacks share all but their 4 inner frames, as in real programs, or only main's. */
#include "reference.h"

#include <stdio.h>
#include <stdlib.h>

enum { DEPTH = 20, INNER_DEPTH = 4 };

static __typeof__(hf_unwind) *unwind;
static unsigned long walk_count, frame_count;

typedef void action(void);

static void walk_here(void) {
    const hf_unwind_start start = HF_UNWIND_CALLER();
    uintptr_t pcs[HF_MAX_STACK_DEPTH];
    frame_count += unwind(pcs, HF_MAX_STACK_DEPTH, &start).depth;
}

/* The barrier keeps the buffer in the frame, and the calls from becoming jumps. */
#define DESCENT(name, frame_bytes)                                                                                     \
    static __attribute__((noinline)) void name(unsigned depth, action *then) {                                         \
        char buffer[frame_bytes];                                                                                      \
        depth > 1 ? name(depth - 1, then) : then();                                                                    \
        __asm__ volatile("" : : "r"(buffer) : "memory");                                                               \
    }

DESCENT(descend_left, 64)
DESCENT(descend_right, 96)

static void alternate(unsigned depth) {
    for (unsigned long i = 0; i < walk_count; i++) (i % 2 ? descend_left : descend_right)(depth, walk_here);
}

static void alternate_inner_frames(void) { alternate(INNER_DEPTH); }

int main(int argc, char **argv) {
    if (argc != 4) {
        fputs("usage: walks cached|libgcc shared|distinct COUNT\n", stderr);
        return 2;
    }
    unwind = strcmp(argv[1], "libgcc") == 0 ? reference_unwind : hf_unwind;
    walk_count = strtoul(argv[3], NULL, 10);
    if (strcmp(argv[2], "shared") == 0)
        descend_left(DEPTH - INNER_DEPTH, alternate_inner_frames);
    else
        alternate(DEPTH);
    printf("%lu\n", frame_count);
}
