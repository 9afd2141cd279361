/* The cache of unwind rules by return address. Nearly every frame is described by two small numbers, so a rule and the
 * address that it is for fit in one word, which threads can share with no lock. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* From the lowest bit: frame_words, saved_fp_words, the kind, and the part of the address that its set does not give.
 */
typedef uint64_t hf_rule;

/* A bit each, so that one instruction tests for a kind. */
enum {
    HF_RULE_DEAD_END = 0,        /* Nothing says where the caller is. */
    HF_RULE_OUTERMOST = 1 << 24, /* There is no caller. */
    HF_RULE_GENERAL = 1 << 25,   /* Ask hf_general_step. */
    HF_RULE_FROM_SP = 1 << 26,   /* The caller's stack pointer is `frame_words` above the stack pointer, */
    HF_RULE_FROM_FP = 1 << 27,   /* or above the frame pointer. The return address is just below it. */
};

enum {
    HF_RULE_SAVED_FP_SHIFT = 16,
    HF_RULE_TAG_SHIFT = 28,
    HF_RULE_SETS = 4096,
    HF_RULE_WAYS = 4,
};

static inline uintptr_t hf_rule_frame_words(hf_rule rule) { return (uint16_t)rule; }

/* How far below the caller's stack pointer its frame pointer is saved, at most `frame_words`; 0 if it is unchanged. */
static inline uintptr_t hf_rule_saved_fp_words(hf_rule rule) { return (uint8_t)(rule >> HF_RULE_SAVED_FP_SHIFT); }

static inline bool hf_rule_has_caller(hf_rule rule) {
    return rule & (HF_RULE_GENERAL | HF_RULE_FROM_SP | HF_RULE_FROM_FP);
}

/* By way and then by set, so that a small program touches only the pages of the first way. */
extern _Atomic hf_rule hf_rule_cache[HF_RULE_WAYS][HF_RULE_SETS] __attribute__((visibility("hidden")));

__attribute__((cold)) hf_rule hf_rule_find_slow(uintptr_t pc);

static inline hf_rule hf_rule_find(uintptr_t pc) {
    const hf_rule rule = atomic_load_explicit(&hf_rule_cache[0][pc % HF_RULE_SETS], memory_order_relaxed);
    return __builtin_expect(rule >> HF_RULE_TAG_SHIFT == pc / HF_RULE_SETS, 1) ? rule : hf_rule_find_slow(pc);
}

void hf_rules_forget(void);
