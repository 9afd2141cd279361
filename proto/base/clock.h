/* The two clocks. Durations and ages come from the monotonic one, since the wall clock may be wrong or step. */
#pragma once

#include <stdint.h>
#include <time.h>

#define HF_NS_PER_MS INT64_C(1000000)
#define HF_NS_PER_S INT64_C(1000000000)

static inline int64_t hf_clock_ns(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * HF_NS_PER_S + now.tv_nsec;
}

static inline int64_t hf_clock_mono_ns(void) { return hf_clock_ns(CLOCK_MONOTONIC); }
static inline int64_t hf_clock_unix_ns(void) { return hf_clock_ns(CLOCK_REALTIME); }
static inline int64_t hf_clock_unix_ms(void) { return hf_clock_unix_ns() / HF_NS_PER_MS; }
