/* Sorting by whole numbers in linear time, where qsort's comparisons would be most of the cost of a push. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t key;
    size_t index; /* The caller's. */
} hf_ordered;

/* Smallest key first; equal keys keep their order. There are fewer than 2^32. */
void hf_order_sort(hf_ordered *items, size_t count);
