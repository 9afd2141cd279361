#include "probe/heap_table.h"

#include <errno.h>

enum { FIRST_CAPACITY = 256 };

static hf_heap_key key_of(const hf_heap_entry *entry) { return (hf_heap_key){entry->name, entry->space}; }

static uint32_t *bucket_of(const hf_heap_table *table, hf_heap_key key) {
    return &table->buckets[hf_heap_hash(key) & (table->capacity - 1)];
}

/* A count that reaches the top has lost track, and stays there. */
static void count_in_filter(hf_heap_table *table, hf_heap_key key, int change) {
    _Atomic uint8_t *slot = &table->filter[hf_heap_hash(key) >> (32 - HF_HEAP_FILTER_BITS)];
    const uint8_t count = atomic_load_explicit(slot, memory_order_relaxed);
    if (count != UINT8_MAX) atomic_store_explicit(slot, (uint8_t)(count + change), memory_order_relaxed);
}

static void put_in_bucket(hf_heap_table *table, uint32_t number) {
    uint32_t *bucket = bucket_of(table, key_of(&table->entries[number]));
    table->entries[number].next = *bucket;
    *bucket = number;
}

static void link_entry(hf_heap_table *table, uint32_t number) {
    put_in_bucket(table, number);
    count_in_filter(table, key_of(&table->entries[number]), 1);
}

static void unlink_entry(hf_heap_table *table, uint32_t number) {
    const hf_heap_entry *entry = &table->entries[number];
    uint32_t *link = bucket_of(table, key_of(entry));
    while (*link != number) link = &table->entries[*link].next;
    *link = entry->next;
    count_in_filter(table, key_of(entry), -1);
}

static void *new_private_pages(size_t size_bytes) {
    void *pages = hf_pages_new(size_bytes);
    if (pages) madvise(pages, size_bytes, MADV_DONTFORK);
    return pages;
}

/* The buckets follow the entries. */
static size_t mapping_bytes(uint32_t capacity) { return capacity * (sizeof(hf_heap_entry) + sizeof(uint32_t)); }

/* The old buckets become entries, which are filled as they are taken. The new ones lie in fresh pages. */
static bool grow(hf_heap_table *table) {
    if (!table->filter) table->filter = new_private_pages(1 << HF_HEAP_FILTER_BITS);
    if (!table->filter || table->capacity == HF_HEAP_TABLE_MAX_ENTRIES) return false;
    const uint32_t capacity = table->capacity ? 2 * table->capacity : FIRST_CAPACITY;
    hf_heap_entry *entries =
        table->entries ? mremap(table->entries, mapping_bytes(table->capacity), mapping_bytes(capacity), MREMAP_MAYMOVE)
                       : new_private_pages(mapping_bytes(capacity));
    if (!entries || entries == MAP_FAILED) return false;
    table->entries = entries;
    table->buckets = (uint32_t *)(entries + capacity);
    table->capacity = capacity;
    for (uint32_t number = 1; number <= table->highest; number++)
        if (entries[number].space) put_in_bucket(table, number);
    return true;
}

/* For a block and its arena. */
static bool make_room(hf_heap_table *table) {
    if (table->count + 2 < table->capacity) return true;
    const int host_errno = errno;
    const bool has_grown = grow(table);
    errno = host_errno;
    return has_grown;
}

/* It starts as a ring of one. */
static uint32_t take_entry(hf_heap_table *table, hf_heap_key key) {
    const uint32_t number = table->unused ? table->unused : ++table->highest;
    if (table->unused) table->unused = table->entries[number].next;
    table->entries[number] = (hf_heap_entry){key.name, key.space, .older = number, .newer = number};
    table->count++;
    link_entry(table, number);
    return number;
}

static void drop_entry(hf_heap_table *table, uint32_t number) {
    unlink_entry(table, number);
    table->entries[number].space = 0;
    table->entries[number].next = table->unused;
    table->unused = number;
    table->count--;
}

uint32_t hf_heap_table_find(const hf_heap_table *table, hf_heap_key key) {
    uint32_t number = table->buckets ? *bucket_of(table, key) : 0;
    while (number && (table->entries[number].name != key.name || table->entries[number].space != key.space))
        number = table->entries[number].next;
    return number;
}

uint32_t hf_heap_table_oldest(const hf_heap_table *table, hf_heap_key arena) {
    const uint32_t head = hf_heap_table_find(table, arena);
    return head ? table->entries[head].newer : 0;
}

bool hf_heap_table_add(hf_heap_table *table, hf_heap_key arena, hf_heap_key key, const hf_heap_block *block) {
    if (!make_room(table)) return false;
    uint32_t head = hf_heap_table_find(table, arena);
    if (!head) head = take_entry(table, arena);
    const uint32_t number = take_entry(table, key);
    hf_heap_entry *entries = table->entries, *entry = &entries[number];
    entry->block = *block;
    entry->older = entries[head].older;
    entry->newer = head;
    entries[entry->older].newer = entries[head].older = number;
    return true;
}

hf_heap_block hf_heap_table_remove(hf_heap_table *table, uint32_t number) {
    hf_heap_entry *entries = table->entries;
    const hf_heap_entry entry = entries[number];
    entries[entry.older].newer = entry.newer;
    entries[entry.newer].older = entry.older;
    drop_entry(table, number);
    if (entry.older == entry.newer) drop_entry(table, entry.older); /* Only the arena's own was left. */
    return entry.block;
}

void hf_heap_table_rename(hf_heap_table *table, uint32_t number, uintptr_t name) {
    unlink_entry(table, number);
    table->entries[number].name = name;
    link_entry(table, number);
}
