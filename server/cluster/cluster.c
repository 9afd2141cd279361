#include "cluster/cluster.h"

#include "cluster/connection.h"
#include "cluster/gate.h"
#include "cluster/names.h"
#include "cluster/replay.h"

/* An answer without some names is still right, so it does not wait long for them. */
enum { NAMES_PATIENCE_MS = 1000 };

struct hf_cluster {
    hf_streams streams;
    hf_partitions held;
    hf_store *store;
    hf_bookmarks bookmarks; /* These two as they were at the start. */
    hf_position names_position;
    hf_replay *replay;
    hf_names_log *names;
    hf_gate *gate;
};

static hf_status load_positions(hf_cluster *cluster, hf_error *error) {
    hf_view *view;
    hf_status status = hf_view_new(&view, cluster->store, error);
    if (status) return status;
    status = hf_bookmarks_load(&cluster->bookmarks, view, error);
    if (!status) status = hf_names_log_load(&cluster->names_position, view, error);
    hf_view_free(view);
    return status;
}

hf_status hf_cluster_open(hf_cluster **out, const hf_cluster_options *options, hf_store *store, hf_error *error) {
    natsConnection *connection;
    hf_status status = hf_connection_open(&connection, options, error);
    if (status) return status;
    hf_cluster *cluster = g_new(hf_cluster, 1);
    *cluster = (hf_cluster){.held = options->partitions, .store = store};
    status = hf_streams_open(&cluster->streams, connection, options, error);
    if (!status) status = load_positions(cluster, error);
    if (status)
        hf_cluster_close(cluster);
    else
        *out = cluster;
    return status;
}

hf_intake hf_cluster_start(hf_cluster *cluster, hf_ingest *ingest, const hf_bounds *bounds, hf_library *library) {
    cluster->gate = hf_gate_new(&cluster->streams, cluster->held, cluster->store, bounds);
    cluster->replay = hf_replay_start(&cluster->streams, cluster->held, &cluster->bookmarks, cluster->store, ingest);
    cluster->names = hf_names_log_start(&cluster->streams, cluster->names_position, ingest, library);
    return hf_gate_intake(cluster->gate);
}

void hf_cluster_hurry(hf_cluster *cluster) { cluster->streams.is_stopping = true; }

void hf_cluster_stop(hf_cluster *cluster) {
    hf_cluster_hurry(cluster);
    hf_gate_free(cluster->gate);
    hf_replay_stop(cluster->replay);
    hf_names_log_stop(cluster->names);
}

void hf_cluster_close(hf_cluster *cluster) {
    if (!cluster) return;
    hf_streams_close(&cluster->streams);
    hf_connection_close(cluster->streams.connection);
    g_free(cluster);
}

natsConnection *hf_cluster_peek_connection(const hf_cluster *cluster) { return cluster->streams.connection; }

const char *hf_cluster_name(const hf_cluster *cluster) { return cluster->streams.name; }

hf_partitions hf_cluster_held(const hf_cluster *cluster) { return cluster->held; }

hf_partition_state hf_cluster_partition_state(hf_cluster *cluster, unsigned partition) {
    return hf_replay_state(cluster->replay, partition);
}

bool hf_cluster_is_behind(hf_cluster *cluster) {
    for (unsigned partition = 0; partition < HF_PARTITION_COUNT; partition++) {
        const hf_partition_state state = hf_cluster_partition_state(cluster, partition);
        if (state.is_held && !state.is_caught_up) return true;
    }
    return false;
}

hf_partitions hf_cluster_catch_up(hf_cluster *cluster, hf_partitions wanted, int64_t timeout_ms) {
    const hf_partitions caught_up = hf_replay_catch_up(cluster->replay, wanted, timeout_ms);
    if (caught_up) hf_names_log_catch_up(cluster->names, MIN(timeout_ms, NAMES_PATIENCE_MS));
    return caught_up;
}
