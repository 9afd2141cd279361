/* Applying one push, once. */
#pragma once

#include "store/writer.h"

/* Applies the push within the writer's transaction, as having arrived at `now_ms`.
 * HF_ERR_MISMATCH, HF_ERR_MALFORMED and HF_ERR_LIMIT (see ingest/intake.h) change nothing, so the transaction can go
 * on. After any other failure it must be aborted. */
hf_status hf_ingest_apply(hf_ack *out, hf_writer *writer, const hf_push *push, int64_t now_ms, hf_error *error);
