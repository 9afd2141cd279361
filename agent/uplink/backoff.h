/* When to try again after a failure. */
#pragma once

#include <glib.h>

#include "base/clock.h"

#define HF_BACKOFF_FIRST_NS (100 * HF_NS_PER_MS)
#define HF_BACKOFF_LONGEST_NS (15 * HF_NS_PER_S)

/* All zeros means that nothing has failed. */
typedef struct {
    int64_t ceiling_ns;
    int64_t retry_ns; /* On the monotonic clock. */
} hf_backoff;

/* The pause is between half the ceiling and all of it, so that a fleet does not come back in step. The ceiling grows
 * by half each time: a server that was away for a moment is tried again within about as long. */
static inline void hf_backoff_fail(hf_backoff *backoff, int64_t now_ns) {
    backoff->ceiling_ns = CLAMP(backoff->ceiling_ns * 3 / 2, HF_BACKOFF_FIRST_NS, HF_BACKOFF_LONGEST_NS);
    backoff->retry_ns = now_ns + (int64_t)(g_random_double_range(0.5, 1) * (double)backoff->ceiling_ns);
}
