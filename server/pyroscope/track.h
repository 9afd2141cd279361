/* Which instance a profile goes on with. Clients send no instance id and no sequence number, so both are worked out
 * from the store, and nothing is lost when the server restarts.
 *
 * Processes that send the same labels at one time each get a *lane*, and those that follow one another in a lane each a
 * *turn*. An instance's id is a hash of the sender's key, its lane and its turn. */
#pragma once

#include "ingest/intake.h"
#include "pyroscope/sender.h"

enum { HF_MAX_LANES = 1024, HF_REMEMBERED_PROFILES = 64 };

/* What the store keeps of a sender beside its instance, as the cursor. Times are on the client's clock. */
typedef struct {
    int64_t birth_ns, end_ns;
    int64_t taken_ns;   /* The latest profile's own time. */
    uint64_t peer;      /* A hash. */
    uint64_t counts_up; /* Its allocations were seen to be counters, though it does not say so. */
    uint64_t live_bytes;
    uint64_t digests[HF_REMEMBERED_PROFILES]; /* The latest first. */
} hf_track_memory;

typedef struct {
    uint64_t lane, turn;
    uint8_t id[HF_INSTANCE_ID_BYTES];
    uint64_t last_sequence; /* Zero if the store lacks the instance, and then all below is zero too. */
    int64_t heard_ms, interval_ns;
    uint64_t end_age_ns;
    bool has_ended;
    hf_track_memory memory;
} hf_track;

/* What is known of the profile in hand. */
typedef struct {
    int64_t from_ns, end_ns; /* `from_ns` may be zero, for unknown. */
    uint64_t digest, peer, live_bytes;
    bool is_dated; /* Something in its digest sets it apart from a later profile with the same samples. */
    bool spans_abut;
} hf_arrival;

typedef enum {
    HF_TRACK_GOES_ON,  /* The profile is that instance's next or, if the store lacks it, its first. */
    HF_TRACK_REPLACED, /* That instance's process is gone, and the profile is from the one after it. */
    HF_TRACK_REPEATED, /* The store has this profile. */
} hf_track_verdict;

/* HF_ERR_LIMIT: the lanes are all taken. Also fails as the intake's `find` does. */
hf_status hf_track_find(hf_track *out, hf_track_verdict *out_verdict, const hf_intake *intake, const hf_sender *sender,
                        const hf_arrival *arrival, hf_error *error);
/* Moves on to the lane's next turn, which is new. */
void hf_track_pass_on(hf_track *track, const hf_sender *sender);

hf_cursor hf_track_cursor(const hf_track_memory *memory);
