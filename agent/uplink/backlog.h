/* The readings of one ledger that wait to be sent. When they grow too many, neighbours are added together: totals stay
 * exact, and only time resolution is lost. */
#pragma once

#include "wire/push.h"

enum { HF_BACKLOG_MAX_RECORDS = 64, HF_BACKLOG_MAX_ROWS = 4096 };

typedef struct {
    uint64_t first_sequence, last_sequence;
    uint64_t start_age_ns, end_age_ns;
    uint64_t work[HF_MAX_WORK_UNITS]; /* By the unit's position in the ledger. */
    hf_loss loss;
    hf_gauges gauges;
} hf_record_head;

/* What happened between two readings, as in a push, but with stacks by their index in the ledger. */
typedef struct {
    hf_record_head head;
    hf_profile allocated, live, freed;
    hf_sketch_list sizes, large_sizes;
    hf_gc *gc; /* NULL if there was no collection. */
} hf_record;

void hf_record_fini(hf_record *record);

/* All zeros is an empty backlog. */
typedef struct {
    hf_record *records; /* The oldest first. */
    size_t count;
    uint64_t stride; /* The newest record takes in further readings until it covers this many. */
} hf_backlog;

void hf_backlog_fini(hf_backlog *backlog);

/* Takes over `record`, which follows the newest. Afterwards the backlog is within both limits, or is one record. */
void hf_backlog_add(hf_backlog *backlog, hf_record record);
/* Appends an empty record for the caller to fill in, whatever the limits. */
hf_record *hf_backlog_extend(hf_backlog *backlog);
/* Hands over the oldest record, of at least one. */
hf_record hf_backlog_take(hf_backlog *backlog);
