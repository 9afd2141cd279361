/* Private to the symbols module: finds the address range that holds an address. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct {
    uint64_t start, end; /* The end is exclusive. */
    uint64_t reach;      /* The highest end of this and all earlier ranges. */
    uint32_t rank;       /* Of ranges that start together, the highest rank wins. */
    uint32_t item;       /* The owner's number for it. */
} hf_range;

/* An index is a GArray of hf_range, which is sealed once all ranges are in. */
GArray *hf_range_index_new(void);
void hf_range_index_add(GArray *index, uint64_t start, uint64_t end, uint32_t item, uint32_t rank);
void hf_range_index_seal(GArray *index);

/* Of the ranges that hold the address, the one that starts last. NULL if none does. */
const hf_range *hf_range_index_find(const GArray *index, uint64_t address);

/* Appends each range's start and end to an array of uint64_t. */
void hf_range_index_add_bounds(const GArray *index, GArray *addresses);
