/* The largest of a series of values since any point in it, which running totals cannot tell. It keeps only the values
 * that no later one has reached: about ln(n) of n. It is a flat value, all zeros when empty. */
#pragma once

#include <stdint.h>

enum { HF_RECENT_MAX_STEPS = 48 };

typedef struct {
    uint64_t count;
    struct {
        uint64_t number, value;
    } steps[HF_RECENT_MAX_STEPS]; /* The oldest and largest first. */
} hf_recent_max;

/* `number` is never below the one before. When the steps run out, the two closest become one with the larger value, so
 * an answer may then be too high by their difference, but is never too low. */
void hf_recent_max_add(hf_recent_max *recent, uint64_t number, uint64_t value);

/* Of the values numbered above `number`; 0 if there is none. */
uint64_t hf_recent_max_since(const hf_recent_max *recent, uint64_t number);
