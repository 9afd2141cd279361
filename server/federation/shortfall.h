/* What an answer from a cluster lacks. */
#pragma once

#include "cluster/partitions.h"

typedef struct {
    hf_partitions missing; /* No server answered for them. */
    hf_partitions behind;  /* Their server could not show that it has all of the log. */
    hf_partitions lost;    /* Some of their log expired before their server read it. */
    int64_t complete_ms;   /* Those that are behind have what was logged until then. Zero if that is not known. */
    int64_t lost_from_ms, lost_to_ms;
} hf_shortfall;

/* As it bears on an answer about the time after `from_ms`. */
hf_shortfall hf_shortfall_after(hf_shortfall shortfall, int64_t from_ms);
/* In ASCII, with no full stop; release it with g_free. NULL if nothing is lacking. */
char *hf_shortfall_describe(hf_shortfall shortfall);
