/* Preloaded into a real program, walks its stack at every allocation and compares some of the walks with libgcc's. At
 * exit it prints one line of counts on stderr. */
#include "reference.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

/* libgcc takes a hundred times as long, so after start-up it checks one walk in a prime number. */
enum { ALWAYS_COMPARED = 10000, COMPARED_ONE_IN = 127 };

static atomic_ulong walks, compared, frames, whole, wrong;

static void compare(const walk *ours, const hf_unwind_start *start) {
    walk reference;
    reference.result = reference_unwind(reference.pcs, HF_MAX_STACK_DEPTH, start);
    compared++;
    frames += reference.result.depth;
    whole += !reference.result.cut;
    wrong += !same_walks(ours, &reference);
}

static void observe(hf_unwind_start start) {
    walk ours;
    ours.result = hf_unwind(ours.pcs, HF_MAX_STACK_DEPTH, &start);
    const unsigned long number = walks++;
    if (number < ALWAYS_COMPARED || number % COMPARED_ONE_IN == 0) compare(&ours, &start);
}

/* dlsym allocates only when it fails. */
#define HOOK(name, parameters, arguments)                                                                              \
    __attribute__((visibility("default"))) void *name parameters {                                                     \
        static __typeof__(name) *_Atomic next;                                                                         \
        if (!next) next = (__typeof__(name) *)dlsym(RTLD_NEXT, #name);                                                 \
        observe(HF_UNWIND_CALLER());                                                                                   \
        return next arguments;                                                                                         \
    }

HOOK(malloc, (size_t size_bytes), (size_bytes))
HOOK(calloc, (size_t count, size_t size_bytes), (count, size_bytes))
HOOK(realloc, (void *block, size_t size_bytes), (block, size_bytes))

__attribute__((destructor)) static void report(void) {
    dprintf(2, "oracle: compared=%lu frames=%lu whole=%lu wrong=%lu\n", compared, frames, whole, wrong);
}
