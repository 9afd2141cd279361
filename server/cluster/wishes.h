/* Instances that are to be asked for their whole state. One server may lack what a delta builds on while another has
 * already acknowledged it, and the instance's next push can come to any server, so all hear of it. Thread safe. */
#pragma once

#include "cluster/streams.h"
#include "wire/push.h"

typedef struct hf_wishes hf_wishes;

hf_wishes *hf_wishes_new(hf_streams *streams);
void hf_wishes_free(hf_wishes *wishes);

/* Tells all servers that the push after this one should be complete. */
void hf_wish_for_state(hf_streams *streams, const hf_push *push);

/* Whether to answer the push with HF_ACK_NEED_STATE. Each wish is granted once. */
bool hf_wishes_take(hf_wishes *wishes, const hf_push *push);
