/* Private to the store. Most rows are some samples of blocks of one size, and then their whole tally follows from that
 * size, their number and the gap between samples. Such a row is *plain*. Any other is *spelled* out. */
#pragma once

#include "store/bits.h"
#include "summary/tally.h"

/* Newer instructions shift and count bits in one step. The loader picks the version. */
#if defined(__x86_64__) && __GNUC__ >= 12
#define HF_FOR_EACH_CPU __attribute__((target_clones("arch=x86-64-v3", "default")))
#else
#define HF_FOR_EACH_CPU
#endif

/* Of a size, a gap and a number of samples. */
#define HF_MAX_PLAIN 0x1p40

/* How the allocator rounded the size. The values are stored. */
enum { HF_ROUNDING_GLIBC, HF_ROUNDING_CLASSES, HF_ROUNDING_UNKNOWN, HF_ROUNDING_GIVEN, HF_ROUNDING_MASK = 3 };

/* hf_tally_of_sample, up to a size of about the gap. A reader must get the writer's result to the last bit on any
 * machine, so this is a series in basic operations, and the store is compiled without fused ones. */
HF_BITS_INLINE double hf_plain_objects(double size, double gap) {
    if (gap <= 1) return 1;
    const double x = size * (1 / gap), xx = x * x;
    const double tail = 1. / 30240 - xx * (1. / 1209600 - xx * (1. / 47900160));
    return gap / size + 0.5 + x * (1. / 12 - xx * (1. / 720 - xx * tail));
}

/* Right from 0 to 2^52, and needs no call. */
HF_BITS_INLINE double hf_nearest(double value) { return value + 0x1p52 - 0x1p52; }

/* Its first five fields. `objects` are those of one sample. */
HF_BITS_INLINE hf_tally hf_plain_tally(double samples, double size, double objects) {
    const double variance = samples * (objects * objects - objects);
    return (hf_tally){samples * hf_nearest(size * objects), samples * objects, size * size * variance, variance,
                      .samples = samples};
}

HF_BITS_INLINE double hf_plain_usable(const hf_tally *plain, double objects, uint64_t slack) {
    return plain->bytes + plain->samples * hf_nearest((double)(int64_t)slack * objects);
}

HF_BITS_INLINE uint64_t hf_slack_by(unsigned rounding, uint64_t size) {
    if (rounding == HF_ROUNDING_GLIBC) return MAX((size + 23) / 16 * 16 - 8, 24) - size;
    return -size & (MAX(UINT64_C(1) << hf_highest_bit(size - 1) >> 2, 16) - 1);
}

/* A plain row, but for its stack and class. */
typedef struct {
    uint64_t size, slack; /* The slack is zero unless the rounding is given. */
    unsigned rounding;
    double samples, birth_byte_s;
} hf_plain;

HF_BITS_INLINE hf_tally hf_plain_spell(hf_plain row, double gap) {
    const double size = (double)(int64_t)row.size, objects = hf_plain_objects(size, gap);
    hf_tally tally = hf_plain_tally(row.samples, size, objects);
    const uint64_t slack = row.rounding == HF_ROUNDING_GIVEN ? row.slack : hf_slack_by(row.rounding, row.size);
    if (row.rounding != HF_ROUNDING_UNKNOWN) tally.usable_bytes = hf_plain_usable(&tally, objects, slack);
    tally.birth_byte_s = row.birth_byte_s;
    return tally;
}
