/* The hash of a stack. It runs from the outermost frame inwards, so stacks that share their outer frames share a prefix
 * of the work. */
#pragma once

#include "unwind/unwind.h"

/* The 64 bits of the golden ratio's fraction: odd, with no pattern. */
#define HF_HASH_MULTIPLIER UINT64_C(0x9e3779b97f4a7c15)

static inline uint64_t hf_stack_hash_seed(bool cut) { return cut ? ~HF_HASH_MULTIPLIER : HF_HASH_MULTIPLIER; }

static inline uint64_t hf_stack_hash_add(uint64_t outer_hash, uintptr_t pc) {
    const uint64_t product = (outer_hash ^ pc) * HF_HASH_MULTIPLIER;
    return product << 32 | product >> 32; /* The high half is the better mixed, and the next product spreads it. */
}

static inline hf_unwind_result hf_stack_result(const uintptr_t *pcs, uint32_t depth, bool cut) {
    uint64_t hash = hf_stack_hash_seed(cut);
    for (uint32_t i = depth; i-- > 0;) hash = hf_stack_hash_add(hash, pcs[i]);
    return (hf_unwind_result){.hash = hash, .depth = depth, .cut = cut};
}
