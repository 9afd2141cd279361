#include "store/id_map.h"

#include "base/hash.h"

_Static_assert(sizeof(gpointer) == sizeof(uint64_t), "pages' numbers are the keys of a hash table");

/* A number has its service above the 25th bit. */
static guint hash_page(gconstpointer number) { return hf_hash_number(GPOINTER_TO_SIZE(number)); }

uintptr_t *hf_id_map_page(hf_id_map *map, uint64_t number) {
    if (!map->pages) map->pages = g_hash_table_new_full(hash_page, NULL, NULL, g_free);
    uintptr_t *words = g_hash_table_lookup(map->pages, GSIZE_TO_POINTER(number));
    if (!words) g_hash_table_insert(map->pages, GSIZE_TO_POINTER(number), words = g_new0(uintptr_t, HF_ID_PAGE_WORDS));
    return words;
}

void hf_id_map_fini(hf_id_map *map, GDestroyNotify release) {
    if (!map->pages) return;
    GHashTableIter each;
    gpointer words;
    g_hash_table_iter_init(&each, map->pages);
    while (release && g_hash_table_iter_next(&each, NULL, &words))
        for (size_t i = 0; i < HF_ID_PAGE_WORDS; i++)
            if (((uintptr_t *)words)[i]) release((void *)((uintptr_t *)words)[i]);
    g_hash_table_unref(map->pages);
}
