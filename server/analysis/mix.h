/* The typical mix: a moving average of each size's share of the bytes, weighted by volume so that a quiet round cannot
 * rewrite history. All zeros is the mix before any round. */
#pragma once

#include "summary/profile.h"

typedef struct {
    /* In both, a row's `stack` is a size or a size class, as the caller chooses, and its `bytes` is a share. */
    hf_profile typical;
    hf_profile current;  /* Of the last round that had any bytes. */
    double volume_bytes; /* The running mean of a round's. */
} hf_mix;

void hf_mix_fini(hf_mix *mix);

/* `weights` has bytes by size or class, which add up to `round_bytes` or less. */
void hf_mix_add_round(hf_mix *mix, const hf_profile *weights, double round_bytes);

static inline double hf_mix_share(const hf_profile *shares, uint64_t size_or_class) {
    const hf_tally *found = hf_profile_peek(shares, size_or_class, 0);
    return found ? found->bytes : 0;
}
