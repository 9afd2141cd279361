/* Preloaded into a real program, walks its stack at every malloc and compares some of the walks with libgcc's. At exit
 * it prints one line of counts on stderr. */
#include "reference.h"

#include <stdatomic.h>
#include <stdio.h>

/* libgcc takes a hundred times as long, so after start-up it checks one walk in a prime number. */
enum { ALWAYS_COMPARED = 20000, COMPARED_ONE_IN = 61 };

void *__libc_malloc(size_t size_bytes);

static atomic_ulong walks, compared, frames, whole, wrong;

static void compare(const walk *ours, const hf_unwind_start *start) {
    walk reference;
    reference.result = reference_unwind(reference.pcs, HF_MAX_STACK_DEPTH, start);
    compared++;
    frames += reference.result.depth;
    whole += !reference.result.cut;
    wrong += !same_walks(ours, &reference);
}

__attribute__((visibility("default"))) void *malloc(size_t size_bytes) {
    const hf_unwind_start start = HF_UNWIND_CALLER();
    walk ours;
    ours.result = hf_unwind(ours.pcs, HF_MAX_STACK_DEPTH, &start);
    const unsigned long number = walks++;
    if (number < ALWAYS_COMPARED || number % COMPARED_ONE_IN == 0) compare(&ours, &start);
    return __libc_malloc(size_bytes);
}

__attribute__((destructor)) static void report(void) {
    dprintf(2, "oracle: compared=%lu frames=%lu whole=%lu wrong=%lu\n", compared, frames, whole, wrong);
}
