/* Private to the wire module: what the parts of the push encoder share. */
#pragma once

#include <glib.h>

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

/* NULL for an empty profile. */
Hf__Rows *hf_encode_rows(GPtrArray *pool, const hf_profile *profile);
/* Sets the snapshots, the free blocks and the collector's figures. */
void hf_encode_details(GPtrArray *pool, Hf__Push *message, const hf_push *push);
