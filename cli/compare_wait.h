/* Asking for a comparison, once or until it is conclusive. */
#pragma once

#include "cli/client.h"

typedef struct {
    int64_t timeout_ns, interval_ns;
    int64_t first_look;
} hf_wait_plan;

/* As hf_client_get, but an answer without a known verdict is HF_ERR_MISMATCH. */
hf_status hf_compare_ask(json_t **out, hf_client *client, const GString *parameters, hf_error *error);

/* Gives the first conclusive answer, or the inconclusive one at the time limit, and tells of its progress on stderr.
 * `parameters` has no `look`. A side with no data, a busy server and one that has gone away after answering are
 * failures only if they last until the time limit. */
hf_status hf_compare_wait(json_t **out, hf_client *client, const GString *parameters, const hf_wait_plan *plan,
                          hf_error *error);
