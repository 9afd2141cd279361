#include "federation/internal.h"

/* No query waits for a partition that has more than this to replay. */
enum { NEARBY_MESSAGES = 10000 };

static hf_partitions find_nearby(hf_cluster *cluster) {
    hf_partitions set = 0;
    for (unsigned i = 0; i < HF_PARTITION_COUNT; i++) {
        const hf_partition_state state = hf_cluster_partition_state(cluster, i);
        if (state.is_caught_up || state.behind_messages <= NEARBY_MESSAGES) set |= (hf_partitions)1 << i;
    }
    return set;
}

hf_offer hf_offer_make(hf_cluster *cluster, int64_t wait_ms) {
    hf_offer offer = {hf_cluster_held(cluster), hf_cluster_catch_up(cluster, find_nearby(cluster), wait_ms),
                      .complete_ms = INT64_MAX, .lost_from_ms = INT64_MAX};
    for (unsigned i = 0; i < HF_PARTITION_COUNT; i++) {
        const hf_partition_state state = hf_cluster_partition_state(cluster, i);
        if (hf_partitions_have(offer.held & ~offer.fresh, i))
            offer.complete_ms = MIN(offer.complete_ms, state.complete_ms);
        if (!state.lost_to_ms) continue;
        offer.holed |= (hf_partitions)1 << i;
        offer.lost_from_ms = MIN(offer.lost_from_ms, state.lost_from_ms);
        offer.lost_to_ms = MAX(offer.lost_to_ms, state.lost_to_ms);
    }
    return offer;
}
