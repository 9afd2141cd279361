/* One stream's entries in order, from some point on. New ones come as the stream's leader republishes them, and what
 * did not come that way is asked for by its sequence. Thread safe. */
#pragma once

#include "cluster/streams.h"

typedef struct hf_log_feed hf_log_feed;

/* A place in a stream. The digest tells whether the stream is still the one that was read. Zeros are its start. */
typedef struct {
    uint64_t sequence, digest;
} hf_position;

/* Begins after the sequence `after`. `furthest` is the last that was ever read. Whenever there may be something to
 * take, an item is pushed to `bell` unless one is there. */
hf_log_feed *hf_log_feed_new(hf_streams *streams, unsigned stream, uint64_t after, hf_position furthest,
                             GAsyncQueue *bell);
void hf_log_feed_free(hf_log_feed *feed); /* Takes NULL. */

typedef struct {
    GBytes *bytes;        /* The caller's. */
    hf_position position; /* It skips the sequences that have expired. */
    bool starts_over;     /* The stream was replaced or lost its end, so it is being read from its start. */
} hf_fed;

/* Does not wait. False if the next entry is not here yet. */
bool hf_log_feed_take(hf_fed *out, hf_log_feed *feed);

/* Logs the entry without waiting. If it comes to pass, the feed will yield it. */
void hf_log_feed_send(hf_log_feed *feed, GBytes *entry);

/* The last sequence that the stream is known to have, or zero if all have expired. */
uint64_t hf_log_feed_head(hf_log_feed *feed);

static inline void hf_log_feed_ring(GAsyncQueue *bell) {
    if (g_async_queue_length(bell) <= 0) g_async_queue_push(bell, bell);
}
