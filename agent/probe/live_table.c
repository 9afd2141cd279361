#include "probe/live_table.h"

enum {
    FIRST_CHUNK_ENTRIES = HF_LIVE_MAX_SAMPLES >> (HF_LIVE_CHUNKS - 1),
    LONGEST_UNLOCKED_WALK = 16,
    SMALL_ARRAY_BYTES = 16 << 10,
    HUGE_PAGE_BYTES = 2 << 20,
};

_Alignas(64) _Atomic uint8_t hf_filter[1 << HF_FILTER_BITS];

/* Each chunk doubles the table. */
static size_t chunk_entries(unsigned chunk) { return (size_t)FIRST_CHUNK_ENTRIES << (chunk ? chunk - 1 : 0); }

bool hf_live_lacks(const hf_live_table *table, uintptr_t address) {
    const uint64_t version = table->version;
    const hf_live_link *bucket = hf_live_bucket(table, address);
    if (!bucket) return true;
    const hf_live_entry *entry = hf_live_follow(bucket);
    for (unsigned steps = 0; entry; entry = hf_live_follow(&entry->next))
        if (entry->address == address || ++steps == LONGEST_UNLOCKED_WALK) return false;
    return version % 2 == 0 && version == table->version;
}

static hf_live_entry *used_end(const hf_live_table *table, unsigned chunk) {
    hf_live_entry *end = table->chunks[chunk] + chunk_entries(chunk);
    return end == table->fresh_end && table->fresh >= table->chunks[chunk] && table->fresh < end ? table->fresh : end;
}

/* Puts every entry in its bucket, all of which are empty, or among the unused. */
static void relink(hf_live_table *table) {
    hf_live_link *buckets = table->buckets;
    const size_t mask = table->mask;
    table->unused = NULL;
    for (unsigned chunk = 0; chunk < table->chunk_count; chunk++) {
        for (hf_live_entry *entry = table->chunks[chunk], *end = used_end(table, chunk); entry < end; entry++) {
            const uintptr_t address = entry->address;
            hf_live_link *bucket = &buckets[hf_live_place(address, mask)];
            atomic_store_explicit(&entry->next, address ? hf_live_follow(bucket) : table->unused, memory_order_release);
            if (address)
                atomic_store_explicit(bucket, entry, memory_order_release);
            else
                table->unused = entry;
        }
    }
}

static void *new_array(size_t size_bytes) {
    if (size_bytes <= SMALL_ARRAY_BYTES) return hf_pages_new_backed(size_bytes);
    void *array = hf_pages_new(size_bytes);
    /* Page faults are otherwise most of what a large table costs. */
    if (array && size_bytes >= HUGE_PAGE_BYTES) madvise(array, size_bytes, MADV_HUGEPAGE);
    return array;
}

bool hf_live_grow(hf_live_table *table) {
    const unsigned chunk = table->chunk_count;
    if (chunk == HF_LIVE_CHUNKS) return false;
    const size_t entries = chunk_entries(chunk), bucket_count = (size_t)2 * FIRST_CHUNK_ENTRIES << chunk;
    const size_t buckets_bytes = bucket_count * sizeof(hf_live_link);
    hf_live_link *buckets = new_array(buckets_bytes + entries * sizeof(hf_live_entry));
    if (!buckets) return false;

    hf_live_step_version(table);
    hf_live_link *old_buckets = table->buckets;
    table->buckets = buckets;
    table->mask = bucket_count - 1;
    relink(table);
    table->chunks[chunk] = (hf_live_entry *)(buckets + bucket_count);
    atomic_signal_fence(memory_order_release);
    table->chunk_count = chunk + 1;
    table->fresh = table->chunks[chunk];
    table->fresh_end = table->fresh + entries;
    hf_live_step_version(table);
    /* A lookup may still be there. It reads zeros, and then finds the version changed. */
    if (old_buckets && buckets_bytes / 2 >= 1 << 16) madvise(old_buckets, buckets_bytes / 2, MADV_DONTNEED);
    return true;
}

bool hf_live_mend(hf_live_table *table) {
    if (table->version % 2 == 0) return false;
    /* An entry's address is set last and cleared early, so the addresses alone say what is live. */
    table->fresh = table->fresh_end = NULL;
    hf_live_link *buckets = table->buckets;
    for (size_t i = 0; buckets && i <= table->mask; i++) atomic_store_explicit(&buckets[i], NULL, memory_order_release);
    relink(table);
    hf_live_step_version(table);
    return true;
}

void hf_live_visit(const hf_live_table *table, void (*visit)(const hf_live_sample *)) {
    for (unsigned chunk = 0; chunk < table->chunk_count; chunk++)
        for (hf_live_entry *entry = table->chunks[chunk], *end = used_end(table, chunk); entry < end; entry++)
            if (entry->address) visit(&entry->sample);
}
