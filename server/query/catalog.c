#include "query/catalog.h"

#include <string.h>

#include "query/imports.h"

static int by_service(const void *left, const void *right) {
    const hf_instance *a = ((const hf_release *)left)->first, *b = ((const hf_release *)right)->first;
    const int order = strcmp(a->identity.service, b->identity.service);
    return order ? order : hf_instance_compare_arrival(a, b);
}

static uint32_t metrics_of(const hf_instance *instance) {
    uint32_t metrics = instance->progress.has_peak ? 1U << HF_PEAK_BYTES : 0;
    for (hf_metric metric = 0; metric < HF_PEAK_BYTES; metric++)
        if (!hf_instance_lacks(instance, metric)) metrics |= 1U << metric;
    return metrics;
}

GArray *hf_catalog_releases(const hf_selection *selection) {
    GArray *releases = g_array_new(false, false, sizeof(hf_release));
    g_autoptr(GHashTable) positions = g_hash_table_new(NULL, NULL); /* Plus one. */
    const int64_t now_ms = hf_query_now_ms(selection->query);
    for (size_t i = 0; i < selection->count; i++) {
        const hf_instance *instance = selection->instances[i];
        guint position = GPOINTER_TO_UINT(g_hash_table_lookup(positions, GUINT_TO_POINTER(instance->release)));
        if (!position) {
            position = g_array_append_vals(releases, &(hf_release){.first = instance}, 1)->len;
            g_hash_table_insert(positions, GUINT_TO_POINTER(instance->release), GUINT_TO_POINTER(position));
        }
        hf_release *release = &g_array_index(releases, hf_release, position - 1);
        release->instances++;
        release->running += hf_instance_state(instance, now_ms) == HF_STATE_RUNNING;
        release->running_at_end +=
            !instance->identity.imported && hf_instance_is_running_at(instance, selection->range.to_ms, now_ms);
        release->imported += instance->identity.imported;
        release->metrics |= metrics_of(instance);
        release->last_seen_ms = MAX(release->last_seen_ms, instance->progress.end_ms);
    }
    g_array_sort(releases, by_service);
    return releases;
}

size_t hf_catalog_service_size(const GArray *releases, size_t start) {
    const hf_release *all = (const hf_release *)releases->data;
    size_t end = start;
    while (end < releases->len && all[end].first->service == all[start].first->service) end++;
    return end - start;
}
