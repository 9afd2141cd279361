/* Which of a leak suspect's stacks grew most. That takes two readings of an instance's whole heap, so suspects that
 * grew fastest on the same instance and over the same window share them. */
#include "query/leaks.h"

#include <math.h>

#include "query/history.h"

static int by_readings(const void *left, const void *right) {
    const hf_suspect *a = *(hf_suspect *const *)left, *b = *(hf_suspect *const *)right;
    if (a->fastest != b->fastest) return (uintptr_t)a->fastest < (uintptr_t)b->fastest ? -1 : 1;
    const hf_range x = a->fastest_window, y = b->fastest_window;
    if (x.from_ms != y.from_ms) return x.from_ms < y.from_ms ? -1 : 1;
    return (x.to_ms > y.to_ms) - (x.to_ms < y.to_ms);
}

static hf_status add_stacks(hf_profile *stacks, hf_query *query, const hf_instance *instance, int64_t time_ms,
                            double weight, hf_error *error) {
    hf_profile rows = {0};
    hf_span reading;
    const hf_status status = hf_history_live(&rows, &reading, query, instance, time_ms, error);
    for (size_t i = 0; i < rows.count; i++)
        hf_tally_add_weighted(hf_profile_at(stacks, rows.rows[i].stack, 0), &rows.rows[i].tally, weight);
    hf_profile_fini(&rows);
    return status;
}

typedef struct {
    hf_suspect *suspect;
    double most_bytes;
} search;

static hf_status find_together(hf_suspect *const *suspects, size_t count, hf_query *query, hf_sites *sites,
                               hf_error *error) {
    g_autoptr(GHashTable) by_function = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (size_t i = 0; i < count; i++)
        g_hash_table_insert(by_function, GUINT_TO_POINTER(suspects[i]->function),
                            g_memdup2(&(search){suspects[i], -INFINITY}, sizeof(search)));
    const hf_suspect *first = suspects[0];
    hf_profile growth = {0};
    hf_status status = add_stacks(&growth, query, first->fastest, first->fastest_window.to_ms, 1, error);
    if (!status) status = add_stacks(&growth, query, first->fastest, first->fastest_window.from_ms, -1, error);
    for (size_t i = 0; !status && i < growth.count; i++) {
        const hf_site *site;
        status = hf_sites_get(&site, sites, growth.rows[i].stack, error);
        search *s = status ? NULL : g_hash_table_lookup(by_function, GUINT_TO_POINTER(site->frames[0]->function));
        if (!s || growth.rows[i].tally.bytes <= s->most_bytes) continue;
        s->most_bytes = growth.rows[i].tally.bytes;
        s->suspect->site = site;
    }
    hf_profile_fini(&growth);
    return status;
}

hf_status hf_leaks_find_sites(const hf_leaks *leaks, size_t count, hf_query *query, hf_sites *sites, hf_error *error) {
    if (!count) return HF_OK;
    g_autofree hf_suspect **suspects = g_memdup2(leaks->suspects, count * sizeof(hf_suspect *));
    qsort(suspects, count, sizeof(hf_suspect *), by_readings);
    hf_status status = HF_OK;
    for (size_t first = 0, end = 0; !status && first < count; first = end) {
        while (end < count && by_readings(&suspects[first], &suspects[end]) == 0) end++;
        status = find_together(suspects + first, end - first, query, sites, error);
    }
    return status;
}
