#include "summary/culling.h"

#include <string.h>

enum { SPARED_TREES = HF_MAX_SNAPSHOTS / 10 };

size_t hf_culling_victim(const hf_culling_candidate *candidates, size_t count, size_t peak) {
    size_t victim = 0, detailed = 0;
    for (size_t i = 0; i < count; i++) detailed += candidates[i].is_detailed;
    const bool spares_trees = detailed <= SPARED_TREES;
    uint64_t least_gap = 0;
    for (size_t i = 1; i + 1 < count; i++) {
        const uint64_t gap = candidates[i + 1].position - candidates[i - 1].position;
        const bool is_better = gap < least_gap || (gap == least_gap && spares_trees && candidates[victim].is_detailed);
        if (i == peak || (victim && !is_better)) continue;
        victim = i;
        least_gap = gap;
    }
    return victim;
}

void hf_culling_halve(bool out_is_culled[HF_MAX_SNAPSHOTS], hf_culling_candidate candidates[HF_MAX_SNAPSHOTS],
                      size_t peak) {
    uint8_t indices[HF_MAX_SNAPSHOTS];
    for (size_t i = 0; i < HF_MAX_SNAPSHOTS; i++) {
        indices[i] = (uint8_t)i;
        out_is_culled[i] = false;
    }
    for (size_t count = HF_MAX_SNAPSHOTS; count > HF_MAX_SNAPSHOTS / 2; count--) {
        const size_t victim = hf_culling_victim(candidates, count, peak), later = count - victim - 1;
        out_is_culled[indices[victim]] = true;
        memmove(&candidates[victim], &candidates[victim + 1], later * sizeof *candidates);
        memmove(&indices[victim], &indices[victim + 1], later);
        peak -= victim < peak;
    }
}
