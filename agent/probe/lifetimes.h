/* Counts a freed sample in the ledger's row for its stack and its lifetime class. The caller serialises all calls. */
#pragma once

#include "ledger/writer_samples.h"
#include "probe/key_map.h"

HF_INLINE uint64_t hf_lifetimes_key(uint32_t stack, unsigned lifetime_class) {
    return __builtin_bswap64(((uint64_t)stack * HF_LIFETIME_CLASS_COUNT + lifetime_class) *
                             UINT64_C(0x9e3779b97f4a7c15));
}

/* The row's index, or HF_LEDGER_NO_ROOM. */
int32_t hf_lifetimes_find_or_add(hf_key_map *rows, hf_ledger_writer *ledger, uint32_t stack, unsigned lifetime_class);

/* The row's index, that of the overflow stack's if the table is full, or else HF_LEDGER_NO_ROOM. It keeps errno. */
int32_t hf_lifetimes_add_row(hf_key_map *rows, hf_ledger_writer *ledger, uint32_t stack, unsigned lifetime_class);

HF_INLINE void hf_lifetimes_count(hf_key_map *rows, hf_ledger_writer *ledger, uint32_t row, const hf_tally *sample,
                                  uint64_t lifetime_ns) {
    const uint32_t stack = ledger->file->rows[row].stack;
    const unsigned lifetime_class = hf_lifetime_class_of(lifetime_ns);
    int32_t freed_row = hf_key_map_get(rows, hf_lifetimes_key(stack, lifetime_class));
    if (HF_UNLIKELY(freed_row == HF_KEY_ABSENT)) freed_row = hf_lifetimes_add_row(rows, ledger, stack, lifetime_class);
    if (freed_row != HF_LEDGER_NO_ROOM) hf_ledger_count_lifetime(ledger, freed_row, sample);
}
