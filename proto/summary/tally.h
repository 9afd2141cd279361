/* What a set of samples stands for. Each sample is weighed first, so tallies merge by plain addition. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    double bytes; /* As requested. */
    double objects;
    double bytes_variance; /* From sampling alone; zero when exact. */
    double objects_variance;
    double samples;
    double usable_bytes; /* After the allocator's rounding; zero when unknown. */
    double birth_byte_s; /* Live blocks only: the sum of bytes times the process's age in seconds at allocation. */
} hf_tally;

/* What one sampled block stands for when the mean gap between samples is `sample_bytes`; a gap of 1 means that every
 * block is recorded. Fills the first five fields. `bytes` is a whole number, so that sums are exact in any order.
 * `size_bytes` may be zero only when the gap is 1. */
hf_tally hf_tally_of_sample(uint64_t size_bytes, uint64_t sample_bytes);

/* Adds `weight` times `src` to every field alike. For variances that suits a sum (1), a difference of readings (-1) and
 * an average over time, where it bounds the variance however the readings share samples. It is not a change of unit. */
static inline void hf_tally_add_weighted(hf_tally *dst, const hf_tally *src, double weight) {
    dst->bytes += weight * src->bytes;
    dst->objects += weight * src->objects;
    dst->bytes_variance += weight * src->bytes_variance;
    dst->objects_variance += weight * src->objects_variance;
    dst->samples += weight * src->samples;
    dst->usable_bytes += weight * src->usable_bytes;
    dst->birth_byte_s += weight * src->birth_byte_s;
}

static inline void hf_tally_add(hf_tally *dst, const hf_tally *src) { hf_tally_add_weighted(dst, src, 1); }

static inline bool hf_tally_is_empty(const hf_tally *tally) { return tally->bytes == 0 && tally->objects == 0; }

static inline bool hf_tally_is_all_zeros(const hf_tally *tally) {
    return hf_tally_is_empty(tally) && tally->samples == 0 && tally->usable_bytes == 0 && tally->birth_byte_s == 0 &&
           tally->bytes_variance == 0 && tally->objects_variance == 0;
}

static inline bool hf_is_whole(double value) { return value >= 0 && value < 0x1p62 && value == (double)(int64_t)value; }
