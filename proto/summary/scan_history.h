/* A copying collector's progress through one cycle, in a history that folds. It is a flat value, all zeros when empty,
 * and nothing here allocates. */
#pragma once

#include <stdint.h>

enum { HF_SCAN_RECORDS = 32 };

/* Its span runs from its predecessor's end. */
typedef struct {
    uint64_t end_ns;                                      /* Since the cycle began. */
    uint64_t copied_slots, scanned_slots, waits, updates; /* During the span. */
    uint64_t threads, scan_lists, queued_caches;          /* At its end. */
} hf_scan_record;

typedef struct {
    uint64_t age_ns; /* The process's, when the cycle began. */
    uint64_t count;
    uint64_t folds;  /* A record takes in 2 to this power reports. */
    uint64_t filled; /* How many the last one has. */
    hf_scan_record records[HF_SCAN_RECORDS];
} hf_scan_history;

/* When the history is full, adjacent records are added in pairs, so totals stay exact. */
void hf_scan_history_add(hf_scan_history *history, const hf_scan_record *report);
