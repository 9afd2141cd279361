#include "probe/key_map.h"

enum { FIRST_SLOTS = 256 };

void hf_key_map_put(hf_key_map *map, uint64_t key, int32_t value) {
    *hf_key_map_slot(map, key) = (hf_key_slot){key, (uint32_t)value + 1};
    map->count++;
}

bool hf_key_map_reserve(hf_key_map *map) {
    if (map->count < map->mask / 2) return true;
    const size_t slot_count = map->slots ? 2 * ((size_t)map->mask + 1) : FIRST_SLOTS;
    hf_key_map larger = {.slots = hf_pages_new(slot_count * sizeof(hf_key_slot)), .mask = (uint32_t)slot_count - 1};
    if (!larger.slots) return false;
    madvise(larger.slots, slot_count * sizeof(hf_key_slot), MADV_DONTFORK);
    for (uint32_t i = 0; map->slots && i <= map->mask; i++)
        if (map->slots[i].value_plus_one)
            hf_key_map_put(&larger, map->slots[i].key, (int32_t)map->slots[i].value_plus_one - 1);
    hf_key_map_clear(map);
    *map = larger;
    return true;
}

void hf_key_map_clear(hf_key_map *map) {
    if (map->slots) munmap(map->slots, ((size_t)map->mask + 1) * sizeof(hf_key_slot));
    *map = (hf_key_map){0};
}
