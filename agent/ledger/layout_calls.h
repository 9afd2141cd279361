/* What the ledger keeps for the calls of heapfleet.h: texts, and a collector's figures. Part of layout.h. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#include "summary/gc.h"
#include "summary/recent_max.h"
#include "summary/scan_history.h"

enum {
    HF_LEDGER_TEXT_BYTES = 8 << 20,
    HF_LEDGER_MAX_TEXT_BYTES = 1023, /* Each of a pair, without its NUL. */

    /* More flags of a stack. Each word of a named stack is a line, above the offset of a function and its file. */
    HF_LEDGER_STACK_NAMED = 2,
    HF_LEDGER_LINE_SHIFT = 32,
    /* The first word is the index of a stack without labels. Each other is the offset of a name and its value. */
    HF_LEDGER_STACK_LABELLED = 4,
    HF_LEDGER_STACK_OF_OTHER_HEAP = 8,
};

typedef enum {
    HF_BAD_NOTHING,
    HF_BAD_LABEL_NAME,
    HF_BAD_LABEL_VALUE,
    HF_BAD_LABEL_COUNT,
    HF_BAD_SAVED_LABELS,
    HF_BAD_HEAP_NAME,
    HF_BAD_HEAP,
    HF_BAD_SAMPLE,
    HF_BAD_MOVE,
    HF_BAD_COLLECTION,
    HF_BAD_SCAN_PROGRESS,
    HF_BAD_SCAN_ORDER,
    HF_BAD_REENTRY,
    HF_BAD_FREE_BLOCKS,
    HF_BAD_KINDS,
} hf_bad_call;

typedef struct {
    _Atomic uint64_t heaps_age_ns, collector_age_ns; /* At the latest change. */
    /* Each counts the versions of a pair below. The latest is whole in [version % 2], while the other is written. */
    _Atomic uint64_t gc_version, scan_version;
    _Atomic uint32_t text_bytes;
    _Atomic uint32_t first_bad_call;
} hf_ledger_call_counters;

/* Since the instance began. The longest times are numbered by their kind's count, and the largest sizes by that of
 * both. */
typedef struct {
    hf_gc totals;
    hf_recent_max pauses_ns[HF_GC_KIND_COUNT], bridges_ns[HF_GC_KIND_COUNT];
    hf_recent_max sizes_bytes[HF_GC_SPACE_COUNT];
} hf_ledger_gc;

typedef struct {
    _Alignas(4096) hf_ledger_gc gc[2];
    _Alignas(4096) hf_scan_history scans[2];
    _Alignas(4096) char texts[HF_LEDGER_TEXT_BYTES]; /* Pairs of texts, each with its NUL. */
} hf_ledger_calls;
