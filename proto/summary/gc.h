/* A garbage collector's work over some span. These are flat values, all zeros when empty, and nothing here allocates.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum { HF_GC_KIND_MINOR, HF_GC_KIND_MAJOR, HF_GC_KIND_COUNT } hf_gc_kind_index;

/* Pauses in nanoseconds are classed as sizes in bytes are. The last class takes all from about an hour up. */
enum { HF_PAUSE_CLASS_COUNT = 165 };

typedef struct {
    uint64_t count;
    uint64_t overflows; /* Minor collections that became major ones, or major ones that came of that. */
    uint64_t pause_total_ns, pause_max_ns;
    uint64_t bridge_count; /* Collections that told their bridge time. */
    uint64_t bridge_total_ns, bridge_max_ns;
    uint64_t promoted_count; /* Collections that told what they promoted. */
    uint64_t promoted_bytes;
    uint64_t pauses[HF_PAUSE_CLASS_COUNT];
} hf_collections;

/* Of the major heap and the large-object space, around the latest collection that told them. */
typedef enum {
    HF_GC_MAJOR_BEFORE,
    HF_GC_MAJOR_AFTER,
    HF_GC_LARGE_BEFORE,
    HF_GC_LARGE_AFTER,
    HF_GC_SIZE_COUNT
} hf_gc_size;

typedef enum { HF_GC_SPACE_MAJOR, HF_GC_SPACE_LARGE, HF_GC_SPACE_COUNT } hf_gc_space;

static inline hf_gc_space hf_gc_space_of(hf_gc_size which) {
    return which < HF_GC_LARGE_BEFORE ? HF_GC_SPACE_MAJOR : HF_GC_SPACE_LARGE;
}

typedef struct {
    hf_collections kinds[HF_GC_KIND_COUNT];
    uint64_t known_sizes; /* A bit for each hf_gc_size. */
    uint64_t sizes_bytes[HF_GC_SIZE_COUNT];
    uint64_t largest_bytes[HF_GC_SPACE_COUNT]; /* Of the sizes in the span. It may leave out the latest. */
} hf_gc;

/* What only logs tell. It stands apart because hf_gc is also in the ledger's layout. Zero is unknown. */
typedef struct {
    uint64_t work_ns[HF_GC_KIND_COUNT]; /* The collector's own time, without that of stopping the threads. */
    uint64_t allocated_bytes;           /* In the collected heap. */
    uint64_t capacity_bytes;            /* Of the major heap, used or free, as last told. */
} hf_gc_extras;

/* A pause can come without a collection. */
static inline bool hf_collections_are_empty(const hf_collections *kind) {
    return !kind->count && !kind->pause_total_ns;
}

static inline bool hf_gc_is_empty(const hf_gc *gc) {
    return hf_collections_are_empty(&gc->kinds[HF_GC_KIND_MINOR]) &&
           hf_collections_are_empty(&gc->kinds[HF_GC_KIND_MAJOR]) && !gc->known_sizes;
}

static inline uint64_t hf_gc_count(const hf_gc *gc) {
    return gc->kinds[HF_GC_KIND_MINOR].count + gc->kinds[HF_GC_KIND_MAJOR].count;
}

/* Counts one collection. */
void hf_collections_add_pause(hf_collections *kind, uint64_t pause_ns);
void hf_gc_set_size(hf_gc *gc, hf_gc_size which, uint64_t size_bytes);
/* Extends `sum` by the span that follows it: counters add, sizes take the later value, and the largest stay. */
void hf_gc_append(hf_gc *sum, const hf_gc *next);
void hf_gc_extras_append(hf_gc_extras *sum, const hf_gc_extras *next);
