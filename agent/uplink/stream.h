/* The delivery of one ledger, from its discovery to its removal: reading it each interval, and keeping one push of it
 * in flight until the server has them all. */
#pragma once

#include "ledger/spool.h"
#include "uplink/link.h"
#include "uplink/modules.h"

typedef struct hf_stream hf_stream;

/* What all streams share. */
typedef struct {
    hf_spool *spool;
    hf_link *link;
    hf_modules *modules;
    const hf_stream *keeper; /* The one that keeps its journal in memory while it waits for names, if any. */
    bool is_stopping;        /* A new stream does not wait for its host to come of age. */
} hf_stream_context;

/* Keeps `context`. */
hf_stream *hf_stream_new(hf_stream_context *context, const hf_spool_entry *entry);
/* Not while its push is in flight, unless the link has been freed. */
void hf_stream_free(hf_stream *stream);

/* When hf_stream_step next has something to do, on the monotonic clock. INT64_MAX while it waits for others. */
int64_t hf_stream_due_ns(const hf_stream *stream);
void hf_stream_step(hf_stream *stream);

/* Makes the last reading due if the host has ended. */
void hf_stream_check_host(hf_stream *stream);
/* Makes a reading due, and ends any pause before its next push. */
void hf_stream_flush(hf_stream *stream);
/* Lets it go on if it was waiting for names and has them now. */
void hf_stream_offer_names(hf_stream *stream);
/* Removes the ledger with what it has not delivered, unless the host may be running or a push is in flight. */
bool hf_stream_abandon(hf_stream *stream);

typedef enum {
    HF_STREAM_RESTING,  /* The server has every reading so far. */
    HF_STREAM_BUSY,     /* It has something to read, compose or deliver. */
    HF_STREAM_NAMING,   /* It needs the places that it asked for. */
    HF_STREAM_FINISHED, /* The ledger is gone, and the stream can be freed. */
} hf_stream_state;

hf_stream_state hf_stream_state_of(const hf_stream *stream);
/* Whether the server has refused its latest push for want of room for its service. */
bool hf_stream_is_held_back(const hf_stream *stream);
