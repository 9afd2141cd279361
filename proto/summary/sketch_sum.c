#include "summary/sketch_sum.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "base/memory.h"
#include "summary/order.h"

enum { SLOTS_PER_SIZE = 4, LEAST_CAPACITY = 16 };

hf_sketch_item *hf_sketch_list_by_size(const hf_sketch_list *list) {
    hf_ordered *order = hf_resize(NULL, list->count, sizeof *order);
    for (size_t i = 0; i < list->count; i++) order[i] = (hf_ordered){list->items[i].size_bytes, i};
    hf_order_sort(order, list->count);
    hf_sketch_item *items = hf_resize(NULL, list->count, sizeof *items);
    for (size_t i = 0; i < list->count; i++) items[i] = list->items[order[i].index];
    free(order);
    return items;
}

void hf_sketch_sum_fini(hf_sketch_sum *sum) {
    free(sum->sizes);
    free(sum->slots);
    *sum = (hf_sketch_sum){0};
}

void hf_sketch_sum_clear(hf_sketch_sum *sum) {
    /* Otherwise one large use would make every later small one pay for wiping its index. */
    if (sum->count < sum->capacity / 16)
        hf_sketch_sum_fini(sum);
    else if (sum->count)
        memset(sum->slots, 0, SLOTS_PER_SIZE * sum->capacity * sizeof *sum->slots);
    sum->count = 0;
    sum->floor_bytes = 0;
}

/* The slot that holds the size, or the empty one where it belongs. */
static inline uint32_t *find_slot(const hf_sketch_sum *sum, uint64_t size_bytes) {
    const size_t mask = SLOTS_PER_SIZE * sum->capacity - 1;
    size_t at = hf_hash_spread(size_bytes) >> __builtin_clzll(mask);
    while (sum->slots[at] && sum->sizes[sum->slots[at] - 1].size_bytes != size_bytes) at = (at + 1) & mask;
    return &sum->slots[at];
}

static void grow(hf_sketch_sum *sum, size_t count) {
    while (sum->capacity < count) sum->capacity = sum->capacity ? 2 * sum->capacity : LEAST_CAPACITY;
    sum->sizes = hf_resize(sum->sizes, sum->capacity, sizeof *sum->sizes);
    free(sum->slots);
    sum->slots = hf_resize(NULL, SLOTS_PER_SIZE * sum->capacity, sizeof *sum->slots);
    memset(sum->slots, 0, SLOTS_PER_SIZE * sum->capacity * sizeof *sum->slots);
    for (size_t i = 0; i < sum->count; i++) *find_slot(sum, sum->sizes[i].size_bytes) = (uint32_t)i + 1;
}

void hf_sketch_sum_add(hf_sketch_sum *sum, const hf_sketch_list *list) {
    if (sum->count + list->count > sum->capacity) grow(sum, sum->count + list->count);
    hf_sketch_sum local = *sum; /* Which no store can alias. */
    const double floor_bytes = (double)list->floor_bytes;
    for (size_t i = 0, count = list->count; i < count; i++) {
        const hf_sketch_item *item = &list->items[i];
        uint32_t *slot = find_slot(&local, item->size_bytes);
        if (!*slot) {
            local.sizes[local.count] = (hf_size_sum){.size_bytes = item->size_bytes};
            *slot = (uint32_t)++local.count;
        }
        local.sizes[*slot - 1].least_bytes += (double)(item->bytes - item->error_bytes);
        local.sizes[*slot - 1].above_floors_bytes += (double)item->bytes - floor_bytes;
    }
    sum->count = local.count;
    sum->floor_bytes += floor_bytes;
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
    const size_t count = sum->count, kept = count < limit ? count : limit;
    hf_sketch_list list = {hf_resize(NULL, kept + 1, sizeof *list.items), 0, saturate(sum->floor_bytes)};
    if (!count) return list;
    hf_ordered *order = hf_resize(NULL, count, sizeof *order);
    uint64_t *lows = hf_resize(NULL, count, sizeof *lows);
    for (size_t i = 0; i < count; i++) {
        order[i] = (hf_ordered){sum->sizes[i].size_bytes, i};
        lows[i] = saturate(sum->sizes[i].least_bytes);
    }
    hf_order_sort(order, count);
    size_t ties = count;
    const uint64_t least = kept < count ? find_least_kept(&ties, lows, count, kept) : 0;
    for (size_t i = 0; i < count; i++) {
        const hf_size_sum *size = &sum->sizes[order[i].index];
        const uint64_t low = saturate(size->least_bytes), bound = saturate(sum->floor_bytes + size->above_floors_bytes);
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
