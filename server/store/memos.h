/* Private to the store: what the keys of stacks, or of locations, were last found to mean, so that a push needs few
 * look-ups in LMDB. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct {
    uint64_t key;
    uint32_t number; /* Zero in a free place. */
    uint32_t day;    /* As in a stack's record, plus one; 1 for a location. Zero once it is forgotten. */
} hf_memo;

/* One service's, with open addressing. It grows with them, so that they lie in few pages. */
typedef struct {
    hf_memo *places;
    size_t count, mask;
    unsigned shift;
    uint64_t multiplier; /* Random, since clients choose the keys. */
} hf_memo_table;

/* All zeros is empty. */
typedef struct {
    GHashTable *by_service;
    size_t size_bytes;
} hf_memos;

/* Forgets everything, and leaves it ready for use. */
void hf_memos_clear(hf_memos *memos);
/* It lasts until the next call. Past their limit of memory, all are forgotten first. */
hf_memo_table *hf_memos_of(hf_memos *memos, uint32_t service);
void hf_memos_put(hf_memos *memos, hf_memo_table *table, hf_memo memo);

static inline size_t hf_memo_first_place(const hf_memo_table *table, uint64_t key) {
    return key * table->multiplier >> table->shift;
}

/* The key's memo, or the free place where it belongs. */
static inline hf_memo *hf_memo_find(const hf_memo_table *table, uint64_t key) {
    size_t at = hf_memo_first_place(table, key);
    while (table->places[at].key != key && table->places[at].number) at = (at + 1) & table->mask;
    return &table->places[at];
}
