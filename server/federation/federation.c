#include "federation/internal.h"

hf_status hf_federation_start(hf_federation **out, hf_cluster *cluster, hf_store *store, hf_error *error) {
    hf_federation *federation = g_new(hf_federation, 1);
    *federation = (hf_federation){cluster, store, .id = hf_random_name()};
    federation->lender = hf_lender_start(federation);
    federation->sorter = hf_sorter_start(federation);
    const natsStatus status = natsConnection_Flush(hf_cluster_peek_connection(cluster));
    if (status) {
        hf_federation_stop(federation);
        return hf_fail(error, HF_ERR_IO, "NATS failed: %s", natsStatus_GetText(status));
    }
    *out = federation;
    return HF_OK;
}

void hf_federation_stop(hf_federation *federation) {
    if (!federation) return;
    hf_sorter_stop(federation->sorter);
    hf_lender_stop(federation->lender);
    g_free(federation);
}

static bool is_among(uint64_t partitions, const hf_identity *identity) {
    return hf_partitions_have(partitions, hf_partition_of(identity->service, identity->instance_id));
}

hf_share_filter hf_partitions_filter(hf_partitions shown) { return (hf_share_filter){is_among, shown}; }
