/* A trail is the record of a thread's last walk. One allocation's stack mostly differs from the next one's in a few
 * inner frames, so a walk that reaches a frame of the trail checks the rest of it instead of unwinding it. That is a
 * proof and not a guess: it compares every word of the stack on which the rest of the walk would depend. Those loads do
 * not wait for one another as the steps of a walk do, and the hash of the outer frames is already there. */
#pragma once

#include <sys/single_threaded.h>

#include "unwind/hash.h"
#include "unwind/x86_64/readable.h"
#include "unwind/x86_64/rules.h"

/* How the walk from a frame outwards depends on frame pointers. Mostly the register holds just another variable. */
typedef struct {
    uint32_t saved_count; /* How many of the trail's `saved_fps` it reads. */
    uint32_t needs_fp;    /* Whether it reads the frame's own. */
} hf_fp_use;

typedef struct {
    uintptr_t sp, pc;
    uintptr_t fp;  /* Set only if it is needed. */
    uint64_t hash; /* Of this frame and those outside it. */
    hf_fp_use fp_use;
} hf_trail_frame;

/* A frame that the walk in progress has unwound. */
typedef struct {
    uintptr_t sp, fp;
    hf_rule rule;
} hf_trail_step;

typedef struct {
    _Alignas(64) atomic_bool taken;
    bool cut;
    uint32_t depth;
    uint64_t generation;
    /* frames[1] is the outermost and frames[depth] the innermost. frames[0] is above every stack, to end a search. */
    hf_trail_frame frames[HF_MAX_STACK_DEPTH + 1];
    hf_trail_step steps[HF_MAX_STACK_DEPTH];
    struct {
        uintptr_t address, value;
    } saved_fps[HF_MAX_STACK_DEPTH];
} hf_trail;

extern _Thread_local hf_trail *hf_last_trail __attribute__((tls_model("initial-exec")));
extern _Atomic uint64_t hf_trail_generation __attribute__((visibility("hidden")));

hf_trail *hf_trail_take_another(void);

/* A lone thread's only rival is a signal handler, which is done with the trail by the time that it returns. */
static inline bool hf_trail_claim(hf_trail *trail) {
    if (!__libc_single_threaded) return !atomic_exchange_explicit(&trail->taken, true, memory_order_acquire);
    if (atomic_load_explicit(&trail->taken, memory_order_relaxed)) return false;
    atomic_store_explicit(&trail->taken, true, memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst);
    return true;
}

static inline bool hf_trail_try_take(hf_trail *trail) {
    if (!hf_trail_claim(trail)) return false;
    const uint64_t generation = atomic_load_explicit(&hf_trail_generation, memory_order_acquire);
    if (trail->generation != generation) {
        trail->generation = generation;
        trail->depth = 0;
        trail->frames[0].sp = UINTPTR_MAX;
    }
    return true;
}

/* Trails come from a fixed pool, as thread-local storage would come out of the host's stacks. A thread gets the one
 * that it had last unless that is in use; one with another thread's frames merely never matches. Null if all are in
 * use. */
static inline hf_trail *hf_trail_take(void) {
    hf_trail *trail = hf_last_trail;
    return trail && hf_trail_try_take(trail) ? trail : hf_trail_take_another();
}

static inline void hf_trail_release(hf_trail *trail) {
    atomic_store_explicit(&trail->taken, false, memory_order_release);
}

static inline void hf_trails_forget(void) { atomic_fetch_add_explicit(&hf_trail_generation, 1, memory_order_release); }

/* Whether `frame`, which has the return address of `joint`, is that frame, and the trail from there fits in `room`. */
static inline bool hf_trail_may_join(const hf_trail *trail, const hf_trail_frame *joint, hf_unwind_start frame,
                                     ptrdiff_t room) {
    return joint->sp == frame.sp && (!joint->fp_use.needs_fp || joint->fp == frame.fp) && joint - trail->frames <= room;
}

/* Checks that the stack outside `joint` is still as the trail has it, copying the return addresses from `joint`
 * outwards to `pcs`. Gives null if so, and otherwise the innermost frame that may yet match. The stack must be readable
 * from joint->sp to frames[1].sp. */
static inline hf_trail_frame *hf_trail_follow(uintptr_t *pcs, hf_trail *trail, hf_trail_frame *joint) {
    *pcs++ = joint->pc;
    for (hf_trail_frame *frame = joint - 1; frame != trail->frames; frame--) {
        const uintptr_t pc = hf_load_word(frame->sp - HF_WORD_BYTES);
        if (pc != frame->pc) return frame - 1;
        *pcs++ = pc;
    }
    for (uint32_t i = 0; i < joint->fp_use.saved_count; i++)
        if (hf_load_word(trail->saved_fps[i].address) != trail->saved_fps[i].value) return trail->frames;
    return NULL;
}

/* Notes what the frame inside `caller`, which is `step`, does with the frame pointer. */
static inline void hf_trail_track_fp(hf_trail *trail, hf_trail_frame *caller, const hf_trail_step *step) {
    const hf_rule rule = step->rule;
    hf_fp_use *use = &caller[1].fp_use;
    if (use->needs_fp && hf_rule_saved_fp_words(rule) != 0) {
        trail->saved_fps[use->saved_count].address = caller->sp - hf_rule_saved_fp_words(rule) * HF_WORD_BYTES;
        trail->saved_fps[use->saved_count++].value = caller->fp;
        use->needs_fp = false;
    }
    use->needs_fp |= (rule & HF_RULE_FROM_FP) != 0;
    caller[1].fp = step->fp;
}

/* Replaces the frames inside `joint` with the first `count` steps, whose return addresses are `pcs`. */
static inline hf_unwind_result hf_trail_extend(hf_trail *trail, hf_trail_frame *joint, const uintptr_t *pcs,
                                               size_t count) {
    const uint32_t depth = (uint32_t)(joint - trail->frames + count);
    uint64_t hash = joint->hash;
    for (hf_trail_frame *caller = joint; count-- > 0; caller++) {
        const hf_trail_step *step = &trail->steps[count];
        caller[1].fp_use = caller->fp_use;
        if (caller->fp_use.needs_fp || step->rule & HF_RULE_FROM_FP) hf_trail_track_fp(trail, caller, step);
        caller[1].sp = step->sp;
        caller[1].pc = pcs[count];
        caller[1].hash = hash = hf_stack_hash_add(hash, caller[1].pc);
    }
    trail->depth = depth;
    return (hf_unwind_result){.hash = hash, .depth = depth, .cut = trail->cut};
}

/* Replaces the whole trail with the first `count` steps. */
static inline hf_unwind_result hf_trail_replace(hf_trail *trail, const uintptr_t *pcs, size_t count, bool cut) {
    trail->cut = cut;
    trail->frames[0].hash = hf_stack_hash_seed(cut);
    return hf_trail_extend(trail, trail->frames, pcs, count);
}
