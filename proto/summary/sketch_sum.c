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

hf_sketch_list hf_sketch_sum_cut(const hf_sketch_sum *sum, size_t limit) {
    hf_row *rows = sum->by_size.rows;
    const size_t count = sum->by_size.count, kept = count < limit ? count : limit;
    hf_ordered *order = hf_resize(NULL, count, sizeof *order);
    for (size_t i = 0; i < count; i++) order[i] = (hf_ordered){rows[i].stack, i};
    hf_order_sort(order, count);
    for (size_t i = 0; i < count; i++) order[i].key = ~saturate(*lower_bound(&rows[order[i].index].tally));
    hf_order_sort(order, count);

    hf_sketch_list list = {hf_resize(NULL, kept, sizeof *list.items), kept, saturate(sum->floor_bytes)};
    for (size_t i = 0; i < count; i++) {
        hf_row *row = &rows[order[i].index];
        const uint64_t low = ~order[i].key, bound = saturate(sum->floor_bytes + *above_floors(&row->tally));
        const uint64_t high = bound > low ? bound : low;
        if (i < kept)
            list.items[i] = (hf_sketch_item){row->stack, high, high - low};
        else if (high > list.floor_bytes)
            list.floor_bytes = high;
    }
    free(order);
    return list;
}
