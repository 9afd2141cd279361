/* The walk on x86-64. It takes each frame by the cheapest means that is sure:
 *  - walk_plainly follows cached rules within one window of stack, until it joins the thread's trail;
 *  - walk_carefully goes on from a frame that leaves the window or has no simple rule;
 *  - hf_general_walk starts again if that needs registers which neither of them keeps. */
#include "unwind/unwind.h"

#include "unwind/x86_64/eh_frame.h"
#include "unwind/x86_64/general.h"
#include "unwind/x86_64/trail.h"

static bool step_by_rule(hf_unwind_start *frame, hf_window *window, hf_rule rule) {
    const uintptr_t base = rule & HF_RULE_FROM_FP ? frame->fp : frame->sp;
    const uintptr_t sp = base + hf_rule_frame_words(rule) * HF_WORD_BYTES;
    const uintptr_t saved_fp_bytes = hf_rule_saved_fp_words(rule) * HF_WORD_BYTES;
    if (sp <= frame->sp && hf_window_holds(*window, sp)) return false;
    frame->sp = sp;
    if (saved_fp_bytes != 0 && !hf_window_read(&frame->fp, window, sp - saved_fp_bytes)) return false;
    return hf_window_read(&frame->pc, window, sp - HF_WORD_BYTES);
}

/* Goes on from `frame`, which is pcs[depth - 1]. The result has no depth if the general walk must take over. */
static __attribute__((noinline)) hf_unwind_result walk_carefully(uintptr_t *pcs, uint32_t depth, uint32_t limit,
                                                                 hf_unwind_start frame, hf_window window) {
    for (;;) {
        const hf_rule rule = hf_rule_find(frame.pc);
        if (!hf_rule_has_caller(rule)) return hf_stack_result(pcs, depth, !(rule & HF_RULE_OUTERMOST));
        if (rule & HF_RULE_GENERAL) {
            if (!hf_general_step(&frame, &window)) return (hf_unwind_result){0};
        } else if (!step_by_rule(&frame, &window, rule)) {
            return hf_stack_result(pcs, depth, true);
        }
        if (frame.pc == 0 || depth == limit) return hf_stack_result(pcs, depth, frame.pc != 0);
        pcs[depth++] = frame.pc;
    }
}

/* Moves to the caller by a rule of either simple kind, unless that needs more care. */
static inline bool step_plainly(hf_unwind_start *frame, hf_rule rule, uintptr_t stack_high) {
    uintptr_t sp = frame->sp;
    if (__builtin_expect(!(rule & HF_RULE_FROM_SP), 0)) {
        if (!(rule & HF_RULE_FROM_FP) || frame->fp < frame->sp || frame->fp > stack_high) return false;
        sp = frame->fp;
    }
    sp += hf_rule_frame_words(rule) * HF_WORD_BYTES;
    if (sp > stack_high) return false;
    const uintptr_t saved_fp_words = hf_rule_saved_fp_words(rule);
    if (saved_fp_words != 0) frame->fp = hf_load_word(sp - saved_fp_words * HF_WORD_BYTES);
    frame->pc = hf_load_word(sp - HF_WORD_BYTES);
    frame->sp = sp;
    return true;
}

static inline hf_unwind_result walk_plainly(uintptr_t *pcs, size_t limit, hf_unwind_start frame, hf_trail *trail) {
    const hf_window window = hf_window_around(frame.sp - HF_WORD_BYTES);
    hf_trail_frame *joint = &trail->frames[trail->frames[1].sp <= window.high ? trail->depth : 0];
    hf_trail_step *step = trail->steps;
    uintptr_t *next = pcs, *const end = pcs + limit;
    hf_rule rule;
    do {
        while (joint->sp < frame.sp) joint--;
        if (__builtin_expect(joint->pc == frame.pc, 0) && hf_trail_may_join(trail, joint, frame, end - next)) {
            hf_trail_frame *further = hf_trail_follow(next, trail, joint);
            if (!further) return hf_trail_extend(trail, joint, pcs, next - pcs);
            joint = further;
        }
        rule = hf_rule_find(frame.pc);
        *step++ = (hf_trail_step){.sp = frame.sp, .fp = frame.fp, .rule = rule};
        *next++ = frame.pc;
    } while (next != end && step_plainly(&frame, rule, window.high));
    const uint32_t depth = (uint32_t)(next - pcs);
    /* A null return address is how some runtimes mark the outermost frame. It has no rule, so it ends the loop. */
    if (frame.pc == 0) return hf_stack_result(pcs, depth - 1, false);
    if (!hf_rule_has_caller(rule)) return hf_trail_replace(trail, pcs, depth, !(rule & HF_RULE_OUTERMOST));
    return walk_carefully(pcs, depth, limit, frame, window);
}

hf_unwind_result hf_unwind(uintptr_t *pcs, uint32_t limit, const hf_unwind_start *start) {
    hf_trail *trail = hf_trail_take();
    if (!trail) return hf_general_walk(pcs, limit, start);
    const hf_unwind_result result = walk_plainly(pcs, limit, *start, trail);
    hf_trail_release(trail);
    return result.depth != 0 ? result : hf_general_walk(pcs, limit, start);
}

bool hf_unwind_is_in_handler(const uintptr_t *pcs, uint32_t depth) {
    hf_fde fde;
    for (uint32_t i = 0; i < depth; i++)
        if (hf_rule_find(pcs[i]) & HF_RULE_GENERAL && hf_fde_find(&fde, pcs[i] - 1) == HF_FDE_FOUND && fde.signal_frame)
            return true;
    return false;
}

void hf_unwind_forget(void) {
    hf_module_pages_forget();
    hf_rules_forget();
    hf_trails_forget();
}
