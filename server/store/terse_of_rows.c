/* Finding out which of a profile's rows are plain. */
#include "store/terse.h"

#include "summary/plain_find.h"
#include "summary/size_class.h"

enum { GAP_TRIALS = 64, BATCH_ROWS = 64 };

/* The gap by which some row is plain. The last rows are the rarest, and so the likeliest to have one size. */
static uint64_t find_gap(const hf_profile *profile) {
    for (size_t i = 1; i <= MIN(profile->count, GAP_TRIALS); i++) {
        const hf_tally *tally = &profile->rows[profile->count - i].tally;
        if (!(tally->samples > 0 && tally->objects > 2 * tally->samples)) continue;
        const double gap = hf_round(hf_round(tally->bytes / tally->objects) / -log1p(-tally->samples / tally->objects));
        if (gap > 1 && gap < HF_MAX_PLAIN && hf_plain_find(&(hf_plain){0}, tally, hf_plain_guess_of(tally, gap)))
            return (uint64_t)gap;
    }
    return 1;
}

HF_BITS_INLINE uint64_t key_of(uint64_t stack, uint32_t size_class) {
    return (uint64_t)(uint32_t)stack << 8 | (uint8_t)size_class;
}

HF_BITS_INLINE unsigned traits_of(hf_plain row, uint32_t size_class) {
    return (size_class != hf_size_class_of(row.size) ? HF_TRAIT_CLASS : 0) |
           (row.birth_byte_s > 0 ? HF_TRAIT_BIRTH : 0);
}

HF_BITS_INLINE void append_profile(hf_terse *out, const hf_profile *profile) {
    hf_terse_row *terse = hf_terse_extend(out, profile->count);
    hf_plain plain = {0};
    for (size_t done = 0; done < profile->count; done += BATCH_ROWS) {
        const hf_row *rows = profile->rows + done;
        const size_t count = MIN(profile->count - done, BATCH_ROWS);
        /* Here no branch waits for a division, so those of many rows overlap. */
        hf_plain_guess guesses[BATCH_ROWS];
        for (size_t i = 0; i < count; i++) guesses[i] = hf_plain_guess_of(&rows[i].tally, (double)out->gap);
        for (size_t i = 0; i < count; i++, terse++) {
            const hf_tally *tally = &rows[i].tally;
            const uint64_t key = key_of(rows[i].stack, rows[i].size_class);
            if (!hf_plain_find(&plain, tally, guesses[i])) {
                *terse = (hf_terse_row){key, .shape = hf_tally_is_all_zeros(tally) ? 0 : hf_terse_keep(out, tally)};
                continue;
            }
            *terse = (hf_terse_row){key, hf_shape_of(plain), plain.samples, plain.birth_byte_s};
            out->traits |= traits_of(plain, rows[i].size_class);
            if (tally->samples != hf_round(tally->samples)) out->traits |= HF_TRAIT_FRACTION;
        }
    }
}

HF_BITS_INLINE void append_plain(hf_terse *out, const hf_plain_rows rows) {
    hf_terse_row *terse = hf_terse_extend(out, rows.count);
    hf_plain plain = {0};
    unsigned traits = 0;
    for (size_t i = 0; i < rows.count; i++) {
        terse[i] = (hf_terse_row){.key = key_of(rows.stacks[i], rows.classes[i])};
        if (!rows.samples[i]) continue;
        hf_plain_rows_read(&plain, &rows, i);
        terse[i] = (hf_terse_row){terse[i].key, hf_shape_of(plain), plain.samples, plain.birth_byte_s};
        traits |= traits_of(plain, rows.classes[i]);
    }
    out->traits |= traits;
}

HF_FOR_EACH_CPU void hf_terse_of_rows(hf_terse *out, const hf_profile *profile, const hf_plain_rows *plain) {
    hf_terse_clear(out);
    out->gap = plain->count ? plain->gap : find_gap(profile);
    append_plain(out, *plain);
    append_profile(out, profile);
}
