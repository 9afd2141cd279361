#include "query/mixes.h"

#include "base/clock.h"
#include "query/internal.h"
#include "query/sizes.h"

enum { SINGLE_ROUNDS = 64, MIN_ROUND_MS = 100, MAX_ROUND_MS = 86400000 };

static void free_mixes(void *owned) {
    hf_mix_fini(&((hf_mixes *)owned)->classes);
    hf_mix_fini(&((hf_mixes *)owned)->sizes);
    g_free(owned);
}

/* A size that both sketches list gets the better of its two lower bounds. */
static void add_sketch(hf_profile *weights, const hf_sketch_list *list) {
    for (size_t i = 0; i < list->count; i++) {
        hf_tally *weight = hf_profile_at(weights, list->items[i].size_bytes, 0);
        weight->bytes = MAX(weight->bytes, (double)(list->items[i].bytes - list->items[i].error_bytes));
    }
}

/* Returns the round's bytes. */
static double add_round(hf_mixes *mixes, const hf_sizes *round) {
    hf_profile weights = {0};
    for (unsigned i = 0; i < HF_SIZE_CLASS_COUNT; i++)
        if (round->classes[i].bytes > 0) hf_profile_at(&weights, i, 0)->bytes = round->classes[i].bytes;
    const double round_bytes = hf_profile_total(&weights).bytes;
    hf_mix_add_round(&mixes->classes, &weights, round_bytes);
    hf_profile_clear(&weights);
    add_sketch(&weights, &round->sizes);
    add_sketch(&weights, &round->large_sizes);
    hf_mix_add_round(&mixes->sizes, &weights, round_bytes);
    hf_profile_fini(&weights);
    return round_bytes;
}

hf_status hf_mixes_gather(const hf_mixes **out, const hf_selection *selection, hf_sites *sites, const char *function,
                          hf_error *error) {
    hf_mixes *mixes = hf_query_own(selection->query, g_new0(hf_mixes, 1), free_mixes);
    *out = mixes;
    if (!selection->count) return HF_OK;
    int64_t end_ms = 0;
    mixes->round_ms = MIN_ROUND_MS;
    for (size_t i = 0; i < selection->count; i++) {
        const hf_instance *instance = selection->instances[i];
        end_ms = MAX(end_ms, MIN(instance->progress.end_ms, selection->range.to_ms));
        mixes->round_ms =
            MAX(mixes->round_ms, (int64_t)MIN(instance->identity.push_interval_ns / HF_NS_PER_MS, MAX_ROUND_MS));
    }
    const int64_t start_ms = MAX(selection->range.from_ms, selection->instances[0]->progress.start_ms);
    hf_selection part = *selection;
    for (int64_t back = SINGLE_ROUNDS; back >= 0; back--) {
        part.range.to_ms = end_ms - back * mixes->round_ms;
        if (part.range.to_ms <= start_ms) continue;
        const hf_sizes *round;
        const hf_status status = hf_sizes_gather(&round, &part, sites, function, HF_SKETCH_COUNTERS, error);
        if (status) return status;
        const double round_bytes = add_round(mixes, round),
                     rounds = (double)(part.range.to_ms - start_ms) / (double)mixes->round_ms;
        if (back == SINGLE_ROUNDS)
            mixes->classes.volume_bytes = mixes->sizes.volume_bytes = round_bytes / MAX(rounds, 1);
        part.given.from_ms = part.range.to_ms;
    }
    return HF_OK;
}
