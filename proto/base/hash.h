/* Hashing 64-bit numbers. GLib's g_int64_hash and g_direct_hash drop the upper half, where stored ids have their
 * service, so a table over many services would take time in their square. */
#pragma once

#include <stdint.h>

/* The result's top bits depend on all of the number's, and are spread evenly for consecutive numbers. */
static inline uint64_t hf_hash_spread(uint64_t number) { return number * UINT64_C(0x9e3779b97f4a7c15); }

static inline unsigned hf_hash_number(uint64_t number) { return (unsigned)(hf_hash_spread(number) >> 32); }

/* A GHashFunc for keys that g_int64_equal compares. */
static inline unsigned hf_hash_number_at(const void *number) { return hf_hash_number(*(const uint64_t *)number); }
