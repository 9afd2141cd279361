#include "probe/lock.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"

/* Patience is many short waits, so that a process which was stopped for long does not run out of it. */
enum { SPINS = 100, WAIT_MS = 50, PATIENCE_WAITS = 40 };

HF_THREAD_LOCAL volatile bool hf_lock_is_mine;

static bool wait_times_out(hf_lock *lock) {
    const int host_errno = errno;
    const int64_t end_ns = hf_clock_mono_ns() + WAIT_MS * HF_NS_PER_MS;
    const struct timespec end = {.tv_sec = end_ns / HF_NS_PER_S, .tv_nsec = end_ns % HF_NS_PER_S};
    long result;
    do
        result =
            syscall(SYS_futex, lock, FUTEX_WAIT_BITSET_PRIVATE, HF_LOCK_AWAITED, &end, NULL, FUTEX_BITSET_MATCH_ANY);
    while (result != 0 && errno == EINTR);
    const bool timed_out = result != 0 && errno == ETIMEDOUT;
    errno = host_errno;
    return timed_out;
}

static bool change(hf_lock *lock, uint32_t from, uint32_t to) {
    return atomic_compare_exchange_strong(lock, &from, to);
}

bool hf_lock_wait(hf_lock *lock) {
    for (int i = 0; i < SPINS; i++) {
        if (atomic_load_explicit(lock, memory_order_relaxed) == HF_LOCK_FREE &&
            change(lock, HF_LOCK_FREE, HF_LOCK_HELD))
            return true;
#if defined(__x86_64__)
        __builtin_ia32_pause();
#endif
    }
    for (int idle_waits = 0;;) {
        const uint32_t state = *lock;
        if (state == HF_LOCK_GIVEN_UP) return false;
        if (state != HF_LOCK_AWAITED) {
            /* Whoever gets it this way cannot know that nobody else waits. */
            if (change(lock, state, HF_LOCK_AWAITED) && state == HF_LOCK_FREE) return true;
            idle_waits = 0;
        } else if (idle_waits < PATIENCE_WAITS) {
            idle_waits = wait_times_out(lock) ? idle_waits + 1 : 0;
        } else {
            change(lock, HF_LOCK_AWAITED, HF_LOCK_GIVEN_UP);
        }
    }
}

void hf_lock_wake(hf_lock *lock) {
    const int host_errno = errno;
    syscall(SYS_futex, lock, FUTEX_WAKE_PRIVATE, 1);
    errno = host_errno;
}
