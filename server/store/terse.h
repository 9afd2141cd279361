/* Private to the store: a profile of one service whose plain rows stay plain. Two of one size add up by their samples,
 * so roll-ups neither work out such a row's tally nor have to find out again that it is plain. */
#pragma once

#include "store/bits.h"
#include "summary/plain_rows.h"

/* A shape is a plain row's size, slack and rounding; or HF_SHAPE_SPELLED and the place of a tally; or zero, for a row
 * that is all zeros. */
#define HF_SHAPE_SPELLED (UINT64_C(1) << 63)
enum { HF_SHAPE_SIZE_BITS = 40, HF_SHAPE_SLACK_BITS = 21 };

typedef struct {
    uint64_t key; /* The stack's number within its service, and below it a byte for the class. */
    uint64_t shape;
    double samples, birth_byte_s; /* Zero unless it is plain. */
} hf_terse_row;

/* What some plain row may have: a class that is not its size's, a birth, or samples that are no whole number. The
 * values are stored. */
enum { HF_TRAIT_CLASS = 4, HF_TRAIT_BIRTH = 8, HF_TRAIT_FRACTION = 16, HF_ALL_TRAITS = 28 };

/* All zeros is empty. */
typedef struct {
    hf_terse_row *rows; /* In order of first appearance. */
    size_t count, capacity;
    uint64_t gap; /* Of the plain rows. */
    unsigned traits;
    hf_tally *tallies;
    size_t tally_count, tally_capacity;
    uint32_t *slots; /* Open addressing; a row's index plus one. Built when it is first needed. */
    size_t indexed;
} hf_terse;

void hf_terse_fini(hf_terse *table);
/* Keeps the storage, unless little of it was used. */
void hf_terse_clear(hf_terse *table);
/* Appends rows for the caller to fill in, each with a key of its own. */
hf_terse_row *hf_terse_extend(hf_terse *table, size_t count);
/* Keeps the tally, and gives the shape that names it. */
uint64_t hf_terse_keep(hf_terse *table, const hf_tally *tally);

/* Overwrites `out` with the profile's rows, and with those of `plain`, which are others. */
void hf_terse_of_rows(hf_terse *out, const hf_profile *profile, const hf_plain_rows *plain);

/* Adds every row of `src`. */
void hf_terse_add(hf_terse *dst, const hf_terse *src);
/* Replaces the rows that `src` has. For each of them, `out_places` gets its place in `dst`, and `out_replaced`, which
 * is overwritten, what was there. */
void hf_terse_overlay(hf_terse *out_replaced, uint32_t *out_places, hf_terse *dst, const hf_terse *src);
/* Overwrites `out` with the rows of `src`, each times its weight or else once, but for those that are then empty. */
void hf_terse_weigh(hf_terse *out, const hf_terse *src, const double *weights);
hf_tally hf_terse_total(const hf_terse *table);

/* Each row's stack in the upper half and its place in the lower, in order of stack, and then this many zeros, for a
 * reader that fetches ahead. Release it with g_free. */
enum { HF_TERSE_ORDER_PADDING = 8 };
uint64_t *hf_terse_order(const hf_terse *table);

static inline bool hf_shape_is_plain(uint64_t shape) { return (int64_t)shape > 0; }

static inline bool hf_shape_fits(hf_plain row) {
    return row.size && !(row.size >> HF_SHAPE_SIZE_BITS | row.slack >> HF_SHAPE_SLACK_BITS);
}

static inline uint64_t hf_shape_of(hf_plain row) {
    return (row.slack << HF_SHAPE_SIZE_BITS | row.size) << 2 | row.rounding;
}

static inline hf_plain hf_terse_plain(const hf_terse_row *row) {
    return (hf_plain){row->shape >> 2 & ((UINT64_C(1) << HF_SHAPE_SIZE_BITS) - 1),
                      row->shape >> (2 + HF_SHAPE_SIZE_BITS), row->shape & HF_ROUNDING_MASK, row->samples,
                      row->birth_byte_s};
}

static inline hf_tally *hf_terse_spelled(const hf_terse *table, uint64_t shape) {
    return &table->tallies[shape - HF_SHAPE_SPELLED];
}
