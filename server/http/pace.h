/* Keeping heavy queries out of the way. Queries start in a few lanes. One that runs long gives its lane to the next,
 * and from then on takes turns with the other heavy ones on fewer cores than there are. Each holds its memory
 * meanwhile, so when that runs short all but the oldest give way: they drop their work, and start over in order. */
#pragma once

#include <glib.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/status.h"

enum { HF_MAX_HEAVY_QUERIES = 32 };

typedef struct {
    GThreadPool *pool; /* It gets a further thread for each heavy query. */
    int lanes;
    int turns;             /* How many heavy queries run at once. */
    int64_t heavy_cpu_ns;  /* A query is heavy after this much CPU, or five times as much time. */
    uint64_t memory_bytes; /* The server's, past which heavy queries give way. */
    int64_t time_ns;       /* For one query. If it gives way, this still counts from its first start. */
    const atomic_bool *stopping;

    /* Private; zeros at the start. */
    GMutex lock;
    GCond turn_ended;
    GQueue heavy; /* Of hf_pace, the oldest first. */
    uint64_t turns_asked, turns_ended;
} hf_pacer;

/* One query's, on the thread that runs it. */
typedef struct {
    hf_pacer *pacer;
    int client_fd;
    bool is_repeatable;
    int64_t began_ns, began_cpu_ns, next_look_ns;
    bool is_heavy, must_start_over, has_given_way;
} hf_pace;

/* Only a query that `is_repeatable` gives way. */
hf_pace hf_pace_begin(hf_pacer *pacer, int client_fd, bool is_repeatable);
/* To be called often, with an hf_pace; it may wait for a turn. HF_ERR_FULL: the client has gone, the server is
 * stopping, too many queries are heavy, or it `must_start_over`. */
hf_status hf_pace_keep(void *pace, hf_error *error);
/* For one that `must_start_over` and has freed its memory: waits until it is the oldest, or until hf_pace_keep would
 * fail because the client has gone, the server is stopping, or its time is up. So it gives way only once. */
void hf_pace_start_over(hf_pace *pace);
void hf_pace_end(hf_pace *pace);
