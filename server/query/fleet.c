#include "query/fleet.h"

#include "query/internal.h"
#include "query/rows.h"
#include "store/share.h"

typedef struct {
    hf_query *query;
    const GPtrArray *members; /* The selected instances of one release in one store. */
    hf_scan scan;
    hf_error *error;
    hf_horizons horizons; /* Behind them, only the members' own blocks are whole. */
} release;

/* The members' own blocks in (from, to], but for those that the release's roll-ups of `rolled` hold. */
static hf_status scan_members(const release *r, int64_t from_ms, int64_t to_ms, hf_level rolled) {
    hf_status status = HF_OK;
    for (guint i = 0; !status && i < r->members->len; i++) {
        const hf_instance *member = r->members->pdata[i];
        hf_scan scan = r->scan;
        scan.from_ms = MAX(from_ms, member->progress.rolled_ms[rolled]);
        scan.to_ms = to_ms;
        if (scan.from_ms >= MIN(to_ms, member->progress.end_ms)) continue;
        status = hf_rows_scan(r->query, member, HF_READ_RANGE, scan, r->error);
    }
    return status;
}

static hf_status scan_release(const release *r, hf_level level, int64_t from_ms, int64_t to_ms) {
    if (from_ms >= to_ms) return HF_OK;
    if (level == HF_LEVEL_PUSH) return scan_members(r, from_ms, to_ms, HF_LEVEL_PUSH);
    int64_t rolled_ms = 0, first_end_ms = INT64_MAX;
    for (guint i = 0; i < r->members->len; i++) {
        const hf_progress *progress = &((const hf_instance *)r->members->pdata[i])->progress;
        rolled_ms = MAX(rolled_ms, progress->rolled_ms[level]);
        first_end_ms = MIN(first_end_ms, progress->first_end_ms);
    }
    const int64_t width_ms = hf_level_width_ms(level);
    const int64_t start_ms = MAX(hf_level_window_ms(level, MAX(from_ms, hf_horizons_cut_ms(&r->horizons, level))),
                                 hf_level_window_ms(level, first_end_ms) - width_ms);
    const int64_t end_ms = MIN(to_ms / width_ms * width_ms, rolled_ms);
    if (start_ms >= end_ms) return scan_release(r, level - 1, from_ms, to_ms);

    hf_status status = scan_release(r, level - 1, from_ms, start_ms);
    hf_scan window = r->scan;
    window.coarsest = level;
    window.last_window_ms = end_ms;
    for (window.to_ms = start_ms + width_ms; !status && window.to_ms <= end_ms; window.to_ms += width_ms)
        status = hf_rows_scan(r->query, r->members->pdata[0], HF_READ_RELEASE, window, r->error);
    if (!status) status = scan_members(r, start_ms, end_ms, level);
    return status ? status : scan_release(r, level - 1, end_ms, to_ms);
}

hf_status hf_fleet_scan(const hf_selection *selection, unsigned parts, hf_block_fn visit, void *context,
                        hf_error *error) {
    hf_view *view = hf_query_view(selection->query);
    g_autoptr(GHashTable) by_release = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) releases = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    for (size_t i = 0; i < selection->count; i++) {
        const hf_instance *instance = selection->instances[i];
        void *number =
            GSIZE_TO_POINTER((size_t)instance->release * HF_MAX_SOURCES + hf_view_origin(view, instance).source);
        GPtrArray *members = g_hash_table_lookup(by_release, number);
        if (!members) {
            g_hash_table_insert(by_release, number, members = g_ptr_array_new());
            g_ptr_array_add(releases, members);
        }
        g_ptr_array_add(members, (void *)instance);
    }
    /* Without a given start, a window that begins before the first data is whole too. */
    const int64_t from_ms = MAX(selection->given.from_ms, 0);
    hf_status status = HF_OK;
    for (guint i = 0; !status && i < releases->len; i++) {
        release r = {selection->query,
                     releases->pdata[i],
                     {.coarsest = HF_LEVEL_DAY, .parts = parts, .visit = visit, .context = context},
                     .error = error};
        const hf_instance *member = r.members->pdata[0];
        const bool is_partial = g_hash_table_contains(selection->partial_releases, GUINT_TO_POINTER(member->release)) ||
                                hf_view_origin(view, member).hides_peers;
        status = hf_view_horizons(&r.horizons, view, member->service, error);
        if (!status)
            status = scan_release(&r, is_partial ? HF_LEVEL_PUSH : HF_LEVEL_DAY, from_ms, selection->range.to_ms);
    }
    return status;
}
