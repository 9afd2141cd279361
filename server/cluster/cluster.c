#include "cluster/cluster.h"

#include <glib.h>

#include "base/clock.h"
#include "cluster/connection.h"

struct hf_cluster {
    natsConnection *connection;
    char *name;
    hf_partitions held;
};

hf_status hf_cluster_open(hf_cluster **out, const hf_cluster_options *options, hf_error *error) {
    natsConnection *connection;
    const hf_status status = hf_connection_open(&connection, options, error);
    if (status) return status;
    *out = g_new(hf_cluster, 1);
    **out = (hf_cluster){connection, g_strdup(options->name), options->partitions};
    return HF_OK;
}

void hf_cluster_close(hf_cluster *cluster) {
    if (!cluster) return;
    hf_connection_close(cluster->connection);
    g_free(cluster->name);
    g_free(cluster);
}

natsConnection *hf_cluster_peek_connection(const hf_cluster *cluster) { return cluster->connection; }

const char *hf_cluster_name(const hf_cluster *cluster) { return cluster->name; }

hf_partitions hf_cluster_held(const hf_cluster *cluster) { return cluster->held; }

hf_partition_state hf_cluster_partition_state(hf_cluster *cluster, unsigned partition) {
    if (!hf_partitions_have(cluster->held, partition)) return (hf_partition_state){0};
    return (hf_partition_state){.is_held = true, .is_caught_up = true, .complete_ms = hf_clock_unix_ms()};
}

hf_partitions hf_cluster_catch_up(hf_cluster *cluster, hf_partitions wanted, int64_t timeout_ms) {
    (void)timeout_ms;
    return wanted & cluster->held;
}
