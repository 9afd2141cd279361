/* What a server is told of its cluster. */
#pragma once

#include "cluster/partitions.h"

typedef struct {
    const char *const *urls; /* Of NATS servers, ending with NULL. NULL for a server on its own. */
    const char *name;        /* Begins every subject and stream, so that clusters can share a NATS account. */
    hf_partitions partitions;
    void (*give_up)(void); /* Called, on any thread, if the server cannot go on. */

    /* Each may be NULL. */
    const char *user, *password_file, *token_file, *credentials_file;
    const char *ca_file, *certificate_file, *key_file;

    /* For the streams, if this server is the one to create them. */
    int replicas; /* Zero: three if NATS is a cluster, else one. */
    int64_t keep_ns;
    uint64_t max_bytes; /* Zero: no limit. */
} hf_cluster_options;
