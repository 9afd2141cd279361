/* The ledger file. Only this module's writer and reader know it.
 *
 * The file is sparse, and has its full size from the start. Its tables only grow: an entry is filled, and then
 * published by a store to the table's count. The host writes under one lock, and the reader takes none. Every figure is
 * one aligned word that is true by itself, so a copy made at any moment, or left by SIGKILL, is at worst one sample
 * behind in some of its fields.
 *
 * Room to grow: a new table goes at the end of hf_ledger_file and takes its count from a `spare` word, where zero means
 * absent. Any other change needs a new HF_LEDGER_VERSION. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/caps.h"
#include "ledger/layout_allocator.h"
#include "ledger/layout_calls.h"
#include "ledger/layout_history.h"
#include "summary/size_class.h"
#include "summary/sketch.h"
#include "summary/tally.h"

#define HF_LEDGER_MAGIC UINT64_C(0x72656764656c6668) /* "hfledger" */

enum {
    HF_LEDGER_VERSION = 1,
    HF_LEDGER_MAX_ROWS = 1 << 16,
    HF_LEDGER_ROW_ROOM = HF_LEDGER_MAX_ROWS + HF_SIZE_CLASS_COUNT + 1, /* With those of the overflow stack. */
    HF_LEDGER_MAX_STACKS = 1 << 16,
    HF_LEDGER_MAX_FRAMES = 1 << 22, /* In all stacks together. */
    HF_LEDGER_MAX_MODULES = 1024,
    HF_LEDGER_MODULE_PATH_BYTES = 952, /* With its NUL. */
    HF_LEDGER_WORK_STRIPES = 16,

    HF_LEDGER_OVERFLOW_STACK = 0, /* Stands for every stack that did not fit. */
    HF_LEDGER_STACK_CUT = 1,      /* A flag of a stack. layout_calls.h has more. */
    /* A frame is its module's index plus one, above the address in that module's file; 0 if it is in no module. */
    HF_LEDGER_FRAME_MODULE_SHIFT = 48,
};

typedef struct {
    char name[HF_MAX_LABEL_NAME_BYTES + 1], value[HF_MAX_LABEL_VALUE_BYTES + 1];
} hf_ledger_label;

/* Whether the server takes the name: [a-zA-Z_][a-zA-Z0-9_]*, and none of those that it fills in itself. */
bool hf_ledger_is_label_name(const char *name);

/* What the settings say of a process. Its forked children have the same. */
typedef struct {
    uint64_t sample_bytes, push_interval_ns;
    char service[HF_MAX_LABEL_VALUE_BYTES + 1], version[HF_MAX_LABEL_VALUE_BYTES + 1], allocator[30];
    uint32_t label_count;
    hf_ledger_label labels[HF_MAX_LABELS];
} hf_ledger_description;

/* How much of it is in use. Copying no more leaves the pages of the other labels untouched. */
static inline size_t hf_ledger_description_bytes(const hf_ledger_description *description) {
    return offsetof(hf_ledger_description, labels) + description->label_count * sizeof(hf_ledger_label);
}

/* Written before the ledger is published, and never again. */
typedef struct {
    uint64_t magic;
    uint32_t version;
    uint32_t pid;
    uint64_t pid_namespace; /* Its inode; 0 if unknown. */
    uint32_t lock_is_lost;  /* The file system dropped the lock with the descriptor, so it is no sign of life. */
    uint32_t is_on_demand;  /* It was not made at start-up, so if it ends at once and empty, it is no instance. */
    int64_t start_mono_ns, start_unix_ns;
    uint8_t instance_id[HF_INSTANCE_ID_BYTES], parent_id[HF_INSTANCE_ID_BYTES];
    hf_ledger_description description;
} hf_ledger_identity;

typedef enum {
    HF_LOSS_DROPPED_SAMPLES,
    HF_LOSS_UNTRACKED_SAMPLES,
    HF_LOSS_DROPPED_FREES,
    HF_LOSS_TRUNCATED_STACKS,
    HF_LOSS_OVERFLOW_SAMPLES,
    HF_LOSS_DROPPED_WORK,
    HF_LOSS_BAD_CALLS,
    HF_LOSS_KINDS = 8,
} hf_loss_kind;

/* All that changes outside the tables, together, so that one read shows whether anything has. */
typedef struct {
    _Atomic uint64_t changes; /* Odd while the host is recording. */
    _Atomic uint64_t peak_epoch, peak_age_ns;
    _Atomic uint64_t last_age_ns, exit_age_ns;
    _Atomic uint32_t row_count, stack_count, module_count, work_unit_count, warning_count;
    uint32_t spare_counts[9];
    _Atomic uint64_t loss[HF_LOSS_KINDS];
    hf_ledger_call_counters calls;
    hf_tally inherited;
    hf_ledger_allocator_counters allocator;
    hf_ledger_history_counters history;
    uint64_t spare[32];
    /* A unit's count is the sum over the stripes, among which threads spread so as not to share a cache line. */
    _Alignas(128) _Atomic uint64_t work[HF_LEDGER_WORK_STRIPES][HF_MAX_WORK_UNITS];
} hf_ledger_counters;

/* The only words that the uplink writes, apart from emptying a sketch. */
typedef struct {
    _Atomic uint64_t heartbeat_age_ns;
    _Atomic uint64_t sketch_turn; /* The host adds to sketches[sketch_turn % 2]. */
    uint64_t spare[6];
} hf_ledger_mailbox;

typedef struct {
    hf_sketch all, large;
} hf_ledger_sketches;

/* A row's value at the peak is `at_peak` if its `peak_epoch` is the ledger's, and otherwise `live`, which has not
 * changed since. The host writes those three from the last to the first, and a reader copies them the other way. */
typedef struct {
    _Alignas(64) uint32_t stack;
    uint16_t size_class;
    uint16_t is_of_other_heap; /* Than malloc's. It then has no value at the peak. */
    hf_tally allocated, live;
    _Atomic uint64_t peak_epoch;
    hf_tally at_peak;
    uint32_t cohort; /* The index of its latest, plus one. */
    uint32_t spare;
} hf_ledger_row;

typedef struct {
    uint32_t first_frame;
    uint16_t depth, flags;
} hf_ledger_stack_entry;

typedef struct {
    uint64_t build_id_bytes;
    uint8_t build_id[HF_MAX_BUILD_ID_BYTES];
    char path[HF_LEDGER_MODULE_PATH_BYTES];
} hf_ledger_module_entry;

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the padding is holes in a sparse file. */
typedef struct {
    hf_ledger_identity identity;
    _Alignas(128) hf_ledger_mailbox mailbox;
    hf_ledger_counters counters;
    char warning[HF_MAX_WARNING_BYTES];
    char work_units[HF_MAX_WORK_UNITS][HF_MAX_WORK_UNIT_BYTES + 1];
    hf_ledger_sketches sketches[2];

    _Alignas(4096) hf_ledger_row rows[HF_LEDGER_ROW_ROOM];
    _Alignas(4096) hf_ledger_stack_entry stacks[HF_LEDGER_MAX_STACKS];
    _Alignas(4096) hf_ledger_module_entry modules[HF_LEDGER_MAX_MODULES];
    _Alignas(4096) uint64_t frames[HF_LEDGER_MAX_FRAMES];
    hf_ledger_calls calls;
    hf_ledger_free_blocks free_blocks;
    hf_ledger_history history;
} hf_ledger_file;
