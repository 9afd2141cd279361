/* Most rows are some samples of blocks of one size, and then their whole tally follows from that size, their number and
 * the gap between samples. Such a row is *plain*, on the wire and in the store. Any other is *spelled* out. */
#pragma once

#include "summary/tally.h"

#define HF_PLAIN_INLINE static inline __attribute__((always_inline))

/* Of a size, a gap and a number of samples; and of what rounding adds to a size. */
#define HF_MAX_PLAIN 0x1p40
#define HF_MAX_PLAIN_SLACK 0x1p21

/* How the allocator rounded the size. The values are stored. */
enum { HF_ROUNDING_GLIBC, HF_ROUNDING_CLASSES, HF_ROUNDING_UNKNOWN, HF_ROUNDING_GIVEN, HF_ROUNDING_MASK = 3 };

/* hf_tally_of_sample, up to a size of about the gap. A reader must get the writer's result to the last bit on any
 * machine, so this is a series in basic operations, and its users are compiled without fused ones. */
HF_PLAIN_INLINE double hf_plain_objects(double size, double gap) {
    if (gap <= 1) return 1;
    const double x = size * (1 / gap), xx = x * x;
    const double tail = 1. / 30240 - xx * (1. / 1209600 - xx * (1. / 47900160));
    return gap / size + 0.5 + x * (1. / 12 - xx * (1. / 720 - xx * tail));
}

/* Right from 0 to 2^52, and needs no call. */
HF_PLAIN_INLINE double hf_round(double value) { return value + 0x1p52 - 0x1p52; }

/* Its first five fields. `objects` are those of one sample. */
HF_PLAIN_INLINE hf_tally hf_plain_tally(double samples, double size, double objects) {
    const double variance = samples * (objects * objects - objects);
    return (hf_tally){samples * hf_round(size * objects), samples * objects, size * size * variance, variance,
                      .samples = samples};
}

HF_PLAIN_INLINE double hf_plain_usable(const hf_tally *plain, double objects, uint64_t slack) {
    return plain->bytes + plain->samples * hf_round((double)(int64_t)slack * objects);
}

HF_PLAIN_INLINE uint64_t hf_slack_by(unsigned rounding, uint64_t size) {
    if (rounding == HF_ROUNDING_GLIBC) return (size < 24 ? 24 : (size + 23) / 16 * 16 - 8) - size;
    return -size & ((UINT64_C(1) << (61 - __builtin_clzll((size - 1) | 64))) - 1);
}

/* A plain row, but for its stack and class. */
typedef struct {
    uint64_t size, slack; /* The slack is zero unless the rounding is given. */
    unsigned rounding;
    double samples, birth_byte_s;
} hf_plain;

HF_PLAIN_INLINE uint64_t hf_plain_slack(hf_plain row) {
    return row.rounding == HF_ROUNDING_GIVEN ? row.slack : hf_slack_by(row.rounding, row.size);
}

HF_PLAIN_INLINE void hf_plain_set_slack(hf_plain *row, uint64_t slack) {
    row->rounding = slack == hf_slack_by(HF_ROUNDING_GLIBC, row->size)     ? HF_ROUNDING_GLIBC
                    : slack == hf_slack_by(HF_ROUNDING_CLASSES, row->size) ? HF_ROUNDING_CLASSES
                                                                           : HF_ROUNDING_GIVEN;
    row->slack = row->rounding == HF_ROUNDING_GIVEN ? slack : 0;
}

HF_PLAIN_INLINE hf_tally hf_plain_spell(hf_plain row, double gap) {
    const double size = (double)(int64_t)row.size, objects = hf_plain_objects(size, gap);
    hf_tally tally = hf_plain_tally(row.samples, size, objects);
    if (row.rounding != HF_ROUNDING_UNKNOWN) tally.usable_bytes = hf_plain_usable(&tally, objects, hf_plain_slack(row));
    tally.birth_byte_s = row.birth_byte_s;
    return tally;
}
