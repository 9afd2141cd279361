/* Private to the wire module: what the parts of the push encoder share. */
#pragma once

#include <glib.h>
#include <math.h>

#include "heapfleet.pb-c.h"
#include "wire/push.h"

/* The pool owns every part of the message until it is packed. */
static inline void *hf_pool_take(GPtrArray *pool, size_t count, size_t item_bytes) {
    void *items = g_malloc_n(MAX(count, 1), item_bytes);
    g_ptr_array_add(pool, items);
    return items;
}

#define COLUMN(pool, message, field, count)                                                                            \
    ((message)->n_##field = (count), (message)->field = hf_pool_take(pool, count, sizeof *(message)->field))
#define APPEND(message, field, value) ((message)->field[(message)->n_##field++] = (value))
#define RESERVE(pool, message, field, count) (COLUMN(pool, message, field, count), (message)->n_##field = 0)

/* Differences of sums in floating point can end just below zero. */
static inline uint64_t hf_encode_whole(double value) { return value > 0 ? (uint64_t)rint(MIN(value, 0x1p63)) : 0; }

/* Takes the plain rows out of `rows`, which then lies in the pool. NULL if there are none. */
Hf__PlainRows *hf_encode_plain(GPtrArray *pool, hf_profile *rows, uint64_t gap);
/* Appends the profiles, the peak and the snapshots to an encoded push. */
void hf_encode_rows(GByteArray *body, const hf_push *push);
/* Sets the free blocks, the collector's figures and the cursor. */
void hf_encode_details(GPtrArray *pool, Hf__Push *message, const hf_push *push);
