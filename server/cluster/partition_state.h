#pragma once

#include <stdbool.h>
#include <stdint.h>

/* How far the store has followed the log, for one partition. All zeros if this server does not hold it. */
typedef struct {
    bool is_held;
    bool is_caught_up;        /* It has all that was logged until a few seconds ago. */
    int64_t complete_ms;      /* Unix time until which it has what was logged, or zero if that is not known. */
    uint64_t behind_messages; /* Known to be in the log and not yet applied, with those of its stream's others. */
    /* Both zero, or the Unix times between which some of the log expired unread. Data from then is incomplete. */
    int64_t lost_from_ms, lost_to_ms;
} hf_partition_state;
