/* Private to the module: finding servers for all partitions, and dividing the partitions among them. */
#pragma once

#include "federation/inbox.h"

typedef struct {
    uint64_t server;
    hf_offer offer;
    hf_partitions taken;
} hf_bid;

typedef struct {
    GArray *bids; /* Of hf_bid. The first is this server's. */
    bool has_asked_all;
    hf_shortfall shortfall;
} hf_roll_call;

/* Fails as the inbox does. End it whether it fails or not. */
hf_status hf_roll_call_take(hf_roll_call *out, hf_inbox *inbox, hf_error *error);
/* Has the servers drop their snapshots. Takes all zeros. */
void hf_roll_call_end(hf_roll_call *call, hf_inbox *inbox);
