/* Keeps the snapshots of a file within what a push can hold, however many it has. */
#pragma once

#include "summary/snapshot.h"
#include "summary/timeline.h"

/* Of a tree with more, only the rows that hold at least this part of its bytes are kept. */
enum { HF_MAX_SNAPSHOT_ROWS = 2048 };

/* Makes the snapshot a detailed one. Its `live` must be set. */
void hf_snapshot_detail(hf_snapshot *snapshot, const hf_profile *rows);

/* Call after each addition. Past the limit it removes one where they lie closest: never the first, the last, the
 * highest or that at `*spared`, which it keeps up to date. `spared` may be NULL, or hold SIZE_MAX for none. */
void hf_snapshots_thin(hf_snapshots *list, hf_axis axis, size_t *spared);
