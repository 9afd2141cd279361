#include "formats/snapshots.h"

#include <string.h>

#include "summary/culling.h"

void hf_snapshot_detail(hf_snapshot *snapshot, const hf_profile *rows) {
    size_t count = 0;
    for (size_t i = 0; i < rows->count; i++) count += !hf_tally_is_empty(&rows->rows[i].tally);
    const double least_bytes = count > HF_MAX_SNAPSHOT_ROWS ? (snapshot->live.bytes + 1) / HF_MAX_SNAPSHOT_ROWS : 0;
    for (size_t i = 0; i < rows->count; i++) {
        const hf_row *row = &rows->rows[i];
        if (!hf_tally_is_empty(&row->tally) && row->tally.bytes >= least_bytes)
            *hf_profile_at(&snapshot->rows, row->stack, row->size_class) = row->tally;
    }
}

void hf_snapshots_thin(hf_snapshots *list, hf_axis axis, size_t *spared) {
    if (list->count <= HF_MAX_SNAPSHOTS) return;
    hf_culling_candidate candidates[HF_MAX_SNAPSHOTS + 1];
    size_t indices[HF_MAX_SNAPSHOTS + 1] = {0}, count = 0, highest = 0;
    for (size_t i = 0; i <= HF_MAX_SNAPSHOTS; i++) {
        const hf_snapshot *item = &list->items[i];
        if (spared && i == *spared && i && i < HF_MAX_SNAPSHOTS) continue;
        if (item->live.bytes > list->items[indices[highest]].live.bytes) highest = count;
        indices[count] = i;
        candidates[count++] =
            (hf_culling_candidate){hf_axis_position(axis, item->age_ns, item->traffic_bytes), item->rows.count > 0};
    }
    const size_t victim = indices[hf_culling_victim(candidates, count, highest)];
    hf_profile_fini(&list->items[victim].rows);
    memmove(&list->items[victim], &list->items[victim + 1], (--list->count - victim) * sizeof *list->items);
    if (spared && *spared != SIZE_MAX && *spared > victim) --*spared;
}
