#include "symbols/range_index.h"

GArray *hf_range_index_new(void) { return g_array_new(FALSE, FALSE, sizeof(hf_range)); }

void hf_range_index_add(GArray *index, uint64_t start, uint64_t end, uint32_t item, uint32_t rank) {
    const hf_range range = {.start = start, .end = end, .rank = rank, .item = item};
    if (start < end) g_array_append_val(index, range);
}

static int compare_ranges(const void *left, const void *right) {
    const hf_range *a = left, *b = right;
    if (a->start != b->start) return a->start < b->start ? -1 : 1;
    return (a->rank > b->rank) - (a->rank < b->rank);
}

void hf_range_index_seal(GArray *index) {
    g_array_sort(index, compare_ranges);
    uint64_t reach = 0;
    for (guint i = 0; i < index->len; i++) {
        hf_range *range = &g_array_index(index, hf_range, i);
        range->reach = reach = MAX(reach, range->end);
    }
}

const hf_range *hf_range_index_find(const GArray *index, uint64_t address) {
    const hf_range *ranges = (const hf_range *)index->data;
    size_t after = 0;
    for (size_t high = index->len; after < high;) {
        const size_t middle = after + (high - after) / 2;
        if (ranges[middle].start <= address)
            after = middle + 1;
        else
            high = middle;
    }
    for (; after && ranges[after - 1].reach > address; after--)
        if (ranges[after - 1].end > address) return &ranges[after - 1];
    return NULL;
}

void hf_range_index_add_bounds(const GArray *index, GArray *addresses) {
    for (guint i = 0; i < index->len; i++) {
        const hf_range *range = &g_array_index(index, hf_range, i);
        g_array_append_vals(addresses, (uint64_t[]){range->start, range->end}, 2);
    }
}
