/* The lock around recording. It is held for well under a microsecond, and never across a call into the host or its
 * allocator. It cannot hang a host: a thread that already holds it is refused, and so is everyone else once it has been
 * held for two seconds, as by a thread that left a signal handler with longjmp. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/single_threaded.h>

#include "probe/guest.h"

/* All zeros is free. */
typedef _Atomic uint32_t hf_lock;

enum { HF_LOCK_FREE, HF_LOCK_HELD, HF_LOCK_AWAITED, HF_LOCK_GIVEN_UP };

/* Set while the thread holds or awaits a lock. A signal handler may look. */
extern HF_HIDDEN HF_THREAD_LOCAL volatile bool hf_lock_is_mine;

bool hf_lock_wait(hf_lock *lock);
void hf_lock_wake(hf_lock *lock);

/* Both keep errno. */
HF_INLINE bool hf_lock_take(hf_lock *lock) {
    if (HF_UNLIKELY(hf_lock_is_mine)) return false;
    hf_lock_is_mine = true;
    atomic_signal_fence(memory_order_seq_cst);
    if (__libc_single_threaded) return true;
    uint32_t state = HF_LOCK_FREE;
    if (atomic_compare_exchange_strong(lock, &state, HF_LOCK_HELD) || hf_lock_wait(lock)) return true;
    hf_lock_is_mine = false;
    return false;
}

HF_INLINE void hf_lock_release(hf_lock *lock) {
    if (!__libc_single_threaded && atomic_exchange(lock, HF_LOCK_FREE) > HF_LOCK_HELD) hf_lock_wake(lock);
    atomic_signal_fence(memory_order_seq_cst);
    hf_lock_is_mine = false;
}
