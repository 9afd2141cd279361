#include "probe/lifetimes.h"

#include <errno.h>

int32_t hf_lifetimes_find_or_add(hf_key_map *rows, hf_ledger_writer *ledger, uint32_t stack, unsigned lifetime_class) {
    const uint64_t key = hf_lifetimes_key(stack, lifetime_class);
    int32_t row = hf_key_map_get(rows, key);
    if (row != HF_KEY_ABSENT) return row;
    row = hf_key_map_reserve(rows) ? hf_ledger_add_freed_row(ledger, stack, lifetime_class) : HF_LEDGER_NO_ROOM;
    if (row != HF_LEDGER_NO_ROOM) hf_key_map_put(rows, key, row);
    return row;
}

int32_t hf_lifetimes_add_row(hf_key_map *rows, hf_ledger_writer *ledger, uint32_t stack, unsigned lifetime_class) {
    const int host_errno = errno;
    int32_t row = hf_lifetimes_find_or_add(rows, ledger, stack, lifetime_class);
    if (row == HF_LEDGER_NO_ROOM)
        row = hf_lifetimes_find_or_add(rows, ledger, HF_LEDGER_OVERFLOW_STACK, lifetime_class);
    errno = host_errno;
    return row;
}
