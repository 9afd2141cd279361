/* Plain rows in columns, as a push carries them. */
#pragma once

#include "summary/plain.h"
#include "summary/profile.h"

/* All zeros is empty. The columns are someone else's. */
typedef struct {
    size_t count;
    uint64_t gap;
    const uint64_t *stacks;
    const uint8_t *classes;
    const uint32_t *sizes, *usable_sizes; /* Of one block. A usable size of zero is not known. */
    const uint32_t *samples;              /* With none, the row's tally is all zeros. */
    const double *births_byte_s;          /* NULL if all are zero. */
} hf_plain_rows;

/* Within these limits the series for a sample's weight holds, and no sum over a fleet overflows. */
enum { HF_PLAIN_ROWS_MAX_GAP = 1 << 28, HF_PLAIN_ROWS_MAX_SIZE = 1 << 20, HF_PLAIN_ROWS_MAX_SAMPLES = 1 << 24 };

static inline bool hf_plain_rows_can_hold(uint64_t gap, uint64_t size, uint64_t usable_size, uint64_t samples) {
    const uint64_t max_size = gap > HF_PLAIN_ROWS_MAX_GAP               ? 0
                              : gap > 1 && gap < HF_PLAIN_ROWS_MAX_SIZE ? gap
                                                                        : HF_PLAIN_ROWS_MAX_SIZE;
    return size - 1 < max_size && samples <= HF_PLAIN_ROWS_MAX_SAMPLES &&
           (usable_size - size <= size + 64 || !usable_size);
}

/* `row->rounding` comes in as the last row's, which is tried first. */
HF_PLAIN_INLINE void hf_plain_rows_read(hf_plain *row, const hf_plain_rows *rows, size_t i) {
    const uint64_t size = rows->sizes[i], usable = rows->usable_sizes[i];
    *row = (hf_plain){size, 0, row->rounding, rows->samples[i], rows->births_byte_s ? rows->births_byte_s[i] : 0};
    if (!usable)
        row->rounding = HF_ROUNDING_UNKNOWN;
    else if (row->rounding >= HF_ROUNDING_UNKNOWN || hf_slack_by(row->rounding, size) != usable - size)
        hf_plain_set_slack(row, usable - size);
}

hf_tally hf_plain_rows_total(const hf_plain_rows *rows);
/* Adds them to the profile's rows. */
void hf_plain_rows_spell(hf_profile *dst, const hf_plain_rows *rows);
