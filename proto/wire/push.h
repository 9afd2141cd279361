/* A push in memory: what the encoder takes and the decoder gives. heapfleet.proto explains the fields.
 * All text is valid UTF-8 and never NULL. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "base/caps.h"
#include "base/status.h"
#include "summary/free_blocks.h"
#include "summary/gc.h"
#include "summary/plain_rows.h"
#include "summary/scan_history.h"
#include "summary/sketch_sum.h"
#include "summary/snapshot.h"
#include "wire/fields.h"

enum { HF_PROTOCOL_VERSION = 2 };
enum { HF_STACK_TRUNCATED = 1, HF_STACK_OVERFLOW = 2 };
/* In `lacks`, beside the metrics. */
enum {
    HF_LACKS_WHOLE_RUN = 32,       /* The file is a moment or a part of a process's life, however exact. */
    HF_LACKS_ALL_UNTIL_FINAL = 64, /* The file comes in several pushes, and counts only when all have come. */
    HF_LACKS_AGENT = 128,          /* It runs, but another tool profiles it: no peak, lifetimes or gauges. */
    HF_LACKS_LIVE_STACKS = 2048,   /* Its live heap is a bare total, in one row. */
    HF_LACKS_PEAK_STACKS = 4096,   /* So is its peak. */
};
/* Also there: its timeline has only one axis, and is whole as sent. With the last, `traffic_bytes` are instructions. */
enum { HF_LACKS_AGES = 256, HF_LACKS_TRAFFIC = 512, HF_COUNTS_INSTRUCTIONS = 1024 };

typedef struct {
    const char *name, *value;
} hf_label;

#define HF_HEAP_LABEL "heap"
#define HF_MALLOC_HEAP "malloc"

/* A label that is not among them is "", but for the heap, which is then malloc's. */
static inline const char *hf_label_value(const hf_label *labels, size_t count, const char *name) {
    for (size_t i = 0; i < count; i++)
        if (strcmp(labels[i].name, name) == 0) return labels[i].value;
    return strcmp(name, HF_HEAP_LABEL) == 0 ? HF_MALLOC_HEAP : "";
}

typedef struct {
    uint8_t instance_id[HF_INSTANCE_ID_BYTES];
    uint8_t parent_id[HF_INSTANCE_ID_BYTES]; /* All zeros when there is none. */
    const char *service, *version, *allocator, *warning;
    hf_label labels[HF_MAX_LABELS];
    size_t label_count;
    uint64_t sample_bytes;
    int64_t start_unix_ns;
    uint64_t push_interval_ns;
    uint32_t pid;
    bool imported;
    uint32_t lacks; /* A bit for each hf_metric that its source cannot tell. */
} hf_identity;

typedef struct {
    const char *function, *file;
    uint32_t line;
} hf_frame;

typedef struct {
    const char *module_path;
    const uint8_t *build_id;
    size_t build_id_bytes;
    uint64_t offset;
    const hf_frame *frames; /* The innermost first; none if the location has no name. */
    size_t frame_count;
    /* False: `offset` is a return address as the ELF file numbers it. True: it counts from the file's first byte and
     * lies within the call, as pprof's `address - memory_start + file_offset` does. */
    bool is_file_offset;
} hf_location;

typedef struct {
    uint64_t key; /* From hf_stack_key, and then hf_labelled_key. */
    uint32_t flags;
    const hf_location *const *locations; /* The allocating one first. Stacks that share a pointer share its encoding. */
    size_t depth;
    const hf_label *labels; /* Its thread's, and `heap` unless that is malloc's. */
    size_t label_count;
} hf_stack;

typedef struct {
    const char *unit;
    uint64_t count;
} hf_work;

typedef struct {
    uint64_t dropped_samples, untracked_samples, dropped_frees, truncated_stacks, overflow_samples, dropped_work,
        bad_calls;
} hf_loss;

typedef struct {
    uint64_t rss_bytes, memory_limit_bytes, memory_used_bytes;
    hf_tally inherited; /* Its first four fields. */
    uint64_t rss_anonymous_bytes, traffic_bytes;
    uint64_t allocator_age_ns, allocator_used_bytes, allocator_hole_bytes, allocator_unreturned_bytes,
        allocator_other_free_bytes, allocator_metadata_bytes, allocator_live_bytes, allocator_cost_ns;
} hf_gauges;

typedef struct {
    size_t count;
    uint64_t words[HF_MAX_CURSOR_WORDS];
} hf_cursor;

typedef enum { HF_PLAIN_ALLOCATED, HF_PLAIN_LIVE, HF_PLAIN_FREED, HF_PLAIN_TABLE_COUNT } hf_plain_table;

typedef struct {
    hf_identity identity;
    uint64_t first_sequence, last_sequence;
    uint64_t start_age_ns, end_age_ns;
    uint64_t sent_age_ns;
    int64_t sent_unix_ns;
    bool complete, final, has_peak;
    const hf_stack *stacks;
    size_t stack_count;
    hf_profile allocated, live, peak; /* By stack key. */
    uint64_t peak_age_ns, peak_traffic_bytes;
    hf_sketch_list sizes, large_sizes;
    hf_work work[HF_MAX_WORK_UNITS];
    size_t work_count;
    hf_loss loss;
    hf_gauges gauges;
    hf_profile freed;
    /* An empty list, or NULL, is left out. */
    const hf_gc *gc;
    hf_gc_extras gc_extras; /* Only with `gc`. */
    hf_snapshots snapshots[HF_SNAPSHOT_LIST_COUNT];
    const hf_free_blocks *free_blocks;
    const hf_scan_history *scan;
    const hf_cursor *cursor;
    /* More rows of three tables, each unlike any other there. Only the decoder sets them: the encoder finds
     * plain rows itself. */
    hf_plain_rows plain[HF_PLAIN_TABLE_COUNT];
} hf_push;

static inline const hf_profile *hf_push_spelled_rows(const hf_push *push, hf_plain_table table) {
    return table == HF_PLAIN_ALLOCATED ? &push->allocated : table == HF_PLAIN_LIVE ? &push->live : &push->freed;
}

static inline size_t hf_push_row_count(const hf_push *push, hf_plain_table table) {
    return hf_push_spelled_rows(push, table)->count + push->plain[table].count;
}

typedef enum { HF_ACK_APPLIED = 1, HF_ACK_DUPLICATE = 2, HF_ACK_NEED_STATE = 3 } hf_ack_result;

typedef struct {
    hf_ack_result result;
    uint64_t last_sequence;
    hf_cursor cursor;
} hf_ack;

static inline void hf_loss_add(hf_loss *dst, const hf_loss *src) {
#define X(field) dst->field += src->field;
    HF_EACH_LOSS(X)
#undef X
}
