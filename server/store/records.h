/* What the store holds. Times named `_ms` are Unix milliseconds on the server's clock; ages are on the process's. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "wire/push.h"

/* A block covers one push, or is the roll-up of the pushes that ended within one minute, hour or day. */
typedef enum { HF_LEVEL_PUSH, HF_LEVEL_MINUTE, HF_LEVEL_HOUR, HF_LEVEL_DAY, HF_LEVEL_COUNT } hf_level;

static inline int64_t hf_level_width_ms(hf_level level) {
    return (const int64_t[]){1, 60000, 3600000, 86400000}[level];
}

/* The end of the window (end - width, end] that holds `time_ms`, which is not negative. */
static inline int64_t hf_level_window_ms(hf_level level, int64_t time_ms) {
    const int64_t width_ms = hf_level_width_ms(level);
    return (time_ms + width_ms - 1) / width_ms * width_ms;
}

/* The last edge of a window at or before `time_ms`, which is not negative. */
static inline int64_t hf_level_floor_ms(hf_level level, int64_t time_ms) {
    return time_ms - time_ms % hf_level_width_ms(level);
}

/* Where a push's block lies in the log. Segments count from 1, so all zeros is nowhere. */
typedef struct {
    uint64_t segment;
    uint32_t offset;
} hf_log_position;

enum { HF_MAX_SEQUENCE_GAPS = 8 };

typedef struct {
    uint64_t first, last;
} hf_sequence_range;

/* The part of an instance that each push changes. */
typedef struct {
    int64_t start_ms, first_end_ms, end_ms; /* Its data covers (start, end]; its first push ended at `first_end_ms`. */
    uint64_t start_age_ns, first_end_age_ns, end_age_ns;
    int64_t birth_ms; /* When its age was zero. */
    int64_t heard_ms; /* When a push last arrived. */
    int64_t skew_ms;  /* The host's wall clock less the server's. */
    bool exited;
    uint64_t last_sequence;
    hf_sequence_range gaps[HF_MAX_SEQUENCE_GAPS]; /* Below `last_sequence` and never applied; the latest ones. */
    uint32_t gap_count;
    uint64_t missing_sequences; /* In all gaps, listed or not. */
    double peak_bytes;
    bool has_peak;
    hf_log_position head;              /* Its latest push. */
    int64_t rolled_ms[HF_LEVEL_COUNT]; /* Pushes that ended by then are in the roll-ups of that level. */
    int64_t due_ms;                    /* When its next roll-up is to be built, or zero. */
    int64_t met_ms;                    /* When its first push arrived. */
    /* Its blocks of that level up to then are deleted. That of days, if not zero, is where its data now starts. */
    int64_t gone_ms[HF_LEVEL_COUNT];
    uint64_t rollup_bytes;
    bool has_folded_live; /* Some of its live rows are added up under [other], so changes cannot be applied to them. */
    hf_loss expired_loss;
} hf_progress;

typedef struct {
    uint32_t service; /* Numbers are the store's own, from 1. */
    uint32_t release; /* One for each pair of service and version. */
    uint64_t number;
    hf_identity identity;
    hf_progress progress;
} hf_instance;

/* What a block says about its span as a whole. */
typedef struct {
    int64_t start_ms, first_end_ms, end_ms;
    uint64_t start_age_ns, end_age_ns;
    uint64_t duration_ns; /* The pushes' spans, added up. */
    hf_tally allocated;
    hf_tally live;      /* At the end. Only if `live_is_whole`. */
    bool live_is_whole; /* The live rows are all there are, not just those that changed. True of every roll-up. */
    hf_work work[HF_MAX_WORK_UNITS];
    size_t work_count;
    hf_loss loss;
    hf_gauges gauges; /* At the end. */
    bool is_late;     /* A push that filled a gap: it has counters, but is no reading of live rows or gauges. */
} hf_span;

/* The parts of a block, each decoded only when asked for. The span always is. */
enum {
    HF_PART_ALLOCATED = 1,
    HF_PART_LIVE = 2,
    HF_PART_HELD = 4,
    HF_PART_SKETCHES = 8,
    HF_PART_FREED = 16,
    HF_PART_GC = 32,
    HF_PART_ALL = 63
};

/* Rows name stacks by store id: the service's number in the upper half, and a dense number in the lower. */
typedef struct {
    hf_level level;
    hf_span span;
    hf_profile allocated, live;
    hf_profile held; /* Roll-ups only: each push's live rows times its span in seconds, added up. */
    hf_sketch_list sizes, large_sizes;
    hf_profile freed; /* By lifetime class. */
    hf_gc gc;         /* In a release's roll-up, its sizes mean nothing. */
    hf_gc_extras gc_extras;
} hf_block;

static inline uint64_t hf_stored_id(uint32_t service, uint32_t number) { return (uint64_t)service << 32 | number; }

/* Adds `count` to the unit's entry, or makes one while there is room. Keeps the pointer `unit`. */
void hf_span_add_work(hf_span *span, const char *unit, uint64_t count);
/* Extends `sum`, which starts as all zeros, by the span that follows it. */
void hf_span_append(hf_span *sum, const hf_span *next);
/* Frees the profiles and sketches. */
void hf_block_fini(hf_block *block);
