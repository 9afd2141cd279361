/* Applying one push, once. */
#pragma once

#include "store/writer.h"

/* Applies the push within the writer's transaction, as having arrived at `now_ms`.
 * HF_ERR_MISMATCH, HF_ERR_MALFORMED and HF_ERR_LIMIT (see ingest/intake.h) change nothing, so the transaction can go
 * on. After any other failure it must be aborted. */
hf_status hf_ingest_apply(hf_ack *out, hf_writer *writer, const hf_push *push, int64_t now_ms, hf_error *error);

static inline bool hf_is_an_agents(const hf_push *push) {
    return !push->identity.imported && !(push->identity.lacks & HF_LACKS_AGENT);
}

/* The same for a push that another store may have acknowledged, so that it will not come again. If an agent's next
 * delta uses stacks that this store lacks, they count under [other]. `out_wants_state` says that the agent's next push
 * had better be complete. */
hf_status hf_ingest_replay(hf_ack *out, bool *out_wants_state, hf_writer *writer, const hf_push *push, int64_t now_ms,
                           hf_error *error);
