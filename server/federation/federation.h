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
