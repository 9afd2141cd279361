/* The live samples of heaps other than malloc's, by block and by arena. An arena has an entry while it has samples,
 * which heads a ring of them. The caller serialises all calls but hf_heap_table_may_hold. Forked children do not get
 * the table's memory. Nothing here changes errno. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "probe/guest.h"

enum { HF_HEAP_TABLE_MAX_ENTRIES = 1 << 24, HF_HEAP_FILTER_BITS = 18 };

typedef struct {
    uintptr_t name;
    uint32_t space; /* Keeps apart the heaps, and their blocks from their arenas. Never 0. */
} hf_heap_key;

HF_INLINE hf_heap_key hf_block_key(unsigned heap, const void *block) {
    return (hf_heap_key){(uintptr_t)block, 2 * heap};
}

HF_INLINE hf_heap_key hf_arena_key(unsigned heap, const void *arena) {
    return (hf_heap_key){(uintptr_t)arena, 2 * heap + 1};
}

typedef struct {
    uint64_t size_bytes, birth_ns;
    double weight;
    uint32_t row, cohort;
} hf_heap_block;

/* Entries are numbered from 1, and 0 is none. */
typedef struct {
    uintptr_t name;
    uint32_t space; /* 0 while it is unused. */
    uint32_t next;  /* In its bucket, or among the unused. */
    uint32_t older, newer;
    hf_heap_block block;
} hf_heap_entry;

/* All zeros is an empty table. */
typedef struct {
    hf_heap_entry *entries;
    uint32_t *buckets;
    uint32_t capacity, highest, unused, count;
    _Atomic uint8_t *_Atomic filter; /* Counts the entries by hash, as filter.h does. */
} hf_heap_table;

HF_INLINE uint32_t hf_heap_hash(hf_heap_key key) {
    const uint64_t product = (key.name + ((uint64_t)key.space << 48)) * UINT64_C(0x9e3779b97f4a7c15);
    return (uint32_t)((product ^ product >> 32) * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

/* False only if the key is not there. */
HF_INLINE bool hf_heap_table_may_hold(const hf_heap_table *table, hf_heap_key key) {
    _Atomic uint8_t *filter = table->filter;
    return filter &&
           atomic_load_explicit(&filter[hf_heap_hash(key) >> (32 - HF_HEAP_FILTER_BITS)], memory_order_relaxed);
}

uint32_t hf_heap_table_find(const hf_heap_table *table, hf_heap_key key);

/* The arena's oldest block, or 0. */
uint32_t hf_heap_table_oldest(const hf_heap_table *table, hf_heap_key arena);

/* Adds an absent block. False at the limit, or if there is no memory. */
bool hf_heap_table_add(hf_heap_table *table, hf_heap_key arena, hf_heap_key key, const hf_heap_block *block);

hf_heap_block hf_heap_table_remove(hf_heap_table *table, uint32_t number);

/* Gives a block a name that is absent. */
void hf_heap_table_rename(hf_heap_table *table, uint32_t number, uintptr_t name);
