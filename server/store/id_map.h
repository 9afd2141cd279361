/* A word for each store id. Ids are dense, so this is an array in pages, which a hash table would spread over the
 * cache. */
#pragma once

#include <glib.h>
#include <stdint.h>

enum { HF_ID_PAGE_WORDS = 128, HF_ID_RECENT_PAGES = 512 };

/* All zeros is an empty map. */
typedef struct {
    GHashTable *pages;
    struct {
        uint64_t number;
        uintptr_t *words;
    } recent[HF_ID_RECENT_PAGES];
} hf_id_map;

/* `release`, unless NULL, is called on each word that is not zero. */
void hf_id_map_fini(hf_id_map *map, GDestroyNotify release);
uintptr_t *hf_id_map_page(hf_id_map *map, uint64_t number);

/* Zero at first. The pointer lasts as long as the map. */
static inline uintptr_t *hf_id_map_at(hf_id_map *map, uint64_t id) {
    const uint64_t number = id / HF_ID_PAGE_WORDS;
    const size_t place = (number + (id >> 32) * 157) % HF_ID_RECENT_PAGES;
    if (map->recent[place].number != number || !map->recent[place].words) {
        map->recent[place].number = number;
        map->recent[place].words = hf_id_map_page(map, number);
    }
    return &map->recent[place].words[id % HF_ID_PAGE_WORDS];
}
