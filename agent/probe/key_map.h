/* A map from well-mixed 64-bit keys to numbers, outside the host's heap. Forked children do not get its pages. Not
 * thread safe. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "probe/guest.h"

enum { HF_KEY_ABSENT = -1, HF_KEY_FIRST_SLOTS = 32 };

typedef struct {
    uint64_t key;
    uint32_t value_plus_one;
} hf_key_slot;

/* All zeros is an empty map. It may point into itself, so it cannot be moved. */
typedef struct {
    hf_key_slot *slots;
    uint32_t mask, count;
    hf_key_slot first_slots[HF_KEY_FIRST_SLOTS]; /* Which spare a short process a mapping. */
} hf_key_map;

HF_INLINE hf_key_slot *hf_key_map_slot(const hf_key_map *map, uint64_t key) {
    uint32_t at = (uint32_t)key & map->mask;
    while (map->slots[at].key != key && map->slots[at].value_plus_one) at = (at + 1) & map->mask;
    return &map->slots[at];
}

HF_INLINE int32_t hf_key_map_get(const hf_key_map *map, uint64_t key) {
    return map->slots ? (int32_t)hf_key_map_slot(map, key)->value_plus_one - 1 : HF_KEY_ABSENT;
}

/* Makes room for one more key. False if there is no memory. */
bool hf_key_map_reserve(hf_key_map *map);

/* Adds an absent key, in reserved room. */
void hf_key_map_put(hf_key_map *map, uint64_t key, int32_t value);

void hf_key_map_clear(hf_key_map *map);
