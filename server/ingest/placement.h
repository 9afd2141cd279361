/* Where a push belongs in its instance's sequence, and on the server's clock. Pure functions. */
#pragma once

#include "store/records.h"

typedef enum {
    HF_PLACE_NEXT,      /* It follows the last one applied. */
    HF_PLACE_AFTER_GAP, /* Some before it never came. */
    HF_PLACE_IN_GAP,    /* It is one of those that never came. */
    HF_PLACE_APPLIED,   /* All of it has been applied. */
    HF_PLACE_OVERLAP,   /* Part of it has, and it cannot be split. */
    HF_PLACE_AFTER_END, /* The instance has sent its last state. */
} hf_place;

/* `progress` is all zeros for a new instance. */
hf_place hf_place_of(const hf_progress *progress, const hf_push *push);

/* Neither the next push's end nor the instance's first arrival lies after this. It is `now_ms`, unless the server's
 * clock has been set back. */
int64_t hf_place_latest_ms(const hf_progress *progress, int64_t now_ms);

/* Records a push that is next, after a gap or in one, and sets the times and ages of its span. Spans never run
 * backwards or past `now_ms`, whatever the host's clock does. */
void hf_place_record(hf_span *out_span, hf_progress *progress, const hf_push *push, int64_t now_ms);
