#include "probe/free_bins.h"

#include <string.h>

enum {
    SMALL_LOG = 10,
    SMALL_STEP_BYTES = 16,
    NARROW_STEP_LOG = 3, /* Eight places for each doubling. */
    NARROW_DOUBLINGS = 24,

    /* Where each kind of place begins. Wide bins stay apart, so that they do not blur the narrow ones. */
    SMALL = 200,
    NARROW = SMALL + (1 << SMALL_LOG) / SMALL_STEP_BYTES,
    WIDE = NARROW + (NARROW_DOUBLINGS << NARROW_STEP_LOG),
};
_Static_assert(WIDE + HF_MAX_FREE_LOG < HF_MAX_FREE_BINS, "every size has a place");

void hf_free_bins_begin(hf_free_blocks *blocks) { memset(blocks, 0, sizeof *blocks); }

static size_t place_of(hf_free_blocks *blocks, const hf_free_bin *bin) {
    const uint64_t mean_bytes = bin->bytes / bin->count;
    const unsigned log = 63 - (unsigned)__builtin_clzll(mean_bytes);
    const bool is_wide = bin->max_bytes - bin->min_bytes > bin->min_bytes / 4 + SMALL_STEP_BYTES;
    if (log < SMALL_LOG && !is_wide) return SMALL + mean_bytes / SMALL_STEP_BYTES;
    if (blocks->bin_count < SMALL) return blocks->bin_count++;
    if (is_wide || log >= SMALL_LOG + NARROW_DOUBLINGS) return WIDE + log;
    const size_t step = (mean_bytes >> (log - NARROW_STEP_LOG)) % (1 << NARROW_STEP_LOG);
    return NARROW + ((log - SMALL_LOG) << NARROW_STEP_LOG) + step;
}

void hf_free_bins_add(hf_free_blocks *blocks, const hf_free_bin *bin) {
    if (!bin->count) return;
    hf_free_bin *sum = &blocks->bins[place_of(blocks, bin)];
    if (!sum->count || bin->min_bytes < sum->min_bytes) sum->min_bytes = bin->min_bytes;
    if (bin->max_bytes > sum->max_bytes) sum->max_bytes = bin->max_bytes;
    sum->count += bin->count;
    sum->bytes += bin->bytes;
    /* A bound such as SIZE_MAX, for "no limit", says no more than this. */
    if (sum->max_bytes > sum->bytes) sum->max_bytes = sum->bytes;
}

void hf_free_bins_end(hf_free_blocks *blocks) {
    for (size_t place = SMALL; place < HF_MAX_FREE_BINS; place++)
        if (blocks->bins[place].count) blocks->bins[blocks->bin_count++] = blocks->bins[place];
}
