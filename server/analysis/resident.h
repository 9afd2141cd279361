/* Explains a process's resident set as parts that add up to it. Three sources meet here: the kernel's totals, the
 * allocator's statistics, which may be old or missing and count memory that is not resident, and the sampled heap. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "summary/interval.h"

typedef enum {
    HF_RESIDENT_LIVE,
    HF_RESIDENT_ROUNDING,
    HF_RESIDENT_INHERITED,
    HF_RESIDENT_OTHER_BLOCKS, /* In use by the allocator's count, but not by the samples'. */
    HF_RESIDENT_HOLES,
    HF_RESIDENT_UNRETURNED,
    HF_RESIDENT_OTHER_FREE,
    HF_RESIDENT_METADATA,
    HF_RESIDENT_FILE_BACKED,
    HF_RESIDENT_OTHER_ANONYMOUS,
    HF_RESIDENT_PART_COUNT
} hf_resident_kind;

#define HF_RESIDENT_NAMES                                                                                              \
    "live", "rounding", "inherited", "other_blocks", "holes", "unreturned", "other_free", "metadata", "file_backed",   \
        "other_anonymous"

typedef struct {
    double used_bytes, hole_bytes, unreturned_bytes, other_free_bytes, metadata_bytes;
    double live_bytes; /* The sampled live and inherited bytes when these were read. */
    double age_s;      /* How long before the resident set they were. */
} hf_allocator_statistics;

typedef struct {
    double rss_bytes, anonymous_bytes;
    bool sees_blocks; /* Otherwise the next five mean nothing. */
    hf_tally live, inherited;
    uint64_t sample_bytes;
    double pageful_bytes; /* Of `live`, in blocks that span whole pages, and so can lie untouched. */
    double header_bytes;  /* What the allocator puts before each block, and counts as used. */
    bool has_statistics;
    hf_allocator_statistics statistics;
    double max_age_s; /* Older statistics are stale. */
} hf_resident_input;

typedef struct {
    size_t instances; /* Those that can tell this part. In the others it is among the other anonymous memory. */
    double bytes;
    double below_square, above_square; /* Sampling error, which averages out over instances. */
    double below_bytes, above_bytes;   /* Doubt that does not. */
} hf_resident_part;

/* Of one instance or many. All zeros is that of none. */
typedef struct {
    size_t instances;
    double rss_bytes;
    hf_resident_part parts[HF_RESIDENT_PART_COUNT];
    hf_tally live;           /* As sampled, resident or not. */
    double untouched_bytes;  /* Of the blocks in use, not resident. */
    size_t fresh, stale;     /* Instances by their statistics; the rest have none. */
    double statistics_age_s; /* The highest. */
} hf_resident;

hf_resident hf_resident_explain(const hf_resident_input *input);
void hf_resident_add(hf_resident *sum, const hf_resident *more);

hf_interval hf_resident_bounds(const hf_resident *resident, hf_resident_kind kind);
