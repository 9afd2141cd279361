/* How a reader of allocation sites fills its hf_reading: it locates frames, makes stacks of them, adds records, and
 * finishes. Equal locations and stacks are merged. The reading owns every result, and copies whatever it is given. */
#pragma once

#include "formats/reader.h"
#include "summary/metric.h"

/* Past either limit, records of further stacks are counted under [other], so that totals stay true. */
enum { HF_MAX_IMPORT_STACKS = 1 << 20, HF_MAX_IMPORT_TABLE_BYTES = 256 << 20 };

/* Any text may be NULL, too long or not UTF-8, and is mended. A location with no frames is known by its module, build
 * id and offset, and can gain a name later. */
const hf_location *hf_reading_locate(hf_reading *reading, const hf_location *location);
/* The same, for a location that is one source frame and nothing more. */
const hf_location *hf_reading_locate_frame(hf_reading *reading, const char *function, const char *file, uint32_t line);

/* The key of a stack, for records and for rows that the reader itself puts in the push's snapshots or `freed`. The
 * locations are from the functions above, the allocating one first. There may be none; past HF_MAX_STACK_DEPTH the
 * outer ones are cut. */
uint64_t hf_reading_stack(hf_reading *reading, const hf_location *const *locations, size_t depth);
/* The same, with up to HF_MAX_ROW_LABELS labels, whose names and lengths the caller has made valid. */
uint64_t hf_reading_labelled_stack(hf_reading *reading, const hf_location *const *locations, size_t depth,
                                   const hf_label *labels, size_t label_count);

static inline hf_tally hf_tally_exact(double bytes, double objects) {
    return (hf_tally){.bytes = bytes, .objects = objects, .samples = objects};
}

/* What `count` sampled blocks of `bytes` in all stand for, if they are of one size and the mean gap between samples is
 * `sample_bytes`. */
hf_tally hf_tally_unsampled(double bytes, double count, uint64_t sample_bytes);
/* For figures that the tool has scaled up already: adds the variances and the count of samples. */
hf_tally hf_tally_scaled(double bytes, double objects, uint64_t sample_bytes);

typedef struct {
    uint64_t stack;
    hf_tally allocated, live, peak; /* Zeros for what the source lacks. */
    bool has_size;                  /* Every block is known to be `size_bytes` long. */
    bool size_is_mean;              /* Or rather, only to be of its class. */
    uint64_t size_bytes;
} hf_record;

/* HF_ERR_MALFORMED: a value is negative, or takes a total past 2^60. The message has no place; the caller adds it. */
hf_status hf_reading_add(hf_reading *reading, const hf_record *record, hf_error *error);

/* Lets `change` rewrite each distinct location once, where a file explains its addresses only after using them. What it
 * points the location to is copied before the next call. Keys of stacks from before are void. After
 * hf_reading_finish it leaves the digest alone, so a file is one file with or without names. */
typedef void (*hf_relocate_fn)(void *context, hf_location *location);
void hf_reading_relocate(hf_reading *reading, hf_relocate_fn change, void *context);
/* Every distinct location, in an array that the caller frees. */
GPtrArray *hf_reading_locations(const hf_reading *reading);

#define HF_HAS(metric) (1U << (metric))
enum {
    HF_HAS_ALLOCATED = HF_HAS(HF_ALLOC_BYTES) | HF_HAS(HF_ALLOC_OBJECTS),
    HF_HAS_LIVE = HF_HAS(HF_LIVE_BYTES) | HF_HAS(HF_LIVE_OBJECTS),
};

/* What the file says of itself. Zero is unknown. */
typedef struct {
    unsigned metrics;      /* HF_HAS() of each that it tells. The others read as null. */
    uint64_t sample_bytes; /* The mean gap between samples; 0 or 1 if it is exact. */
    uint64_t duration_ns;  /* Over which its allocations were counted. */
    int64_t end_unix_ns;   /* When it was taken. */
    bool is_whole_run;     /* It covers a process from start to exit, so that files compare one to one. */
    const char *allocator; /* A literal, such as "jemalloc". */
} hf_source;

/* Completes the push, the summary (unless the reader wrote one) and the digest. Snapshots, `freed`, `gc` and the peak's
 * age go in the push before this call; a digest that the reader has set is mixed in. */
void hf_reading_finish(hf_reading *reading, const hf_source *source);
