/* The monotonic clock, for a thread that reads it millions of times a second. For up to 100 µs after a true reading it
 * goes by the processor's counter, as the kernel's own code does, but without waiting for the loads before it.
 *
 * The counter is used only while its last two rates agree, and one that jumps, as between cores that are out of step,
 * brings on a true reading. One that stops while the thread sleeps hides that sleep until the next true reading.
 * Readings may fall back by some tens of nanoseconds. */
#pragma once

#include <stdint.h>

#include "base/clock.h"
#include "probe/guest.h"

enum { HF_TICKER_SPAN_NS = 100000, HF_TICKER_RATE_SHIFT = 32 };

typedef struct {
    uint64_t ticks;
    int64_t ns;
} hf_ticker_mark;

/* One for each thread. All zeros has learnt nothing yet. */
typedef struct {
    hf_ticker_mark latest, rate_start;
    uint64_t span_ticks; /* How far past `latest` the counter is trusted. */
    uint64_t rate;       /* Nanoseconds a tick, shifted. */
} hf_ticker;

/* Takes a true reading, and the counter just before and after it. */
void hf_ticker_learn(hf_ticker *ticker, uint64_t ticks_before, int64_t now_ns, uint64_t ticks_after);

/* Negative if a true reading is due. */
HF_INLINE int64_t hf_ticker_convert_ns(const hf_ticker *ticker, uint64_t ticks) {
    const uint64_t elapsed = ticks - ticker->latest.ticks;
    if (HF_UNLIKELY(elapsed >= ticker->span_ticks)) return -1;
    return ticker->latest.ns + (int64_t)(elapsed * ticker->rate >> HF_TICKER_RATE_SHIFT);
}

HF_INLINE int64_t hf_ticker_now_ns(hf_ticker *ticker) {
#if defined(__x86_64__)
    const uint64_t ticks = __builtin_ia32_rdtsc();
    int64_t now_ns = hf_ticker_convert_ns(ticker, ticks);
    if (HF_UNLIKELY(now_ns < 0)) {
        now_ns = hf_clock_mono_ns();
        hf_ticker_learn(ticker, ticks, now_ns, __builtin_ia32_rdtsc());
    }
    return now_ns;
#else
    (void)ticker;
    return hf_clock_mono_ns();
#endif
}
