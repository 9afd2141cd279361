#include "summary/profile.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

void hf_profile_fini(hf_profile *profile) {
    free(profile->rows);
    free(profile->slots);
    *profile = (hf_profile){0};
}

/* A sparse index costs less than the mispredicted branches of a crowded one. */
enum { SLOTS_PER_ROW = 4 };

/* Past the first size a profile has left the nearest cache, and its rows are fetched this far ahead of their use. */
enum { CACHED_ROWS = 1024, FETCH_AHEAD = 8 };

static inline size_t first_slot(const hf_profile *profile, uint64_t stack, uint32_t size_class) {
    return hf_row_hash(stack, size_class) >> __builtin_clzll(SLOTS_PER_ROW * profile->capacity - 1);
}

/* The slot that holds the row, or the empty one where it belongs. */
static inline uint32_t *find_slot(const hf_profile *profile, uint64_t stack, uint32_t size_class) {
    const size_t mask = SLOTS_PER_ROW * profile->capacity - 1;
    for (size_t at = first_slot(profile, stack, size_class);; at = (at + 1) & mask) {
        uint32_t *slot = &profile->slots[at];
        if (!*slot) return slot;
        const hf_row *row = &profile->rows[*slot - 1];
        if (row->stack == stack && row->size_class == size_class) return slot;
    }
}

void hf_profile_clear(hf_profile *profile) {
    /* Otherwise one large use would make every later small one pay for wiping its index. */
    if (profile->capacity > 1024 && profile->count < profile->capacity / 16) hf_profile_fini(profile);
    profile->count = profile->indexed = 0;
}

void hf_profile_reserve(hf_profile *profile, size_t count) {
    if (count <= profile->capacity) return;
    while (profile->capacity < count) profile->capacity = profile->capacity ? 2 * profile->capacity : 16;
    profile->rows = hf_resize(profile->rows, profile->capacity, sizeof *profile->rows);
    free(profile->slots);
    profile->slots = NULL;
    profile->indexed = 0;
}

static __attribute__((noinline)) void complete_index(hf_profile *profile, size_t room) {
    hf_profile_reserve(profile, profile->count + room);
    const size_t slot_count = SLOTS_PER_ROW * profile->capacity;
    if (!profile->slots) profile->slots = hf_resize(NULL, slot_count, sizeof *profile->slots);
    if (!profile->indexed) memset(profile->slots, 0, slot_count * sizeof *profile->slots);
    for (size_t i = profile->indexed; i < profile->count; i++)
        *find_slot(profile, profile->rows[i].stack, profile->rows[i].size_class) = (uint32_t)i + 1;
    profile->indexed = profile->count;
}

static inline hf_tally *tally_at(hf_profile *profile, uint64_t stack, uint32_t size_class) {
    if (!profile->indexed || profile->indexed < profile->count || profile->count == profile->capacity)
        complete_index(profile, 1);
    uint32_t *slot = find_slot(profile, stack, size_class);
    if (*slot) return &profile->rows[*slot - 1].tally;
    hf_row *row = &profile->rows[profile->count];
    *row = (hf_row){.stack = stack, .size_class = size_class};
    *slot = (uint32_t)(profile->indexed = ++profile->count);
    return &row->tally;
}

hf_tally *hf_profile_at(hf_profile *profile, uint64_t stack, uint32_t size_class) {
    return tally_at(profile, stack, size_class);
}

hf_row *hf_profile_extend(hf_profile *profile, size_t count) {
    if (!count) return NULL;
    hf_profile_reserve(profile, profile->count += count);
    return profile->rows + profile->count - count;
}

void hf_profile_merge_repeats(hf_profile *profile) {
    if (profile->count < 2) return;
    hf_profile merged = {profile->rows, 0, profile->capacity, profile->slots, 0};
    complete_index(&merged, 0);
    for (const hf_row *row = profile->rows, *end = row + profile->count; row < end; row++) {
        uint32_t *slot = find_slot(&merged, row->stack, row->size_class);
        if (*slot) {
            hf_tally_add(&merged.rows[*slot - 1].tally, &row->tally);
            continue;
        }
        if (row != &merged.rows[merged.count]) merged.rows[merged.count] = *row;
        *slot = (uint32_t)++merged.count;
    }
    free(merged.slots);
    *profile = (hf_profile){merged.rows, merged.count, merged.capacity, NULL, 0};
}

const hf_tally *hf_profile_peek(const hf_profile *profile, uint64_t stack, uint32_t size_class) {
    if (!profile->count) return NULL;
    if (profile->indexed < profile->count) complete_index((hf_profile *)profile, 0);
    const uint32_t slot = *find_slot(profile, stack, size_class);
    return slot ? &profile->rows[slot - 1].tally : NULL;
}

static inline __attribute__((always_inline)) void fetch_ahead(const hf_profile *dst, const hf_row *row) {
    const hf_row *near = row + FETCH_AHEAD, *far = near + FETCH_AHEAD;
    __builtin_prefetch(&dst->slots[first_slot(dst, far->stack, far->size_class)]);
    const uint32_t slot = dst->slots[first_slot(dst, near->stack, near->size_class)];
    const hf_row *likely = &dst->rows[slot - (slot > 0)];
    __builtin_prefetch(likely);
    __builtin_prefetch(&likely->tally.birth_byte_s);
}

void hf_profile_add(hf_profile *dst, const hf_profile *src, double weight) {
    const hf_row *rows = src->rows;
    const size_t count = src->count;
    if (dst->count) {
        for (size_t i = 0; i < count; i++) {
            if (dst->indexed > CACHED_ROWS && i + 2 * FETCH_AHEAD < count) fetch_ahead(dst, &rows[i]);
            const hf_tally tally = rows[i].tally;
            hf_tally_add_weighted(tally_at(dst, rows[i].stack, rows[i].size_class), &tally, weight);
        }
        return;
    }
    hf_row *copies = hf_profile_extend(dst, count);
    for (size_t i = 0; i < count; i++) {
        hf_row row = {.stack = rows[i].stack, .size_class = rows[i].size_class};
        hf_tally_add_weighted(&row.tally, &rows[i].tally, weight);
        copies[i] = row;
    }
}

void hf_profile_overlay(hf_profile *dst, const hf_profile *src) {
    for (size_t i = 0; i < src->count; i++)
        *hf_profile_at(dst, src->rows[i].stack, src->rows[i].size_class) = src->rows[i].tally;
}

void hf_profile_drop_empty(hf_profile *profile) {
    size_t kept = 0;
    while (kept < profile->count && !hf_tally_is_empty(&profile->rows[kept].tally)) kept++;
    for (size_t i = kept; i < profile->count; i++)
        if (!hf_tally_is_empty(&profile->rows[i].tally)) profile->rows[kept++] = profile->rows[i];
    if (kept == profile->count) return;
    profile->count = kept;
    profile->indexed = 0;
}

hf_tally hf_profile_total(const hf_profile *profile) {
    hf_tally total = {0};
    for (size_t i = 0; i < profile->count; i++) hf_tally_add(&total, &profile->rows[i].tally);
    return total;
}
