/* Takes what Pyroscope's clients send, and keeps their heap profiles as running instances. docs/pyroscope.md has the
 * rules. Thread safe. */
#pragma once

#include "ingest/intake.h"
#include "pyroscope/form.h"

typedef struct hf_receiver hf_receiver;

/* The intake must outlive it. */
hf_receiver *hf_receiver_new(const hf_intake *intake);
void hf_receiver_free(hf_receiver *receiver);

typedef struct {
    enum { HF_VIA_FORM, HF_VIA_PUSHER, HF_VIA_PUSHER_JSON } protocol;
    hf_form_head head; /* Only for a form. */
    hf_slice body;
    bool is_packed; /* The body as a whole. */
    const char *peer;
} hf_delivery;

/* Returns once all that it keeps is durable. Profiles of other types and formats are no failure.
 * HF_ERR_MALFORMED, HF_ERR_MISMATCH, HF_ERR_LIMIT: sending it again will not help. HF_ERR_FULL, HF_ERR_IO,
 * HF_ERR_QUOTA: it may. */
hf_status hf_receiver_take(hf_receiver *receiver, const hf_delivery *delivery, hf_error *error);

/* What became of a profile. A request that cannot be taken apart is one refusal. */
typedef enum {
    HF_FATE_STORED,
    HF_FATE_DUPLICATE,
    HF_FATE_OTHER_TYPE,
    HF_FATE_OTHER_FORMAT,
    HF_FATE_REFUSED,
    HF_FATE_COUNT
} hf_fate;

#define HF_FATE_NAMES "stored", "duplicate", "other_type", "other_format", "refused"

/* By fate, since the receiver was made. */
const _Atomic uint64_t *hf_receiver_peek_counts(const hf_receiver *receiver);
