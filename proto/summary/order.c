#include "summary/order.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

enum { DIGITS = 256 };

static void sort_by_digit(hf_ordered *out, const hf_ordered *items, size_t count, unsigned shift) {
    uint32_t starts[DIGITS] = {0};
    for (size_t i = 0; i < count; i++) starts[items[i].key >> shift & (DIGITS - 1)]++;
    for (uint32_t digit = 0, start = 0; digit < DIGITS; digit++) {
        start += starts[digit];
        starts[digit] = start - starts[digit];
    }
    for (size_t i = 0; i < count; i++) out[starts[items[i].key >> shift & (DIGITS - 1)]++] = items[i];
}

void hf_order_sort(hf_ordered *items, size_t count) {
    uint64_t differing = 0;
    bool is_sorted = true;
    for (size_t i = 1; i < count; i++) {
        differing |= items[i].key ^ items[0].key;
        is_sorted &= items[i - 1].key <= items[i].key;
    }
    if (is_sorted) return;
    hf_ordered *spare = hf_resize(NULL, count, sizeof *spare), *from = items;
    for (unsigned shift = 0; shift < 64; shift += 8) {
        if (!(differing >> shift & (DIGITS - 1))) continue;
        hf_ordered *to = from == items ? spare : items;
        sort_by_digit(to, from, count, shift);
        from = to;
    }
    if (from != items) memcpy(items, from, count * sizeof *items);
    free(spare);
}
