/* What the log holds. An entry is a little-endian GVariant, and a body too large for one message goes ahead of it in
 * pieces, which it lists. */
#pragma once

#include "cluster/streams.h"

/* The values are stored. */
typedef enum {
    HF_ENTRY_MARK = 1, /* Whoever has replayed it has all that was logged before its time. */
    HF_ENTRY_PIECE,
    HF_ENTRY_PUSH,
    HF_ENTRY_DELETION, /* One in each stream of pushes, all alike. */
    HF_ENTRY_NAMES,
    HF_ENTRY_SUPPLEMENT,
} hf_entry_kind;

typedef struct {
    uint32_t kind; /* Another value is a later version's, or damage. */
    uint32_t partition;
    int64_t time_ms;    /* When it reached the server that logged it. Replay knows no other time. */
    const char *origin; /* That server, and... */
    uint64_t token;     /* ...its number for the entry. */
    const char *name;   /* A deleted service, or a build id. May be NULL when encoding. */
    const uint64_t *pieces;
    size_t piece_count;
    const uint8_t *body;
    size_t body_bytes;
    GVariant *parsed; /* Owns all the above after decoding. */
} hf_entry;

/* From this server, and of this moment. */
hf_entry hf_entry_make(const hf_streams *streams, hf_entry_kind kind, uint64_t token);
GBytes *hf_entry_encode(const hf_entry *entry);
/* Takes any bytes. */
hf_entry hf_entry_decode(GBytes *bytes);
void hf_entry_fini(hf_entry *entry);

bool hf_entry_fits(const hf_streams *streams, size_t body_bytes);
/* Encodes it, after logging its body in pieces unless that fits. Fails as hf_streams_append does, and with
 * HF_ERR_LIMIT if even the list of pieces would not fit. */
hf_status hf_entry_split(GBytes **out, hf_streams *streams, unsigned stream, const hf_entry *entry, int64_t patience_ms,
                         hf_error *error);

typedef hf_status (*hf_piece_fn)(void *context, const uint8_t *data, size_t size_bytes, hf_error *error);

/* Visits the whole body in order, waiting as long as NATS takes. Fails as the visitor does.
 * HF_ERR_NOT_FOUND: a piece has expired. HF_ERR_FULL: the server is stopping. */
hf_status hf_entry_each_piece(hf_streams *streams, unsigned stream, const hf_entry *entry, hf_piece_fn visit,
                              void *context, hf_error *error);
