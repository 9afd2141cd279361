/* The state of one profiled process, and the life of its ledger and its uplink. */
#pragma once

#include "ledger/spool_dir.h"
#include "probe/collector.h"
#include "probe/heap_table.h"
#include "probe/lock.h"
#include "probe/sites.h"

/* It lives in pages that the kernel wipes in a child, however that was forked, so a child finds the lock free and no
 * way to its parent's ledger. All zeros is a process that has recorded nothing yet. */
typedef struct {
    hf_lock lock;
    bool has_live_table; /* The table of live samples has been taken over from the parent. */
    bool has_failed;     /* There will be no ledger. */
    bool is_confirmed;   /* There is one, and the server will hear of it. */
    hf_ledger_writer ledger;
    hf_ledger_file *_Atomic file; /* The writer's, for those who do not hold the lock. */
    uint32_t pid;
    int64_t start_mono_ns;
    int64_t latest_age_ns; /* Of malloc's samples. */
    _Atomic uint64_t seed, thread_count;

    _Atomic uint64_t uplink_check_age_ns; /* When to look at the uplink's heartbeat next. */
    uint64_t uplink_pause_ns;
    _Atomic uint64_t statistics_age_ns; /* When to ask the allocator next; 0 if this process never may. */
    uint64_t statistics_cost_ns;
    char spool[HF_SPOOL_PATH_BYTES];

    hf_sites sites;
    hf_key_map freed_rows;

    hf_heap_table heap_blocks;
    double heaps_weighed, heaps_weighed_squares; /* Sums over the samples of those heaps. */
    hf_collector collector;
} hf_instance;

/* NULL while the agent is off. */
extern HF_HIDDEN hf_instance *hf_self;

/* Sets hf_self, at start-up. HF_ERR_IO: the kernel cannot keep it from children. */
hf_status hf_instance_create(hf_error *error);

/* Notes that the process begins now. */
void hf_instance_begin(void);

/* Makes the ledger, under the lock. A failure is reported on stderr, and is for good. */
bool hf_instance_open_ledger(const char *warning);

/* Makes this instance the parent of its children, under the lock. One whose ledger may yet be dropped as empty must not
 * be, or they would lose the way to the ancestor whose heap they share. */
void hf_instance_confirm(void);

/* Starts an uplink if the heartbeat is overdue and none is running. Call it without the lock, once the age has reached
 * `uplink_check_age_ns`. */
void hf_instance_check_uplink(uint64_t age_ns);

/* Stamps the exit. Recording goes on, for the destructors that run after ours. */
void hf_instance_end(void);

uint64_t hf_instance_age_ns(void);

/* Random bits, which differ between processes even where the kernel gives none. */
uint64_t hf_random_word(void);
