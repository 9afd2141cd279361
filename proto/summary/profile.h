/* A profile: one tally for each pair of stack and size class. What a stack's number means is the owner's business. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/hash.h"
#include "summary/tally.h"

typedef struct {
    uint64_t stack;
    uint32_t size_class;
    hf_tally tally;
} hf_row;

/* Use its top bits. */
static inline uint64_t hf_row_hash(uint64_t stack, uint32_t size_class) {
    return hf_hash_spread(stack ^ stack >> 32 ^ (uint64_t)size_class << 24);
}

/* All zeros is an empty profile. Callers may read `rows` and change their tallies. Not thread safe. */
typedef struct {
    hf_row *rows; /* In order of first appearance, until sorted. */
    size_t count;
    size_t capacity;
    /* The index is built when a row is first looked up, since most profiles are only read through. */
    uint32_t *slots; /* Open addressing; a row's index plus one. */
    size_t indexed;  /* How many rows are in it. With none, it holds anything. */
} hf_profile;

void hf_profile_fini(hf_profile *profile);
void hf_profile_clear(hf_profile *profile); /* Keeps the storage. */
void hf_profile_reserve(hf_profile *profile, size_t count);

/* The row's tally, added as zero if new. The pointer lasts until the next row is added. */
hf_tally *hf_profile_at(hf_profile *profile, uint64_t stack, uint32_t size_class);
/* Appends rows for the caller to fill in, each unlike any other. */
hf_row *hf_profile_extend(hf_profile *profile, size_t count);
/* For appended rows that may be alike after all: adds each to the first of its like. */
void hf_profile_merge_repeats(hf_profile *profile);
/* NULL if there is no such row. */
const hf_tally *hf_profile_peek(const hf_profile *profile, uint64_t stack, uint32_t size_class);

/* Adds every row of `src`, as hf_tally_add_weighted does. */
void hf_profile_add(hf_profile *dst, const hf_profile *src, double weight);
/* Replaces the rows that `src` has, and leaves the others. */
void hf_profile_overlay(hf_profile *dst, const hf_profile *src);
void hf_profile_drop_empty(hf_profile *profile);
hf_tally hf_profile_total(const hf_profile *profile);
