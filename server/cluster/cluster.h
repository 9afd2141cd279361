/* This server's place in a cluster. All but opening and closing is thread safe. */
#pragma once

#include <nats/nats.h>

#include "cluster/options.h"

typedef struct hf_cluster hf_cluster;

/* Keeps no pointer into `options`. Fails as hf_connection_open does. */
hf_status hf_cluster_open(hf_cluster **out, const hf_cluster_options *options, hf_error *error);
/* Takes NULL. */
void hf_cluster_close(hf_cluster *cluster);

natsConnection *hf_cluster_peek_connection(const hf_cluster *cluster);
/* The first token of every subject. The log uses NAME.log, NAME.tail, NAME.verdict and NAME.want. */
const char *hf_cluster_name(const hf_cluster *cluster);
hf_partitions hf_cluster_held(const hf_cluster *cluster);

/* How far the store has followed the log, for one partition. All zeros if this server does not hold it. */
typedef struct {
    bool is_held;
    bool is_caught_up;        /* It has all that was logged until a few seconds ago. */
    int64_t complete_ms;      /* Unix time until which it has what was logged, or zero if that is not known. */
    uint64_t behind_messages; /* Known to be in the log and not yet applied, with those of its stream's others. */
    /* Both zero, or the Unix times between which some of the log expired unread. Data from then is incomplete. */
    int64_t lost_from_ms, lost_to_ms;
} hf_partition_state;

hf_partition_state hf_cluster_partition_state(hf_cluster *cluster, unsigned partition);

/* Waits until the store has all that any server had acknowledged before the call, in those of `wanted` that are held.
 * Returns the ones for which that is so. Call it before opening a view. */
hf_partitions hf_cluster_catch_up(hf_cluster *cluster, hf_partitions wanted, int64_t timeout_ms);
