/* A counting filter over the addresses of live samples, which lets nearly every free pass with one byte's lookup. Any
 * thread may read it; writers are serialised. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "probe/guest.h"

/* With 8 GiB live at the default gap, one free in 16 goes on to the table. Only pages that hold a count take memory. */
enum { HF_FILTER_BITS = 18, HF_FILTER_STUCK = UINT8_MAX };

extern HF_HIDDEN _Atomic uint8_t hf_filter[1 << HF_FILTER_BITS];

/* A multiplier just over 2^10 gives each 16 bytes the next slot, so that neighbours on the heap share cache lines here,
 * while its low bits spread blocks that are aligned to pages. It is one that compilers do not turn into shifts. */
HF_INLINE _Atomic uint8_t *hf_filter_slot(uintptr_t address) {
    return &hf_filter[(uint32_t)address * 1067U >> (32 - HF_FILTER_BITS)];
}

HF_INLINE bool hf_filter_may_hold(const void *block) {
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
    /* Compilers never fold an atomic load into a comparison. */
    bool counted;
    __asm__ volatile("cmpb $0, %1" : "=@ccne"(counted) : "m"(*(const uint8_t *)hf_filter_slot((uintptr_t)block)));
    return counted;
#else
    return atomic_load_explicit(hf_filter_slot((uintptr_t)block), memory_order_relaxed) != 0;
#endif
}

/* A count that reaches the top has lost track, and stays there. */
HF_INLINE void hf_filter_count(uintptr_t address, int change) {
    _Atomic uint8_t *slot = hf_filter_slot(address);
    const uint8_t count = atomic_load_explicit(slot, memory_order_relaxed);
    if (count != HF_FILTER_STUCK) atomic_store_explicit(slot, (uint8_t)(count + change), memory_order_relaxed);
}
