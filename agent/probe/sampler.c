#include "probe/sampler.h"

#include "summary/exponential.h"

/* Rounding up keeps the chance exact: for a whole s, ceil(x) <= s just when x <= s. */
static uint64_t draw_gap(hf_sampler *sampler, uint64_t mean_bytes) {
    sampler->random += UINT64_C(0x9e3779b97f4a7c15);
    const double uniform = (double)((hf_scramble(sampler->random) >> 11) + 1) * 0x1p-53;
    return (uint64_t)(-hf_ln(uniform) * (double)mean_bytes) + 1;
}

bool hf_sampler_decide(hf_sampler *sampler, size_t size_bytes, uint64_t mean_bytes) {
    if (!sampler->has_gap) {
        sampler->has_gap = true;
        sampler->left_bytes = draw_gap(sampler, mean_bytes);
        if (!hf_sampler_count_down(sampler, size_bytes)) return false;
    }
    sampler->left_bytes = draw_gap(sampler, mean_bytes);
    /* A sample of no bytes would have infinite weight. One gets here only from a signal handler. */
    return size_bytes != 0;
}
