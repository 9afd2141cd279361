#include "summary/profile.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

void hf_profile_fini(hf_profile *profile) {
    free(profile->rows);
    free(profile->slots);
    *profile = (hf_profile){0};
}

/* The slot that holds the row, or the empty one where it belongs. */
static uint32_t *find_slot(const hf_profile *profile, uint64_t stack, uint32_t size_class) {
    const size_t mask = 2 * profile->capacity - 1;
    const uint64_t mixed = (stack ^ stack >> 32 ^ (uint64_t)size_class << 24) * UINT64_C(0x9e3779b97f4a7c15);
    for (size_t at = mixed >> 32 & mask;; at = (at + 1) & mask) {
        uint32_t *slot = &profile->slots[at];
        if (!*slot) return slot;
        const hf_row *row = &profile->rows[*slot - 1];
        if (row->stack == stack && row->size_class == size_class) return slot;
    }
}

static void reindex(hf_profile *profile) {
    if (!profile->capacity) return;
    memset(profile->slots, 0, 2 * profile->capacity * sizeof *profile->slots);
    for (size_t i = 0; i < profile->count; i++)
        *find_slot(profile, profile->rows[i].stack, profile->rows[i].size_class) = (uint32_t)i + 1;
}

void hf_profile_clear(hf_profile *profile) {
    /* Otherwise one large use would make every later small one pay for wiping its index. */
    if (profile->capacity > 1024 && profile->count < profile->capacity / 16) hf_profile_fini(profile);
    if (!profile->count) return;
    profile->count = 0;
    reindex(profile);
}

void hf_profile_reserve(hf_profile *profile, size_t count) {
    if (count <= profile->capacity) return;
    while (profile->capacity < count) profile->capacity = profile->capacity ? 2 * profile->capacity : 16;
    profile->rows = hf_resize(profile->rows, profile->capacity, sizeof *profile->rows);
    profile->slots = hf_resize(profile->slots, 2 * profile->capacity, sizeof *profile->slots);
    reindex(profile);
}

hf_tally *hf_profile_at(hf_profile *profile, uint64_t stack, uint32_t size_class) {
    hf_profile_reserve(profile, profile->count + 1);
    uint32_t *slot = find_slot(profile, stack, size_class);
    if (!*slot) {
        profile->rows[profile->count++] = (hf_row){.stack = stack, .size_class = size_class};
        *slot = (uint32_t)profile->count;
    }
    return &profile->rows[*slot - 1].tally;
}

const hf_tally *hf_profile_peek(const hf_profile *profile, uint64_t stack, uint32_t size_class) {
    const uint32_t slot = profile->count ? *find_slot(profile, stack, size_class) : 0;
    return slot ? &profile->rows[slot - 1].tally : NULL;
}

void hf_profile_add(hf_profile *dst, const hf_profile *src, double weight) {
    for (size_t i = 0; i < src->count; i++) {
        const hf_row *row = &src->rows[i];
        hf_tally_add_weighted(hf_profile_at(dst, row->stack, row->size_class), &row->tally, weight);
    }
}

void hf_profile_overlay(hf_profile *dst, const hf_profile *src) {
    for (size_t i = 0; i < src->count; i++)
        *hf_profile_at(dst, src->rows[i].stack, src->rows[i].size_class) = src->rows[i].tally;
}

static int compare_rows(const void *left, const void *right) {
    const hf_row *a = left, *b = right;
    if (a->stack != b->stack) return a->stack < b->stack ? -1 : 1;
    return (a->size_class > b->size_class) - (a->size_class < b->size_class);
}

void hf_profile_sort(hf_profile *profile) {
    if (profile->count < 2) return;
    qsort(profile->rows, profile->count, sizeof *profile->rows, compare_rows);
    reindex(profile);
}

void hf_profile_drop_empty(hf_profile *profile) {
    size_t kept = 0;
    for (size_t i = 0; i < profile->count; i++)
        if (!hf_tally_is_empty(&profile->rows[i].tally)) profile->rows[kept++] = profile->rows[i];
    if (kept == profile->count) return;
    profile->count = kept;
    reindex(profile);
}

hf_tally hf_profile_total(const hf_profile *profile) {
    hf_tally total = {0};
    for (size_t i = 0; i < profile->count; i++) hf_tally_add(&total, &profile->rows[i].tally);
    return total;
}
