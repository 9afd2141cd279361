/* Thinning a history of levels. Nothing here allocates. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "summary/snapshot.h"

typedef struct {
    uint64_t position; /* It does not fall from one to the next. */
    bool is_detailed;
} hf_culling_candidate;

/* The snapshot to remove next: the one whose two neighbours are closest together, and never the first, the last or that
 * at `peak`. Once few are detailed, a plain one goes before its equals, or even input could lose every tree. There are
 * at least four. */
size_t hf_culling_victim(const hf_culling_candidate *candidates, size_t count, size_t peak);

/* Marks half of a full history, one victim at a time. Overwrites `candidates`. */
void hf_culling_halve(bool out_is_culled[HF_MAX_SNAPSHOTS], hf_culling_candidate candidates[HF_MAX_SNAPSHOTS],
                      size_t peak);
