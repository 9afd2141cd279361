/* A server's part in the queries of its cluster: it lends snapshots of its store to the others, and borrows theirs
 * (federation/loan.h). */
#pragma once

#include "cluster/cluster.h"
#include "store/share.h"

typedef struct hf_federation hf_federation;

/* Both must outlive it. HF_ERR_IO: it cannot subscribe. */
hf_status hf_federation_start(hf_federation **out, hf_cluster *cluster, hf_store *store, hf_error *error);
/* The loans that it took must have been closed. Takes NULL. */
void hf_federation_stop(hf_federation *federation);

/* The partitions whose figures this server is to give to monitors: those in which no older server is caught up.
 * Thread safe. */
hf_partitions hf_federation_reported(hf_federation *federation);
/* Shows the instances of those partitions. */
hf_share_filter hf_partitions_filter(hf_partitions shown);
