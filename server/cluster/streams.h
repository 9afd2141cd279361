/* The JetStream streams that make up the log: eight of pushes, each for eight partitions in a row, and one of names.
 * Thread safe. Calls that wait fail with HF_ERR_FULL when NATS does not answer.
 *
 * Nothing here uses a consumer, a message id or an expected sequence. A consumer can stall when a node dies, and the
 * other two are needless, since replay applies each push once however often it is logged. */
#pragma once

#include <glib.h>
#include <nats/nats.h>
#include <stdatomic.h>

#include "cluster/options.h"

enum { HF_PUSH_STREAMS = 8, HF_NAMES_STREAM = HF_PUSH_STREAMS, HF_STREAM_COUNT };
enum { HF_STREAM_PARTITIONS = HF_PARTITION_COUNT / HF_PUSH_STREAMS };

static inline unsigned hf_stream_of(unsigned partition) { return partition / HF_STREAM_PARTITIONS; }

static inline hf_partitions hf_stream_partitions(unsigned stream) {
    return (((hf_partitions)1 << HF_STREAM_PARTITIONS) - 1) << stream * HF_STREAM_PARTITIONS;
}

typedef struct {
    natsConnection *connection;
    jsCtx *context;
    char *name;
    char *origin; /* Tells this run of this server from all others. */
    int replicas;
    int64_t keep_ns;
    uint64_t max_bytes;
    int64_t opened_ms; /* Unix time. */
    atomic_bool is_stopping;
} hf_streams;

/* Makes those that are missing, and waits for a NATS cluster that is still choosing its leaders. Close them whether
 * it fails or not. HF_ERR_IO: NATS has no JetStream, or refuses. */
hf_status hf_streams_open(hf_streams *out, natsConnection *connection, const hf_cluster_options *options,
                          hf_error *error);
void hf_streams_close(hf_streams *streams);

typedef struct {
    char text[128];
} hf_subject;

/* NAME.kind.number */
hf_subject hf_streams_subject(const hf_streams *streams, const char *kind, unsigned number);

typedef struct {
    uint64_t first, last; /* Sequences. An empty stream has `first` past `last`, or both zero. */
} hf_stream_extent;

/* Makes the stream if it is missing. HF_ERR_IO: NATS refuses. */
hf_status hf_streams_inspect(hf_stream_extent *out, hf_streams *streams, unsigned stream, hf_error *error);

/* Does not wait. JetStream's receipt goes to `reply`. False if there is no connection just now. */
bool hf_streams_send(hf_streams *streams, unsigned stream, GBytes *entry, const char *reply);
/* The entry's sequence, or zero if the receipt is a refusal. */
uint64_t hf_streams_read_receipt(natsMsg *receipt, hf_error *error);
/* Waits for the receipt, and tries again until `patience_ms` are over, so the entry may be logged twice. */
hf_status hf_streams_append(uint64_t *out_sequence, hf_streams *streams, unsigned stream, GBytes *entry,
                            int64_t patience_ms, hf_error *error);

/* Does not wait. Only the stream's leader answers. Direct reads would be cheaper, but any copy answers those, and in
 * NATS 2.9.10 a deposed leader can keep its uncommitted entries, for good, in the places of committed ones. */
void hf_streams_ask(hf_streams *streams, unsigned stream, uint64_t sequence, const char *reply);
/* The entry in such an answer, and its sequence. For a denial they are empty and zero. */
uint64_t hf_streams_read_answer(GBytes **out, natsMsg *answer);
/* Of the entry in a message on the subject NAME.tail.STREAM. Zero if it has none. */
uint64_t hf_streams_sequence_in(natsMsg *message);
/* One try. HF_ERR_NOT_FOUND: it has expired. */
hf_status hf_streams_read(GBytes **out, hf_streams *streams, unsigned stream, uint64_t sequence, hf_error *error);
