#include "probe/key_map.h"

enum { SLOTS_IN_A_PAGE = 256 };

void hf_key_map_put(hf_key_map *map, uint64_t key, int32_t value) {
    *hf_key_map_slot(map, key) = (hf_key_slot){key, (uint32_t)value + 1};
    map->count++;
}

static void release(const hf_key_map *map, hf_key_slot *slots, size_t count) {
    if (slots && slots != map->first_slots) munmap(slots, count * sizeof *slots);
}

static bool grow(hf_key_map *map) {
    hf_key_slot *old = map->slots;
    const size_t old_count = (size_t)map->mask + 1, count = old == map->first_slots ? SLOTS_IN_A_PAGE : 2 * old_count;
    hf_key_slot *slots = hf_pages_new_backed(count * sizeof *slots);
    if (!slots) return false;
    madvise(slots, count * sizeof *slots, MADV_DONTFORK);
    map->slots = slots;
    map->mask = (uint32_t)count - 1;
    for (const hf_key_slot *slot = old; slot < old + old_count; slot++)
        if (slot->value_plus_one) *hf_key_map_slot(map, slot->key) = *slot;
    release(map, old, old_count);
    return true;
}

bool hf_key_map_reserve(hf_key_map *map) {
    if (!map->slots) {
        map->slots = map->first_slots;
        map->mask = HF_KEY_FIRST_SLOTS - 1;
    }
    return map->count < map->mask / 2 || grow(map);
}

void hf_key_map_clear(hf_key_map *map) {
    release(map, map->slots, (size_t)map->mask + 1);
    *map = (hf_key_map){0};
}
