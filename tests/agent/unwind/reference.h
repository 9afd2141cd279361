/* The portable walk under a second name, so that one program can hold it beside the cached one. */
#pragma once

#include "unwind/unwind.h"

#include <string.h>

hf_unwind_result reference_unwind(uintptr_t *pcs, uint32_t limit, const hf_unwind_start *start);

typedef struct {
    hf_unwind_result result;
    uintptr_t pcs[HF_MAX_STACK_DEPTH];
} walk;

static inline bool same_walks(const walk *a, const walk *b) {
    return a->result.depth == b->result.depth && a->result.cut == b->result.cut && a->result.hash == b->result.hash &&
           memcmp(a->pcs, b->pcs, a->result.depth * sizeof a->pcs[0]) == 0;
}
