/* Private to the module. */
#pragma once

#include "federation/federation.h"
#include "federation/letter.h"

typedef struct hf_lender hf_lender;
typedef struct hf_roster hf_roster;

struct hf_federation {
    hf_cluster *cluster;
    hf_store *store;
    uint64_t id; /* New at each start, and lower for a server that has run longer. */
    hf_lender *lender;
    hf_roster *roster;
};

/* offer.c: waits up to `wait_ms` for the store to have all that has been acknowledged. Take the snapshot after it. */
hf_offer hf_offer_make(hf_cluster *cluster, int64_t wait_ms);

/* lender.c. Stop it whether it fails or not. */
hf_status hf_lender_start(hf_lender **out, const hf_federation *federation, hf_error *error);
void hf_lender_stop(hf_lender *lender);

/* roster.c */
hf_status hf_roster_start(hf_roster **out, const hf_federation *federation, hf_error *error);
void hf_roster_stop(hf_roster *roster); /* Takes NULL. */
hf_partitions hf_roster_reported(hf_roster *roster);
