/* What a garbage collector has reported. */
#pragma once

#include "ledger/layout.h"
#include "probe/lock.h"

/* All zeros is nothing yet. */
typedef struct {
    hf_lock lock; /* Its own, since the collector may have stopped a thread that holds the other. */
    bool is_scanning;
    hf_scan_record scanned; /* The sums over this cycle. */
    hf_scan_history scan;
    hf_ledger_gc gc;
} hf_collector;
