/* The host's side of a ledger. Nothing here allocates or waits. The caller serialises all calls on one writer, but for
 * those marked as free of that. */
#pragma once

#include <stdbool.h>

#include "ledger/layout.h"

#define HF_LEDGER_OUT_OF_SPACE "the spool's file system is full, so new stacks are counted under [other]"

enum { HF_LEDGER_NO_ROOM = -1 };

typedef struct {
    uint32_t unused_cohort; /* The first one's index, plus one. */
    uint32_t used_cohorts;
    uint64_t used_trees[HF_AXIS_COUNT]; /* A bit for each. */
    struct {
        size_t freed, cohorts, lists[HF_AXIS_COUNT][2], trees[HF_AXIS_COUNT][HF_LEDGER_TREES];
    } backed_bytes;
} hf_ledger_history_writer;

typedef struct {
    hf_ledger_file *file;
    hf_tally live;
    double peak_bytes;
    uint32_t frame_count;
    bool is_out_of_space;
    struct {
        size_t rows, stacks, modules, frames, texts, free_blocks;
    } backed_bytes; /* How much of each table is sure to have storage. */
    hf_ledger_history_writer history;
} hf_ledger_writer;

/* Takes over the mapping of a new, sparse file of sizeof(hf_ledger_file) bytes. False if there is no storage for it.
 * `fd` is the file's descriptor, which is not kept, or -1. */
bool hf_ledger_writer_init(hf_ledger_writer *writer, hf_ledger_file *file, int fd, const hf_ledger_identity *identity);

/* Each gives an index, or HF_LEDGER_NO_ROOM if the table or the file system is full. A module that is already there is
 * not added again. Rows of the overflow stack have room set aside in the table, and the one of HF_SIZE_CLASS_UNKNOWN
 * has storage too. */
int32_t hf_ledger_add_module(hf_ledger_writer *writer, const hf_ledger_module_entry *module);
int32_t hf_ledger_add_stack(hf_ledger_writer *writer, const uint64_t *frames, uint32_t depth, unsigned flags);
int32_t hf_ledger_add_row(hf_ledger_writer *writer, uint32_t stack, unsigned size_class);
int32_t hf_ledger_add_freed_row(hf_ledger_writer *writer, uint32_t stack, unsigned lifetime_class);
int32_t hf_ledger_add_work_unit(hf_ledger_writer *writer, const char *unit);

void hf_ledger_set_inherited(hf_ledger_writer *writer, const hf_tally *inherited);

/* The first warning stays. */
void hf_ledger_warn(hf_ledger_writer *writer, const char *warning);

/* The rest may be called by any thread at any time. */

/* The unit's index, or HF_LEDGER_NO_ROOM if it has not been added. */
int32_t hf_ledger_find_work_unit(const hf_ledger_file *file, const char *unit);

static inline void hf_ledger_count_work(hf_ledger_file *file, unsigned stripe, int32_t unit, uint64_t count) {
    atomic_fetch_add_explicit(&file->counters.work[stripe % HF_LEDGER_WORK_STRIPES][unit], count, memory_order_relaxed);
}

static inline void hf_ledger_count_loss(hf_ledger_file *file, hf_loss_kind kind) {
    atomic_fetch_add_explicit(&file->counters.loss[kind], 1, memory_order_relaxed);
}

static inline void hf_ledger_stamp_exit(hf_ledger_file *file, uint64_t age_ns) {
    atomic_store(&file->counters.exit_age_ns, age_ns ? age_ns : 1);
}

static inline uint64_t hf_ledger_heartbeat_age_ns(const hf_ledger_file *file) {
    return atomic_load_explicit(&file->mailbox.heartbeat_age_ns, memory_order_relaxed);
}
