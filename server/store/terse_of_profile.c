/* Finding out which of a profile's rows are plain. */
#include "store/terse.h"

#include <math.h>

#include "summary/size_class.h"

enum { GAP_TRIALS = 64, BATCH_ROWS = 64 };

HF_BITS_INLINE bool is_near(double stored, double value, double share) { return fabs(stored - value) <= share * value; }

HF_BITS_INLINE bool is_kept(double stored, double value) {
    return stored == value || (is_near(stored, value, 0x1p-23) && !hf_is_whole(value));
}

/* `row->rounding` comes in as the last plain row's. */
HF_BITS_INLINE bool find_rounding(hf_plain *row, const hf_tally *plain, double objects, double usable) {
    row->slack = 0;
    if (row->rounding < HF_ROUNDING_UNKNOWN &&
        is_kept(hf_plain_usable(plain, objects, hf_slack_by(row->rounding, row->size)), usable))
        return true;
    if (usable == 0) return row->rounding = HF_ROUNDING_UNKNOWN, true;
    const double near_slack = hf_nearest((usable - plain->bytes) / plain->objects);
    if (!(near_slack >= 0 && near_slack < HF_MAX_PLAIN)) return false;
    const uint64_t slack = (uint64_t)near_slack;
    row->rounding = slack == hf_slack_by(HF_ROUNDING_GLIBC, row->size)     ? HF_ROUNDING_GLIBC
                    : slack == hf_slack_by(HF_ROUNDING_CLASSES, row->size) ? HF_ROUNDING_CLASSES
                                                                           : HF_ROUNDING_GIVEN;
    if (row->rounding == HF_ROUNDING_GIVEN) row->slack = slack;
    return is_kept(hf_plain_usable(plain, objects, slack), usable);
}

/* What a row's samples would be, were it plain. */
typedef struct {
    double size, objects;
} guess;

HF_BITS_INLINE guess guess_sample(const hf_tally *tally, double gap) {
    const double size = hf_nearest(tally->bytes / tally->objects);
    return (guess){size, hf_plain_objects(size, gap)};
}

HF_BITS_INLINE bool find_plain(hf_plain *row, const hf_tally *tally, guess sample) {
    const double size = sample.size, objects = sample.objects;
    if (!(size >= 1 && size < HF_MAX_PLAIN && tally->samples > 0 && tally->samples < HF_MAX_PLAIN)) return false;
    row->samples = tally->samples == hf_nearest(tally->samples) ? tally->samples : (float)tally->samples;
    row->size = (uint64_t)(int64_t)size;
    row->birth_byte_s = tally->birth_byte_s;
    const hf_tally plain = hf_plain_tally(row->samples, size, objects);
    /* Objects often differ in their last bits, so is_kept's first branch would be mispredicted. */
    return is_kept(plain.bytes, tally->bytes) &&
           is_near(plain.objects, tally->objects, hf_is_whole(tally->objects) ? 0 : 0x1p-23) &&
           is_near(plain.bytes_variance, tally->bytes_variance, 0x1p-16) &&
           is_near(plain.objects_variance, tally->objects_variance, 0x1p-16) &&
           find_rounding(row, &plain, objects, tally->usable_bytes) && hf_shape_fits(*row);
}

/* The gap by which some row is plain. The last rows are the rarest, and so the likeliest to have one size. */
static uint64_t find_gap(const hf_profile *profile) {
    for (size_t i = 1; i <= MIN(profile->count, GAP_TRIALS); i++) {
        const hf_tally *tally = &profile->rows[profile->count - i].tally;
        if (!(tally->samples > 0 && tally->objects > 2 * tally->samples)) continue;
        const double gap =
            hf_nearest(hf_nearest(tally->bytes / tally->objects) / -log1p(-tally->samples / tally->objects));
        if (gap > 1 && gap < HF_MAX_PLAIN && find_plain(&(hf_plain){0}, tally, guess_sample(tally, gap)))
            return (uint64_t)gap;
    }
    return 1;
}

HF_BITS_INLINE bool is_all_zeros(const hf_tally *t) {
    return hf_tally_is_empty(t) && t->samples == 0 && t->usable_bytes == 0 && t->birth_byte_s == 0 &&
           t->bytes_variance == 0 && t->objects_variance == 0;
}

HF_FOR_EACH_CPU void hf_terse_of_profile(hf_terse *out, const hf_profile *profile) {
    hf_terse_clear(out);
    const double gap = (double)(out->gap = find_gap(profile));
    hf_terse_row *terse = hf_terse_extend(out, profile->count);
    hf_plain plain = {0};
    for (size_t done = 0; done < profile->count; done += BATCH_ROWS) {
        const hf_row *rows = profile->rows + done;
        const size_t count = MIN(profile->count - done, BATCH_ROWS);
        /* Here no branch waits for a division, so those of many rows overlap. */
        guess guesses[BATCH_ROWS];
        for (size_t i = 0; i < count; i++) guesses[i] = guess_sample(&rows[i].tally, gap);
        for (size_t i = 0; i < count; i++, terse++) {
            const hf_tally *tally = &rows[i].tally;
            const uint64_t key = (uint64_t)(uint32_t)rows[i].stack << 8 | (uint8_t)rows[i].size_class;
            if (!find_plain(&plain, tally, guesses[i])) {
                *terse = (hf_terse_row){key, .shape = is_all_zeros(tally) ? 0 : hf_terse_keep(out, tally)};
                continue;
            }
            *terse = (hf_terse_row){key, hf_shape_of(plain), plain.samples, plain.birth_byte_s};
            if (!(out->traits & HF_TRAIT_CLASS) && rows[i].size_class != hf_size_class_of(plain.size))
                out->traits |= HF_TRAIT_CLASS;
            if (plain.birth_byte_s > 0) out->traits |= HF_TRAIT_BIRTH;
            if (tally->samples != hf_nearest(tally->samples)) out->traits |= HF_TRAIT_FRACTION;
        }
    }
}
