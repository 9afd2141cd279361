/* Keeping heavy queries out of the way. Queries start in a few lanes. One that runs long gives its lane to the next,
 * and from then on takes turns with the other heavy ones on fewer cores than there are. */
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
    int turns;            /* How many heavy queries run at once. */
    int64_t heavy_cpu_ns; /* A query is heavy after this much CPU, or five times as much time. */
    const atomic_bool *stopping;

    /* Private; zeros at the start. */
    GMutex lock;
    GCond turn_ended;
    int heavy_count;
    uint64_t turns_asked, turns_ended;
} hf_pacer;

/* One query's, on the thread that runs it. */
typedef struct {
    hf_pacer *pacer;
    int client_fd;
    int64_t began_ns, began_cpu_ns, next_look_ns;
    bool is_heavy;
} hf_pace;

hf_pace hf_pace_begin(hf_pacer *pacer, int client_fd);
/* To be called often, with an hf_pace; it may wait for a turn. HF_ERR_FULL: the client has gone, the server is
 * stopping, or too many queries are heavy. */
hf_status hf_pace_keep(void *pace, hf_error *error);
void hf_pace_end(hf_pace *pace);
