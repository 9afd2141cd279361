/* The thread that replays the streams of pushes into the store. Thread safe. */
#pragma once

#include "cluster/bookmarks.h"
#include "cluster/partition_state.h"
#include "ingest/ingest.h"

typedef struct hf_replay hf_replay;

/* Goes on from the store's bookmarks. */
hf_replay *hf_replay_start(hf_streams *streams, hf_partitions held, const hf_bookmarks *bookmarks, hf_store *store,
                           hf_ingest *ingest);
/* The streams must be stopping. */
void hf_replay_stop(hf_replay *replay);

/* As hf_cluster_partition_state and hf_cluster_catch_up. */
hf_partition_state hf_replay_state(hf_replay *replay, unsigned partition);
hf_partitions hf_replay_catch_up(hf_replay *replay, hf_partitions wanted, int64_t timeout_ms);
