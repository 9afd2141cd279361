#include "store/memos.h"

#include <string.h>

/* The limit holds a million stacks at least. */
enum { MAX_BYTES = 64 << 20, FIRST_BITS = 6, PLACES_PER_MEMO = 2 };

static void free_table(void *table) {
    g_free(((hf_memo_table *)table)->places);
    g_free(table);
}

void hf_memos_clear(hf_memos *memos) {
    g_clear_pointer(&memos->by_service, g_hash_table_unref);
    memos->size_bytes = 0;
}

static hf_memo_table new_table(hf_memos *memos, unsigned bits) {
    memos->size_bytes += sizeof(hf_memo) << bits;
    return (hf_memo_table){g_new0(hf_memo, (size_t)1 << bits), 0, ((size_t)1 << bits) - 1, 64 - bits,
                           (uint64_t)g_random_int() << 32 | g_random_int() | 1};
}

hf_memo_table *hf_memos_of(hf_memos *memos, uint32_t service) {
    if (memos->size_bytes > MAX_BYTES) hf_memos_clear(memos);
    if (!memos->by_service) memos->by_service = g_hash_table_new_full(NULL, NULL, NULL, free_table);
    hf_memo_table *table = g_hash_table_lookup(memos->by_service, GUINT_TO_POINTER(service));
    if (table) return table;
    table = g_new(hf_memo_table, 1);
    *table = new_table(memos, FIRST_BITS);
    g_hash_table_insert(memos->by_service, GUINT_TO_POINTER(service), table);
    return table;
}

static void grow(hf_memos *memos, hf_memo_table *table) {
    const hf_memo_table old = *table;
    *table = new_table(memos, 64 - old.shift + 1);
    for (const hf_memo *memo = old.places; memo <= old.places + old.mask; memo++) {
        if (!memo->day) continue;
        *hf_memo_find(table, memo->key) = *memo;
        table->count++;
    }
    memos->size_bytes -= (old.mask + 1) * sizeof(hf_memo);
    g_free(old.places);
}

void hf_memos_put(hf_memos *memos, hf_memo_table *table, hf_memo memo) {
    if (PLACES_PER_MEMO * table->count > table->mask) {
        /* A table that is too large to grow starts again. */
        if ((table->mask + 1) * sizeof memo < MAX_BYTES / 2) {
            grow(memos, table);
        } else {
            memset(table->places, 0, (table->mask + 1) * sizeof memo);
            table->count = 0;
        }
    }
    hf_memo *place = hf_memo_find(table, memo.key);
    table->count += !place->number;
    *place = memo;
}
