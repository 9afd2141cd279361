#include "probe/ticker.h"

#include <stdbool.h>

/* A rate is measured over ten spans or more, so the error of its two ends shrinks as much within one. */
enum { RATE_NS = 10 * HF_TICKER_SPAN_NS, AGREEING_PARTS = 1024, LONGEST_READING_TICKS = 1024 };

/* False until there is a new one. It is 0 if the counter makes no sense. */
static bool measure_rate(uint64_t *out, hf_ticker_mark from, hf_ticker_mark to) {
    const uint64_t elapsed_ns = (uint64_t)(to.ns - from.ns); /* Huge if the clock fell back. */
    if (elapsed_ns < RATE_NS) return false;
    const double ns_per_tick = (double)elapsed_ns / ((double)(to.ticks - from.ticks) + 1);
    *out = (uint64_t)((ns_per_tick < 100 ? ns_per_tick : 0) * (double)(UINT64_C(1) << HF_TICKER_RATE_SHIFT));
    return true;
}

void hf_ticker_learn(hf_ticker *ticker, uint64_t ticks_before, int64_t now_ns, uint64_t ticks_after) {
    /* A reading that was interrupted belongs to no one tick. */
    if (ticks_after - ticks_before > LONGEST_READING_TICKS) return;
    ticker->latest = (hf_ticker_mark){ticks_before + (ticks_after - ticks_before) / 2, now_ns};
    uint64_t rate;
    if (!measure_rate(&rate, ticker->rate_start, ticker->latest)) return;
    const uint64_t change = rate > ticker->rate ? rate - ticker->rate : ticker->rate - rate;
    ticker->span_ticks =
        change < rate / AGREEING_PARTS ? ((uint64_t)HF_TICKER_SPAN_NS << HF_TICKER_RATE_SHIFT) / rate : 0;
    ticker->rate = rate;
    ticker->rate_start = ticker->latest;
}
