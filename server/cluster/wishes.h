/* Instances that are to be asked for their whole state. One server may lack what a delta builds on while another has
 * already acknowledged it, and the instance's next push can come to any server, so all hear of it. Thread safe. */
#pragma once

#include "cluster/streams.h"
#include "wire/push.h"

typedef struct hf_wishes hf_wishes;

hf_wishes *hf_wishes_new(hf_streams *streams);
void hf_wishes_free(hf_wishes *wishes);

typedef struct {
    uint8_t id[HF_INSTANCE_ID_BYTES];
    uint64_t last_sequence;
} hf_delta;

/* The delta that this server logged with that token has been acknowledged. It is remembered for some seconds. */
void hf_wishes_remember(hf_wishes *wishes, uint64_t token, const hf_delta *delta);
/* A server could not apply it. */
void hf_wishes_make(hf_wishes *wishes, uint64_t token);

/* Whether to answer the push with HF_ACK_NEED_STATE. Each wish is granted once. */
bool hf_wishes_take(hf_wishes *wishes, const hf_push *push);
