/* The choice of which allocations to record. Samples fall on the stream of allocated bytes as a Poisson process, so a
 * block of s bytes is picked with chance 1 - exp(-s / mean), whatever came before it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "probe/guest.h"

/* One for each thread. All zeros is a sampler with no gap drawn, whose countdown ends at every allocation. */
typedef struct {
    uint64_t left_bytes;
    uint64_t random;
    bool has_gap;
} hf_sampler;

/* After a true answer, `left_bytes` is meaningless until hf_sampler_decide. */
HF_INLINE bool hf_sampler_count_down(hf_sampler *sampler, size_t size_bytes) {
#if defined(__x86_64__) && defined(__OPTIMIZE__)
    /* Compilers make a load, a comparison, a subtraction and a store of this. */
    bool ended;
    __asm__("subq %2, %0" : "+m"(sampler->left_bytes), "=@ccbe"(ended) : "r"(size_bytes));
    return ended;
#else
    const bool ended = size_bytes >= sampler->left_bytes;
    sampler->left_bytes -= size_bytes;
    return ended;
#endif
}

/* Whether the block at which the countdown ended is a sample; only one that came before the first gap may not be.
 * Starts the next countdown. `mean_bytes` is above 1. */
bool hf_sampler_decide(hf_sampler *sampler, size_t size_bytes, uint64_t mean_bytes);

/* Scatters the bits of a number, one to one. It is the output function of SplitMix64. */
static inline uint64_t hf_scramble(uint64_t bits) {
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}
