#include "summary/sketch_sum.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"

/* The profile serves as a map from size to two sums. A size's upper bound is the sum of all floors plus what its own
 * counts exceed their floors by, so adding a sketch touches only the sizes that it lists. */
static double *lower_bound(hf_tally *tally) { return &tally->bytes; }
static double *above_floors(hf_tally *tally) { return &tally->usable_bytes; }

void hf_sketch_sum_fini(hf_sketch_sum *sum) {
    hf_profile_fini(&sum->by_size);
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

static uint64_t saturate(double bytes) { return (uint64_t)fmin(fmax(bytes, 0), 0x1p63); }

static int compare_items(const void *left, const void *right) {
    const hf_sketch_item *a = left, *b = right;
    const uint64_t low_a = a->bytes - a->error_bytes, low_b = b->bytes - b->error_bytes;
    if (low_a != low_b) return low_a > low_b ? -1 : 1;
    return (a->size_bytes > b->size_bytes) - (a->size_bytes < b->size_bytes);
}

hf_sketch_list hf_sketch_sum_cut(const hf_sketch_sum *sum, size_t limit) {
    const size_t count = sum->by_size.count;
    hf_sketch_list list = {hf_resize(NULL, count, sizeof *list.items), count, saturate(sum->floor_bytes)};
    for (size_t i = 0; i < count; i++) {
        hf_row row = sum->by_size.rows[i];
        const double low = *lower_bound(&row.tally), high = fmax(low, sum->floor_bytes + *above_floors(&row.tally));
        list.items[i] = (hf_sketch_item){row.stack, saturate(high), saturate(high) - saturate(low)};
    }
    qsort(list.items, count, sizeof *list.items, compare_items);
    for (; list.count > limit; list.count--)
        if (list.items[list.count - 1].bytes > list.floor_bytes) list.floor_bytes = list.items[list.count - 1].bytes;
    return list;
}
