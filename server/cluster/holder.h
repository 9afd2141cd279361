/* A server listens on NAME.holder.PARTITION once it has caught up with the partition. It answers there how far an
 * instance has got, and NATS itself tells a sender when nobody listens. Thread safe. */
#pragma once

#include "cluster/streams.h"
#include "cluster/subscription.h"
#include "ingest/intake.h"

typedef struct {
    hf_streams *streams;
    hf_store *store;
} hf_holder;

/* `holder` must outlive the subscription. */
hf_subscription *hf_holder_listen(hf_holder *holder, unsigned partition);

/* `reply` gets a message only if no server holds the partition. */
void hf_holder_probe(hf_streams *streams, unsigned partition, const char *reply);

/* The answer may be a moment old. HF_ERR_FULL: no server gave one. */
hf_status hf_holder_find(hf_standing *out, hf_streams *streams, unsigned partition,
                         const uint8_t id[HF_INSTANCE_ID_BYTES], hf_error *error);
