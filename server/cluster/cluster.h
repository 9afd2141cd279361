/* This server's place in a cluster. All but opening, starting, stopping and closing is thread safe. */
#pragma once

#include <nats/nats.h>

#include "cluster/options.h"
#include "cluster/partition_state.h"
#include "ingest/ingest.h"
#include "naming/library.h"

typedef struct hf_cluster hf_cluster;

/* Keeps no pointer into `options`. Makes the streams that are missing, and fails as hf_connection_open and
 * hf_streams_open do. */
hf_status hf_cluster_open(hf_cluster **out, const hf_cluster_options *options, hf_store *store, hf_error *error);
/* Starts to replay the log into the writer and the library, and gives the way into the log. */
hf_intake hf_cluster_start(hf_cluster *cluster, hf_ingest *ingest, const hf_bounds *bounds, hf_library *library);
/* Cuts short whatever waits for NATS, now and later. */
void hf_cluster_hurry(hf_cluster *cluster);
/* Once nothing uses the intake or asks for a partition's state, and before the writer stops. */
void hf_cluster_stop(hf_cluster *cluster);
/* Takes NULL. */
void hf_cluster_close(hf_cluster *cluster);

natsConnection *hf_cluster_peek_connection(const hf_cluster *cluster);
/* The first token of every subject. The log uses NAME.log, NAME.tail, NAME.verdict, NAME.holder and NAME.want;
 * queries use NAME.read. */
const char *hf_cluster_name(const hf_cluster *cluster);
hf_partitions hf_cluster_held(const hf_cluster *cluster);

hf_partition_state hf_cluster_partition_state(hf_cluster *cluster, unsigned partition);
/* In any partition that it holds. */
bool hf_cluster_is_behind(hf_cluster *cluster);

/* Waits until the store has all that any server had acknowledged before the call, in those of `wanted` that are held.
 * Returns the ones for which that is so. Call it before opening a view. */
hf_partitions hf_cluster_catch_up(hf_cluster *cluster, hf_partitions wanted, int64_t timeout_ms);
