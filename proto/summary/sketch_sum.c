#include "summary/sketch_sum.h"

#include <stdlib.h>

#include "base/memory.h"
#include "summary/order.h"

/* The profile serves as a map from size to two sums. A size's upper bound is the sum of all floors plus what its own
 * counts exceed their floors by, so adding a sketch touches only the sizes that it lists. */
static double *lower_bound(hf_tally *tally) { return &tally->bytes; }
static double *above_floors(hf_tally *tally) { return &tally->usable_bytes; }

void hf_sketch_sum_fini(hf_sketch_sum *sum) {
    hf_profile_fini(&sum->by_size);
    sum->floor_bytes = 0;
}

void hf_sketch_sum_clear(hf_sketch_sum *sum) {
    hf_profile_clear(&sum->by_size);
    sum->floor_bytes = 0;
}

void hf_sketch_sum_add(hf_sketch_sum *sum, const hf_sketch_list *list) {
    for (size_t i = 0; i < list->count; i++) {
        const hf_sketch_item *item = &list->items[i];
        hf_tally *tally = hf_profile_at(&sum->by_size, item->size_bytes, 0);
        *lower_bound(tally) += (double)(item->bytes - item->error_bytes);
        *above_floors(tally) += (double)item->bytes - (double)list->floor_bytes;
    }
    sum->floor_bytes += (double)list->floor_bytes;
}

static uint64_t saturate(double bytes) {
    return bytes >= 0x1p63 ? UINT64_C(1) << 63 : bytes > 0 ? (uint64_t)(int64_t)bytes : 0;
}

/* The least of the `kept` highest values, which it finds a digit at a time. Overwrites them. `out_ties` gets how many
 * of those kept are equal to it. */
static uint64_t find_least_kept(size_t *out_ties, uint64_t *values, size_t count, size_t kept) {
    enum { DIGIT_BITS = 6, DIGITS = 1 << DIGIT_BITS };
    for (;;) {
        uint64_t differing = 0;
        for (size_t i = 1; i < count; i++) differing |= values[i] ^ values[0];
        if (!differing) break;
        const int shift = 64 - DIGIT_BITS - __builtin_clzll(differing | (DIGITS - 1));
        uint32_t counts[DIGITS] = {0};
        for (size_t i = 0; i < count; i++) counts[values[i] >> shift & (DIGITS - 1)]++;
        unsigned digit = DIGITS - 1;
        while (kept > counts[digit]) kept -= counts[digit--];
        size_t left = 0;
        for (size_t i = 0; i < count; i++) {
            values[left] = values[i];
            left += (values[i] >> shift & (DIGITS - 1)) == digit;
        }
        count = left;
    }
    *out_ties = kept;
    return values[0];
}

hf_sketch_list hf_sketch_sum_cut_by_size(const hf_sketch_sum *sum, size_t limit) {
    hf_row *rows = sum->by_size.rows;
    const size_t count = sum->by_size.count, kept = count < limit ? count : limit;
    hf_sketch_list list = {hf_resize(NULL, kept + 1, sizeof *list.items), 0, saturate(sum->floor_bytes)};
    if (!count) return list;
    hf_ordered *order = hf_resize(NULL, count, sizeof *order);
    uint64_t *lows = hf_resize(NULL, count, sizeof *lows);
    for (size_t i = 0; i < count; i++) {
        order[i] = (hf_ordered){rows[i].stack, i};
        lows[i] = saturate(*lower_bound(&rows[i].tally));
    }
    hf_order_sort(order, count);
    size_t ties = count;
    const uint64_t least = kept < count ? find_least_kept(&ties, lows, count, kept) : 0;
    for (size_t i = 0; i < count; i++) {
        hf_tally *tally = &rows[order[i].index].tally;
        const uint64_t low = saturate(*lower_bound(tally)), bound = saturate(sum->floor_bytes + *above_floors(tally));
        const uint64_t high = bound > low ? bound : low;
        /* Which are kept cannot be predicted, so this has no branch. */
        const bool is_tie = (low == least) & (ties > 0), is_kept = (low > least) | is_tie;
        const uint64_t dropped = high & ((uint64_t)is_kept - 1);
        list.items[list.count] = (hf_sketch_item){order[i].key, high, high - low};
        list.count += is_kept;
        ties -= is_tie;
        list.floor_bytes = dropped > list.floor_bytes ? dropped : list.floor_bytes;
    }
    free(lows);
    free(order);
    return list;
}

hf_sketch_list hf_sketch_sum_cut(const hf_sketch_sum *sum, size_t limit) {
    hf_sketch_list list = hf_sketch_sum_cut_by_size(sum, limit);
    hf_sketch_item *by_size = list.items;
    hf_ordered *order = hf_resize(NULL, list.count, sizeof *order);
    for (size_t i = 0; i < list.count; i++) order[i] = (hf_ordered){~(by_size[i].bytes - by_size[i].error_bytes), i};
    hf_order_sort(order, list.count);
    list.items = hf_resize(NULL, list.count, sizeof *list.items);
    for (size_t i = 0; i < list.count; i++) list.items[i] = by_size[order[i].index];
    free(order);
    free(by_size);
    return list;
}
