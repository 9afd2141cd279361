#include "analysis/mix.h"

/* A round of the usual volume counts for one part in this many. */
static const double MEMORY_ROUNDS = 10;

void hf_mix_fini(hf_mix *mix) {
    hf_profile_fini(&mix->typical);
    hf_profile_fini(&mix->current);
}

void hf_mix_add_round(hf_mix *mix, const hf_profile *weights, double round_bytes) {
    if (round_bytes <= 0) return;
    const double weight = round_bytes / (round_bytes + (MEMORY_ROUNDS - 1) * mix->volume_bytes);
    hf_profile_clear(&mix->current);
    for (size_t i = 0; i < weights->count; i++)
        hf_profile_at(&mix->current, weights->rows[i].stack, 0)->bytes += weights->rows[i].tally.bytes / round_bytes;
    for (size_t i = 0; i < mix->typical.count; i++) mix->typical.rows[i].tally.bytes *= 1 - weight;
    hf_profile_add(&mix->typical, &mix->current, weight);
    mix->volume_bytes += (round_bytes - mix->volume_bytes) / MEMORY_ROUNDS;
}
