/* Reads a ledger's timelines and the ages of its live blocks, as of the reader's latest `reading`. Rows name stacks as
 * a reading's do. Each call fails as hf_ledger_read does; call hf_snapshots_fini on failure too. */
#pragma once

#include "ledger/reader.h"
#include "summary/timeline.h"

typedef struct {
    hf_snapshots snapshots;
    /* How many the host had taken before each. In a stall, the last is the one that its next sample will take. */
    uint32_t numbers[HF_MAX_SNAPSHOTS];
    uint64_t culls, interval; /* The least distance along the axis from one to the next. */
} hf_ledger_timeline_reading;

/* How many snapshots the host has taken or is overdue to. While that stays the same, so does the timeline. */
uint64_t hf_ledger_snapshots_taken(const hf_ledger_reader *reader, const hf_ledger_reading *reading, hf_axis axis);

hf_status hf_ledger_read_timeline(hf_ledger_timeline_reading *out, hf_ledger_reader *reader,
                                  const hf_ledger_reading *reading, hf_axis axis, hf_error *error);

/* One snapshot, whose rows have the lifetime class of their age. */
hf_status hf_ledger_read_ages(hf_snapshots *out, hf_ledger_reader *reader, const hf_ledger_reading *reading,
                              hf_error *error);
