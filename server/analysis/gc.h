/* What a garbage collector's figures say: percentiles of its pauses, and whether its threads run out of work. */
#pragma once

#include "summary/gc.h"
#include "summary/scan_history.h"

/* The pause that `share` of the collections did not exceed, in nanoseconds; NAN if there is none. It lies in the same
 * class as the true one. */
double hf_pause_percentile_ns(const hf_collections *kind, double share);

/* A stretch of a cycle. Counters are fractions where a record was split. */
typedef struct {
    double end_ns;
    double copied_slots, scanned_slots, waits, updates;
    double threads, scan_lists, queued_caches;
} hf_scan_stretch;

/* Adds the history to `count` stretches, each an equal share of its records. With as many stretches as records, they
 * are its records. Levels and end times add too, so divide them by the number of histories. */
void hf_scan_spread(hf_scan_stretch *sum, unsigned count, const hf_scan_history *history);

/* Whether, from the cycle's first half to its second, copied/scanned fell and waits per update rose, both markedly. */
bool hf_scan_is_starved(const hf_scan_history *history);
