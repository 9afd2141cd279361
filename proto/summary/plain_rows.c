#include "summary/plain_rows.h"

HF_PLAIN_INLINE hf_tally tally_at(hf_plain *last, const hf_plain_rows *rows, size_t i) {
    if (!rows->samples[i]) return (hf_tally){0};
    hf_plain_rows_read(last, rows, i);
    return hf_plain_spell(*last, (double)(int64_t)rows->gap);
}

hf_tally hf_plain_rows_total(const hf_plain_rows *rows) {
    hf_tally total = {0};
    hf_plain last = {0};
    for (size_t i = 0; i < rows->count; i++) {
        const hf_tally tally = tally_at(&last, rows, i);
        hf_tally_add(&total, &tally);
    }
    return total;
}

void hf_plain_rows_spell(hf_profile *dst, const hf_plain_rows *rows) {
    hf_plain last = {0};
    for (size_t i = 0; i < rows->count; i++) {
        const hf_tally tally = tally_at(&last, rows, i);
        hf_tally_add(hf_profile_at(dst, rows->stacks[i], rows->classes[i]), &tally);
    }
}
