/* Private to the module. */
#pragma once

#include "federation/federation.h"
#include "federation/letter.h"

typedef struct hf_lender hf_lender;
typedef struct hf_sorter hf_sorter;

struct hf_federation {
    hf_cluster *cluster;
    hf_store *store;
    uint64_t id; /* New at each start. */
    hf_lender *lender;
    hf_sorter *sorter;
};

/* For a server or a loan. */
static inline uint64_t hf_random_name(void) { return (uint64_t)g_random_int() << 32 | g_random_int(); }

/* Shows the instances of those partitions. */
hf_share_filter hf_partitions_filter(hf_partitions shown);

/* offer.c: waits up to `wait_ms` for the store to have all that has been acknowledged. Take the snapshot after it. */
hf_offer hf_offer_make(hf_cluster *cluster, int64_t wait_ms);

/* lender.c */
hf_lender *hf_lender_start(const hf_federation *federation);
void hf_lender_stop(hf_lender *lender);

/* inbox.c: the one subscription for all loans' replies. */
hf_sorter *hf_sorter_start(const hf_federation *federation);
void hf_sorter_stop(hf_sorter *sorter);
