/* The requests of push.v1.PusherService/Push: series of labels, each with its profiles, in protobuf or JSON. */
#pragma once

#include "pyroscope/upload.h"

/* Visits the profiles once the whole request is known to be sound, and goes on past one that is refused.
 * HF_ERR_MALFORMED, HF_ERR_LIMIT; or the visitor's first failure, unless a later one is worth trying again. */
hf_status hf_pusher_read(hf_slice body, bool is_json, hf_upload_fn visit, void *context, hf_error *error);
