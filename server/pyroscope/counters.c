#include "pyroscope/counters.h"

#include <math.h>

/* What a reading costs beside its rows, counted as rows. */
enum { BASE_ROWS = 256 };

struct hf_counters {
    hf_profile rows;
    hf_sketch_list sizes, large_sizes;

    /* On the shelf. */
    uint8_t id[HF_INSTANCE_ID_BYTES];
    uint64_t sequence;
    GList link;
};

static hf_sketch_list copy_sketch(hf_sketch_list list) {
    list.items = g_memdup2(list.items, list.count * sizeof *list.items);
    return list;
}

hf_counters *hf_counters_new(const hf_push *push) {
    hf_counters *counters = g_new0(hf_counters, 1);
    hf_profile_add(&counters->rows, &push->allocated, 1);
    counters->sizes = copy_sketch(push->sizes);
    counters->large_sizes = copy_sketch(push->large_sizes);
    return counters;
}

void hf_counters_free(hf_counters *counters) {
    if (!counters) return;
    hf_profile_fini(&counters->rows);
    g_free(counters->sizes.items);
    g_free(counters->large_sizes.items);
    g_free(counters);
}

/* A size's weight lies between its `bytes` and that less its error, or under the floor where it is not listed. */
static void subtract_sketch(hf_sketch_list *list, const hf_sketch_list *earlier) {
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++) {
        const hf_sketch_item now = list->items[i];
        hf_sketch_item before = {now.size_bytes, earlier->floor_bytes, earlier->floor_bytes};
        for (size_t k = 0; k < earlier->count; k++)
            if (earlier->items[k].size_bytes == now.size_bytes) before = earlier->items[k];
        const uint64_t bytes = now.bytes - MIN(now.bytes, before.bytes - before.error_bytes);
        if (bytes)
            list->items[kept++] =
                (hf_sketch_item){now.size_bytes, bytes, MIN(bytes, now.error_bytes + before.error_bytes)};
    }
    list->count = kept;
}

bool hf_counters_subtract(hf_push *push, const hf_counters *earlier) {
    const hf_row *const first = earlier->rows.rows;
    for (size_t i = 0; i < earlier->rows.count; i++) {
        const hf_tally *now = hf_profile_peek(&push->allocated, first[i].stack, first[i].size_class);
        if (!now || now->bytes < first[i].tally.bytes || now->objects < first[i].tally.objects) return false;
    }
    for (size_t i = 0; i < earlier->rows.count; i++) {
        hf_tally *tally = hf_profile_at(&push->allocated, first[i].stack, first[i].size_class);
        hf_tally_add_weighted(tally, &first[i].tally, -1);
        tally->bytes_variance = fmax(0, tally->bytes_variance);
        tally->objects_variance = fmax(0, tally->objects_variance);
        tally->samples = fmax(0, tally->samples);
    }
    hf_profile_drop_empty(&push->allocated);
    subtract_sketch(&push->sizes, &earlier->sizes);
    subtract_sketch(&push->large_sizes, &earlier->large_sizes);
    return true;
}

struct hf_shelf {
    GMutex lock;
    GHashTable *by_id;
    GQueue oldest_first;
    size_t rows;
};

static guint hash_id(const void *id) {
    guint hash;
    memcpy(&hash, id, sizeof hash);
    return hash;
}

static gboolean is_same_id(const void *left, const void *right) {
    return memcmp(left, right, HF_INSTANCE_ID_BYTES) == 0;
}

hf_shelf *hf_shelf_new(void) {
    hf_shelf *shelf = g_new0(hf_shelf, 1);
    g_mutex_init(&shelf->lock);
    shelf->by_id = g_hash_table_new(hash_id, is_same_id);
    return shelf;
}

static hf_counters *unshelve(hf_shelf *shelf, hf_counters *counters) {
    g_hash_table_remove(shelf->by_id, counters->id);
    g_queue_unlink(&shelf->oldest_first, &counters->link);
    shelf->rows -= counters->rows.capacity + BASE_ROWS;
    return counters;
}

void hf_shelf_free(hf_shelf *shelf) {
    while (shelf->rows) hf_counters_free(unshelve(shelf, g_queue_peek_head(&shelf->oldest_first)));
    g_hash_table_unref(shelf->by_id);
    g_mutex_clear(&shelf->lock);
    g_free(shelf);
}

void hf_shelf_put(hf_shelf *shelf, const uint8_t id[HF_INSTANCE_ID_BYTES], uint64_t sequence, hf_counters *counters) {
    memcpy(counters->id, id, sizeof counters->id);
    counters->sequence = sequence;
    counters->link = (GList){.data = counters};
    g_mutex_lock(&shelf->lock);
    g_hash_table_insert(shelf->by_id, counters->id, counters);
    g_queue_push_tail_link(&shelf->oldest_first, &counters->link);
    shelf->rows += counters->rows.capacity + BASE_ROWS;
    while (shelf->rows > HF_MAX_SHELVED_ROWS)
        hf_counters_free(unshelve(shelf, g_queue_peek_head(&shelf->oldest_first)));
    g_mutex_unlock(&shelf->lock);
}

hf_counters *hf_shelf_take(hf_shelf *shelf, const uint8_t id[HF_INSTANCE_ID_BYTES], uint64_t sequence) {
    g_mutex_lock(&shelf->lock);
    hf_counters *found = g_hash_table_lookup(shelf->by_id, id);
    if (found) unshelve(shelf, found);
    g_mutex_unlock(&shelf->lock);
    if (found && found->sequence != sequence) hf_counters_free(g_steal_pointer(&found));
    return found;
}
