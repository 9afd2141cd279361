/* One entry of a garbage collector's log, whichever runtime wrote it, and what such entries add up to. */
#pragma once

#include "summary/gc.h"

#define HF_GC_UNKNOWN UINT64_MAX

typedef enum {
    HF_RECORD_MINOR,
    HF_RECORD_MAJOR,
    HF_RECORD_SWEEP,      /* Only sizes. */
    HF_RECORD_MINOR_STOP, /* A pause with no collection in it, as when a concurrent one begins. */
    HF_RECORD_MAJOR_STOP,
} hf_gc_record_kind;

typedef enum {
    HF_GC_ORDINARY,
    HF_GC_OVERFLOWED,  /* It led straight to another collection, or came of one. Its pause is its own. */
    HF_GC_OF_OVERFLOW, /* It followed the collection before it, whose pause may hold this one's. */
} hf_gc_overflow;

/* Any figure may be HF_GC_UNKNOWN. All fields are words, so that its bytes can be hashed. */
typedef struct {
    uint64_t kind, overflow;
    uint64_t work_ns; /* A concurrent collection may do most of it while the program runs. */
    uint64_t stop_ns; /* How long the world was stopped. */
    uint64_t bridge_ns, promoted_bytes;
    uint64_t sizes_bytes[HF_GC_SIZE_COUNT];

    /* Mono tells none of these. */
    uint64_t interval_ns, allocated_bytes; /* Since the record before. */
    uint64_t capacity_bytes;

    /* Only Mono tells this, and it is in no digest. */
    uint64_t is_concurrent;
} hf_gc_record;

/* With every figure unknown. */
hf_gc_record hf_gc_record_of(hf_gc_record_kind kind, hf_gc_overflow overflow);

/* All zeros is the sum of nothing. */
typedef struct {
    hf_gc gc;
    hf_gc_extras extras;
    uint64_t duration_ns; /* Zero if the log has no clock. */

    /* Private: the latest collection, whose pause may turn out to hold the next one's. */
    hf_gc_record last;
    bool has_last, is_last_counted;
} hf_gc_sum;

void hf_gc_sum_add(hf_gc_sum *sum, const hf_gc_record *record);
/* Before any is added: tells of a record that an earlier sum counted, so that no pause counts in both. */
void hf_gc_sum_follow(hf_gc_sum *sum, const hf_gc_record *counted);
/* Completes `gc`. */
void hf_gc_sum_finish(hf_gc_sum *sum);
