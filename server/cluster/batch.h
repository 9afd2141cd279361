/* Entries of the streams of pushes, applied in one transaction with the bookmarks behind them. For one thread. */
#pragma once

#include "cluster/bookmarks.h"
#include "cluster/deletions.h"
#include "cluster/outcome.h"
#include "ingest/ingest.h"

typedef struct {
    unsigned stream;
    hf_fed fed; /* Without its bytes. */
    hf_entry entry;
    hf_push *push;       /* Of a held partition. */
    bool is_unreadable;  /* So a push may be missing. */
    bool is_history;     /* It was logged before this server started. */
    bool wants_state;    /* Once the batch is applied: its agent is to be asked for its whole state. */
    hf_outcome *outcome; /* Once the batch is applied, for a push or a deletion that had an effect. */
} hf_batch_item;

typedef struct {
    hf_partitions held;
    GArray *items;
    size_t size_bytes;
    bool has_data, deletes;

    hf_bookmarks bookmarks; /* These three are the result of applying it. */
    hf_partitions lost;
    GArray *deletions; /* NULL if the store was not written. */
} hf_batch;

void hf_batch_init(hf_batch *batch, hf_partitions held);
void hf_batch_fini(hf_batch *batch);

/* Takes over the bytes, and may wait for their pieces. False, with nothing added, if the server is stopping. */
bool hf_batch_add(hf_batch *batch, hf_streams *streams, unsigned stream, hf_fed fed);

/* Where only the bookmarks move, the store is written only if `must_save`. Fails as hf_ingest_run does, and can then be
 * tried again. */
hf_status hf_batch_apply(hf_batch *batch, hf_ingest *ingest, const hf_bookmarks *before, bool must_save,
                         hf_error *error);
