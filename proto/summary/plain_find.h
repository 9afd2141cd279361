/* Telling whether a tally is plain: whether its samples, spelled out again, would keep its whole numbers exactly, its
 * fractions to 23 bits and its variances to 16. */
#pragma once

#include <math.h>

#include "summary/plain.h"

HF_PLAIN_INLINE bool hf_plain_is_near(double stored, double value, double share) {
    return fabs(stored - value) <= share * value;
}

HF_PLAIN_INLINE bool hf_plain_keeps(double stored, double value) {
    return stored == value || (hf_plain_is_near(stored, value, 0x1p-23) && !hf_is_whole(value));
}

HF_PLAIN_INLINE bool hf_plain_find_rounding(hf_plain *row, const hf_tally *plain, double objects, double usable) {
    row->slack = 0;
    if (row->rounding < HF_ROUNDING_UNKNOWN &&
        hf_plain_keeps(hf_plain_usable(plain, objects, hf_slack_by(row->rounding, row->size)), usable))
        return true;
    if (usable == 0) return row->rounding = HF_ROUNDING_UNKNOWN, true;
    const double slack = hf_round((usable - plain->bytes) / plain->objects);
    if (!(slack >= 0 && slack < HF_MAX_PLAIN_SLACK)) return false;
    hf_plain_set_slack(row, (uint64_t)slack);
    return hf_plain_keeps(hf_plain_usable(plain, objects, (uint64_t)slack), usable);
}

/* What a row's samples would be, were it plain. */
typedef struct {
    double size, objects;
} hf_plain_guess;

HF_PLAIN_INLINE hf_plain_guess hf_plain_guess_of(const hf_tally *tally, double gap) {
    const double size = hf_round(tally->bytes / tally->objects);
    return (hf_plain_guess){size, hf_plain_objects(size, gap)};
}

/* `row->rounding` comes in as the last plain row's. */
HF_PLAIN_INLINE bool hf_plain_find(hf_plain *row, const hf_tally *tally, hf_plain_guess sample) {
    const double size = sample.size, objects = sample.objects;
    if (!(size >= 1 && size < HF_MAX_PLAIN && tally->samples > 0 && tally->samples < HF_MAX_PLAIN)) return false;
    row->samples = tally->samples == hf_round(tally->samples) ? tally->samples : (float)tally->samples;
    row->size = (uint64_t)(int64_t)size;
    row->birth_byte_s = tally->birth_byte_s;
    const hf_tally plain = hf_plain_tally(row->samples, size, objects);
    /* Objects often differ in their last bits, so hf_plain_keeps's first branch would be mispredicted. */
    return hf_plain_keeps(plain.bytes, tally->bytes) &&
           hf_plain_is_near(plain.objects, tally->objects, hf_is_whole(tally->objects) ? 0 : 0x1p-23) &&
           hf_plain_is_near(plain.bytes_variance, tally->bytes_variance, 0x1p-16) &&
           hf_plain_is_near(plain.objects_variance, tally->objects_variance, 0x1p-16) &&
           hf_plain_find_rounding(row, &plain, objects, tally->usable_bytes);
}
