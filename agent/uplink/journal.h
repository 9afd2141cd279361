/* All that the uplink knows about one ledger: the latest reading, the backlog, and the push that is in flight.
 *
 * It is saved beside the ledger before a push leaves. Whichever uplink loads it then resends that push unchanged and
 * subtracts the same reading, so no byte is counted twice or left out. Between pushes it is only in that file, which
 * keeps the uplink's memory independent of the number of ledgers. */
#pragma once

#include <glib.h>

#include "ledger/reader.h"
#include "uplink/backlog.h"

/* As of the latest reading. */
typedef struct {
    uint64_t sequence, age_ns;
    uint64_t work[HF_MAX_WORK_UNITS];
    hf_loss loss;
    uint64_t sketch_turn;
    uint64_t peak_number, peak_age_ns, peak_traffic_bytes;
    uint64_t snapshots_age_ns, snapshot_versions[HF_SNAPSHOT_LIST_COUNT]; /* See snapshots.h. */
    uint64_t memory_limit_bytes;
    uint64_t sent_scans;         /* How many scan cycles had ended when the latest was sent. */
    uint64_t free_blocks_number; /* Of those in the latest push that had any. */
    uint64_t flags;
} hf_journal_marks;

enum {
    HF_JOURNAL_ENDED = 1,            /* The latest reading is the host's last state. */
    HF_JOURNAL_HAS_BASE = 2,         /* The server has `keys` and `sent_live`, or will once it has `body`. */
    HF_JOURNAL_PEAK_SENT = 4,        /* Likewise `peak`. */
    HF_JOURNAL_SNAPSHOTS_SENT = 128, /* Likewise `snapshots`. */
};

typedef struct {
    uint64_t index, key;
} hf_sent_stack;

/* Rows name stacks by their index in the ledger. */
typedef struct {
    hf_journal_marks marks;
    hf_profile allocated, freed, peak;              /* At the latest reading. */
    hf_snapshots snapshots[HF_SNAPSHOT_LIST_COUNT]; /* The lists that have yet to go into a push. */
    hf_gc *gc; /* All collections until the latest reading; NULL if there was none. */
    hf_backlog backlog;
    hf_record sent;       /* The record that is being delivered; numbered 0 if there is none. */
    GByteArray *body;     /* Its push; empty until that is composed. */
    hf_profile sent_live; /* At the end of `sent`, or of the last record that was delivered. */
    GArray *keys;         /* Of hf_sent_stack, by index. Kept, since a later look-up might find other names. */
} hf_journal;

hf_journal *hf_journal_new(void);
void hf_journal_free(hf_journal *journal); /* Takes NULL. */

/* Adds to the backlog how `reading` differs from the one before. `record` brings the sketches, the collections and the
 * gauges, and is taken over. */
void hf_journal_add_reading(hf_journal *journal, const hf_ledger_reading *reading, hf_record record);

/* Makes the oldest record of the backlog the one to send, unless there is one already. False if nothing waits. */
bool hf_journal_advance(hf_journal *journal);
/* Whether `sent` ends with the host's last state. */
bool hf_journal_is_at_end(const hf_journal *journal);

/* `body` has the snapshots. */
void hf_journal_note_snapshots_sent(hf_journal *journal);
/* The server has `sent`. */
void hf_journal_settle(hf_journal *journal);
/* The server lacks what `body` builds on, so `sent` must be composed again, as a complete push. */
void hf_journal_forget_base(hf_journal *journal);
/* The server has readings up to `server_sequence` that this journal never made, so its predecessor was lost. Gives up
 * the counters of `sent`, some of which the server has, and renumbers what waits to follow after a gap. */
void hf_journal_skip_past(hf_journal *journal, uint64_t server_sequence);
