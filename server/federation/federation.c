#include "federation/internal.h"

#include "base/clock.h"

enum { RANDOM_BITS = 20 };

hf_status hf_federation_start(hf_federation **out, hf_cluster *cluster, hf_store *store, hf_error *error) {
    hf_federation *federation = g_new(hf_federation, 1);
    *federation = (hf_federation){
        cluster, store, .id = (uint64_t)hf_clock_unix_ms() << RANDOM_BITS | g_random_int() >> (32 - RANDOM_BITS)};
    hf_status status = hf_lender_start(&federation->lender, federation, error);
    if (!status) status = hf_roster_start(&federation->roster, federation, error);
    if (status)
        hf_federation_stop(federation);
    else
        *out = federation;
    return status;
}

void hf_federation_stop(hf_federation *federation) {
    if (!federation) return;
    hf_roster_stop(federation->roster);
    hf_lender_stop(federation->lender);
    g_free(federation);
}

hf_partitions hf_federation_reported(hf_federation *federation) { return hf_roster_reported(federation->roster); }

static bool is_among(uint64_t partitions, const hf_identity *identity) {
    return hf_partitions_have(partitions, hf_partition_of(identity->service, identity->instance_id));
}

hf_share_filter hf_partitions_filter(hf_partitions shown) { return (hf_share_filter){is_among, shown}; }
