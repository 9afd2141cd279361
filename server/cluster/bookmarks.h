/* How far each partition has been replayed, and what was missed on the way. Kept in the store, with the data. */
#pragma once

#include "cluster/feed.h"
#include "store/writer.h"

typedef struct {
    hf_position position;
    int64_t complete_ms;              /* The latest time of an entry up to there. */
    int64_t lost_from_ms, lost_to_ms; /* Both zero, or one range over all that was missed. */
} hf_bookmark;

typedef struct {
    hf_bookmark partitions[HF_PARTITION_COUNT];
} hf_bookmarks;

/* All zeros for a store that has never replayed. HF_ERR_IO. */
hf_status hf_bookmarks_load(hf_bookmarks *out, hf_view *view, hf_error *error);
hf_status hf_bookmarks_save(hf_writer *writer, const hf_bookmarks *bookmarks, hf_error *error);

/* Something that arrived after its `complete_ms`, and by `to_ms`, is missing. */
void hf_bookmark_lose(hf_bookmark *bookmark, int64_t to_ms);

/* Moves those of `held` that are in the stream, and are not past the entry already. Returns the ones that moved, and
 * adds to `lost` those that skipped something. */
hf_partitions hf_bookmarks_pass(hf_bookmarks *bookmarks, hf_partitions *lost, hf_partitions held, unsigned stream,
                                const hf_fed *fed, int64_t time_ms);
