/* Where a server keeps a log that may grow, so that each record counts once however often the log is read.
 *
 * A record's sequence number is its place in the log, and the instance's id comes from the first record, so a later
 * reader finds the same instance and asks how far it got. Since two logs can begin alike, the id also has a slot
 * number, and the instance's cursor holds digests by which a log knows its own slot. */
#pragma once

#include "formats/gc_record.h"
#include "wire/push.h"

enum { HF_MAX_GC_SLOTS = 100000 };

/* What identifies the records read so far. All zeros is none. */
typedef struct {
    uint64_t count, digest;
    uint64_t
        marks[64]; /* Mark i is the digest of the first 2^i records, by which a reader that is behind knows the log. */
} hf_gc_trail;

void hf_gc_trail_add(hf_gc_trail *trail, uint64_t digest);

/* Sets the instance's id, once the trail has a record. HF_ERR_LIMIT: there is no such slot. */
hf_status hf_gc_slot_name(hf_identity *identity, const hf_gc_trail *trail, unsigned slot, hf_error *error);

/* A push that changes nothing, and whose Ack tells what the server has of an instance. */
hf_push hf_gc_slot_question(const hf_identity *identity);

/* The rest take such an Ack. The digest of its `last_sequence` records, or zero if it is not of a log. */
uint64_t hf_gc_slot_digest(const hf_ack *had);
/* Whether the two logs agree up to the last mark that both have. */
bool hf_gc_slot_agrees(const hf_ack *had, const hf_gc_trail *trail);

typedef enum {
    HF_GC_UNDATED, /* The records are of no known time. */
    HF_GC_SINCE,   /* They happened between the last push and `unix_ns`. */
} hf_gc_dating;

/* Fills in all but the identity and the first sequence number, for the records in `sum`, which were read at `unix_ns`
 * and end the trail. A log with a clock dates them itself. The push points to `sum` and `cursor`. */
void hf_gc_slot_compose(hf_push *push, hf_cursor *cursor, const hf_gc_sum *sum, const hf_gc_trail *trail,
                        const hf_ack *had, hf_gc_dating dating, int64_t unix_ns);
