/* The merge of any number of sketches. It keeps every size until it is cut, because cutting after each pair loses sizes
 * that are frequent in the fleet but modest on each host. The result does not depend on the order of merging. */
#pragma once

#include <stddef.h>

#include "summary/sketch.h"

/* A sketch at rest: `floor_bytes` is the most that a size which is not listed can weigh. Sizes are distinct. */
typedef struct {
    hf_sketch_item *items;
    size_t count;
    uint64_t floor_bytes;
} hf_sketch_list;

/* A copy of its items, the smallest size first. Free it with free(). */
hf_sketch_item *hf_sketch_list_by_size(const hf_sketch_list *list);

/* A size's upper bound is the sum of all floors plus what its own counts exceed their floors by, so adding a sketch
 * touches only the sizes that it lists. */
typedef struct {
    uint64_t size_bytes;
    double least_bytes, above_floors_bytes;
} hf_size_sum;

/* All zeros is an empty sum. */
typedef struct {
    hf_size_sum *sizes; /* In order of first appearance. */
    size_t count, capacity;
    uint32_t *slots; /* Open addressing; a size's index plus one. */
    double floor_bytes;
} hf_sketch_sum;

void hf_sketch_sum_fini(hf_sketch_sum *sum);
void hf_sketch_sum_clear(hf_sketch_sum *sum); /* Keeps the storage. */
void hf_sketch_sum_add(hf_sketch_sum *sum, const hf_sketch_list *list);

/* The `limit` sizes with the highest lower bounds, highest first; the rest raise the floor. `limit` is at least 1.
 * Free `items` with free(). */
hf_sketch_list hf_sketch_sum_cut(const hf_sketch_sum *sum, size_t limit);
/* The same sizes, the smallest first. */
hf_sketch_list hf_sketch_sum_cut_by_size(const hf_sketch_sum *sum, size_t limit);
