/* The samples that have not been freed, by address. The caller serialises all calls but hf_live_lacks and
 * hf_live_prefetch. The table keeps hf_filter in step with itself.
 *
 * It is chained, with a hash that keeps neighbours together and entries that are reused last out first in, so in exact
 * mode its cache misses follow the host's own. Its memory stays mapped, which is what lets a lookup go without a lock.
 */
#pragma once

#include "probe/filter.h"

enum { HF_LIVE_MAX_SAMPLES = 1 << 27, HF_LIVE_CHUNKS = 22 };

typedef struct {
    uint64_t size_bytes;
    uint64_t birth_ns; /* The process's age. */
    uint32_t row, cohort;
    uint32_t slack_bytes; /* What the allocator added. */
    uint32_t generation;  /* Of the process that allocated it: a forked child has the next. */
} hf_live_sample;

typedef struct hf_live_entry {
    _Atomic uintptr_t address; /* 0 while it is unused. */
    struct hf_live_entry *_Atomic next;
    hf_live_sample sample;
} hf_live_entry;

typedef hf_live_entry *_Atomic hf_live_link;

/* All zeros is an empty table. */
typedef struct {
    _Atomic uint64_t version; /* Odd during a change. */
    hf_live_link *_Atomic buckets;
    _Atomic size_t mask;
    hf_live_entry *unused, *fresh, *fresh_end;
    unsigned chunk_count;
    hf_live_entry *chunks[HF_LIVE_CHUNKS];
} hf_live_table;

/* True only if the address is not in the table; false also while a change makes that unsure. */
bool hf_live_lacks(const hf_live_table *table, uintptr_t address);

/* In a forked child, mends a change that another thread of the parent was making. True if there was one. */
bool hf_live_mend(hf_live_table *table);

void hf_live_visit(const hf_live_table *table, void (*visit)(const hf_live_sample *));

/* Doubles a table that has no room. False at the limit, or if there is no memory. */
bool hf_live_grow(hf_live_table *table);

/* The rest is inline, since exact mode runs it for every block. */

HF_INLINE bool hf_live_has_room(const hf_live_table *table) {
    return table->unused || table->fresh != table->fresh_end;
}

/* A bucket for each 32 bytes, in order, so that a stretch of heap as long as the table has no collision. Each such
 * stretch starts at a place of its own, which spreads blocks that are aligned alike. */
HF_INLINE size_t hf_live_place(uintptr_t address, size_t mask) {
    const size_t granule = address >> 5;
    return (granule + ((granule >> __builtin_ctzl(mask + 1)) * UINT64_C(0x9e3779b97f4a7c15) >> 32)) & mask;
}

HF_INLINE hf_live_entry *hf_live_follow(const hf_live_link *link) {
    return atomic_load_explicit(link, memory_order_acquire);
}

/* NULL before the first hf_live_grow. The mask grows after the buckets, so it is never too wide for them. */
HF_INLINE hf_live_link *hf_live_bucket(const hf_live_table *table, uintptr_t address) {
    const size_t mask = table->mask;
    hf_live_link *buckets = table->buckets;
    return buckets ? &buckets[hf_live_place(address, mask)] : NULL;
}

/* Starts to load what adding the address will change. It needs no lock. */
HF_INLINE void hf_live_prefetch(const hf_live_table *table, uintptr_t address) {
    __builtin_prefetch(hf_live_bucket(table, address));
    __builtin_prefetch(hf_filter_slot(address));
}

/* The link that leads to the address's entry, until the next change; NULL if there is none. */
HF_INLINE hf_live_link *hf_live_find(hf_live_table *table, uintptr_t address) {
    hf_live_link *link = hf_live_bucket(table, address);
    for (hf_live_entry *entry; link && (entry = hf_live_follow(link)); link = &entry->next)
        if (entry->address == address) return link;
    return NULL;
}

HF_INLINE void hf_live_step_version(hf_live_table *table) {
    atomic_store_explicit(&table->version, table->version + 1, memory_order_release);
}

/* Adds an absent address, to a table that has room. It goes first in its chain, since most blocks are soon freed. */
HF_INLINE void hf_live_insert(hf_live_table *table, uintptr_t address, hf_live_sample sample) {
    hf_live_link *link = hf_live_bucket(table, address);
    hf_live_step_version(table);
    hf_filter_count(address, 1);
    hf_live_entry *entry = table->unused;
    if (entry) {
        table->unused = hf_live_follow(&entry->next);
        __builtin_prefetch(table->unused);
    } else {
        entry = table->fresh++;
    }
    entry->sample = sample;
    atomic_store_explicit(&entry->next, hf_live_follow(link), memory_order_release);
    atomic_store_explicit(&entry->address, address, memory_order_release);
    atomic_store_explicit(link, entry, memory_order_release);
    hf_live_step_version(table);
}

/* Blocks that were made together are mostly freed together, in either order. */
HF_INLINE void hf_live_prefetch_around(const void *place, size_t distance_bytes) {
    __builtin_prefetch((const void *)((uintptr_t)place + distance_bytes));
    __builtin_prefetch((const void *)((uintptr_t)place - distance_bytes));
}

/* Removes the entry that the link leads to. */
HF_INLINE hf_live_sample hf_live_remove(hf_live_table *table, hf_live_link *link) {
    hf_live_entry *entry = hf_live_follow(link);
    const uintptr_t address = entry->address;
    hf_live_prefetch_around(link, 16 * sizeof *link);
    hf_live_prefetch_around(entry, 4 * sizeof *entry);
    hf_live_prefetch_around(entry, 12 * sizeof *entry);
    hf_live_step_version(table);
    atomic_store_explicit(link, hf_live_follow(&entry->next), memory_order_release);
    atomic_store_explicit(&entry->address, 0, memory_order_release);
    atomic_store_explicit(&entry->next, table->unused, memory_order_release);
    table->unused = entry;
    hf_filter_count(address, -1);
    hf_live_step_version(table);
    return entry->sample;
}
