/* A cluster's intake: it admits what a server is sent, logs it, and answers as a server on its own would. */
#pragma once

#include "cluster/streams.h"
#include "ingest/intake.h"
#include "store/bounds.h"

typedef struct hf_gate hf_gate;

/* `store` has the `held` partitions. Its contents and `bounds` decide whether there is room for a newcomer. */
hf_gate *hf_gate_new(hf_streams *streams, hf_partitions held, hf_store *store, const hf_bounds *bounds);
/* Nothing may be under way. */
void hf_gate_free(hf_gate *gate);

hf_intake hf_gate_intake(hf_gate *gate);
