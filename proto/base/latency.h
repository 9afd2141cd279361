/* A histogram of how long something took, which any thread may add to or read without a lock. All zeros is empty. */
#pragma once

#include <stdatomic.h>

#include "base/clock.h"

enum { HF_LATENCY_BOUNDS = 12 };

typedef struct {
    _Atomic uint64_t counts[HF_LATENCY_BOUNDS + 1]; /* Up to each bound and above the one before; then the rest. */
    _Atomic uint64_t sum_ns;
} hf_latency;

static inline int64_t hf_latency_bound_ns(int index) {
    static const int BOUNDS_MS[HF_LATENCY_BOUNDS] = {1, 2, 5, 10, 25, 50, 100, 250, 500, 1000, 5000, 30000};
    return BOUNDS_MS[index] * HF_NS_PER_MS;
}

static inline void hf_latency_add(hf_latency *latency, int64_t took_ns) {
    int index = 0;
    while (index < HF_LATENCY_BOUNDS && took_ns > hf_latency_bound_ns(index)) index++;
    latency->counts[index]++;
    latency->sum_ns += (uint64_t)took_ns;
}
