/* What a ledger holds of the allocator's own view of the heap. Part of layout.h.
 *
 * Each kind of reading has two slots and a number. The host fills the slot that the number does not name and then
 * steps the number, so the named one is whole even after SIGKILL, and a copy is good if the number has stood still. */
#pragma once

#include <stdatomic.h>

#include "summary/free_blocks.h"

/* As the `allocator_` fields of the wire's Gauges. */
typedef struct {
    uint64_t age_ns, used_bytes, hole_bytes, unreturned_bytes, other_free_bytes, metadata_bytes, live_bytes, cost_ns;
} hf_ledger_statistics;

/* A number of 0 means that there has been no reading. */
typedef struct {
    _Atomic uint64_t statistics_number, free_blocks_number;
    hf_ledger_statistics statistics[2];
} hf_ledger_allocator_counters;

typedef struct {
    _Alignas(4096) hf_free_blocks slots[2];
} hf_ledger_free_blocks;
