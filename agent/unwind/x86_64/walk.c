/* The walk on x86-64. It takes each frame by the cheapest means that is sure:
 *  - walk_plainly follows cached rules within one window of stack, until it joins the thread's trail;
 *  - walk_carefully goes on from a frame that leaves the window or has no simple rule;
 *  - hf_general_walk starts again if that needs registers which neither of them keeps. */
#include "unwind/unwind.h"

#include "unwind/x86_64/general.h"
#include "unwind/x86_64/trail.h"

static bool step_by_rule(hf_unwind_start *frame, hf_window *window, hf_rule rule) {
    const uintptr_t base = hf_rule_kind_of(rule) == HF_RULE_FROM_FP ? frame->fp : frame->sp;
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
        const hf_rule_kind kind = hf_rule_kind_of(rule);
        if (kind == HF_RULE_OUTERMOST || kind == HF_RULE_DEAD_END)
            return hf_stack_result(pcs, depth, kind == HF_RULE_DEAD_END);
        if (kind == HF_RULE_GENERAL) {
            if (!hf_general_step(&frame, &window)) return (hf_unwind_result){0};
        } else if (!step_by_rule(&frame, &window, rule)) {
            return hf_stack_result(pcs, depth, true);
        }
        /* A null return address is how some runtimes mark the outermost frame. */
        if (frame.pc == 0 || depth == limit) return hf_stack_result(pcs, depth, frame.pc != 0);
        pcs[depth++] = frame.pc;
    }
}

static inline hf_unwind_result walk_plainly(uintptr_t *pcs, uint32_t limit, hf_unwind_start frame, hf_trail *trail) {
    const hf_window window = hf_window_around(frame.sp - HF_WORD_BYTES);
    hf_trail_frame *joint = &trail->frames[trail->frames[1].sp <= window.high ? trail->depth : 0];
    uint32_t depth = 0;
    for (;;) {
        while (joint->sp < frame.sp) joint--;
        if (joint->sp == frame.sp && joint->pc == frame.pc && (!joint->needs_fp || joint->fp == frame.fp) &&
            joint - trail->frames <= limit - depth) {
            hf_trail_frame *further = hf_trail_follow(pcs + depth, trail, joint);
            if (!further) return hf_trail_extend(trail, joint, pcs, depth);
            joint = further;
        }

        const hf_rule rule = hf_rule_find(frame.pc);
        trail->steps[depth] = (hf_trail_step){.sp = frame.sp, .fp = frame.fp, .rule = rule};
        pcs[depth++] = frame.pc;

        uintptr_t sp = frame.sp;
        const hf_rule_kind kind = hf_rule_kind_of(rule);
        if (kind != HF_RULE_FROM_SP) {
            if (kind == HF_RULE_OUTERMOST || kind == HF_RULE_DEAD_END)
                return hf_trail_replace(trail, pcs, depth, kind == HF_RULE_DEAD_END);
            if (kind == HF_RULE_GENERAL || frame.fp < frame.sp || frame.fp > window.high) break;
            sp = frame.fp;
        }
        sp += hf_rule_frame_words(rule) * HF_WORD_BYTES;
        if (sp > window.high || depth == limit) break;
        const uintptr_t pc = hf_load_word(sp - HF_WORD_BYTES), saved_fp_words = hf_rule_saved_fp_words(rule);
        if (pc == 0) break;
        if (saved_fp_words != 0) frame.fp = hf_load_word(sp - saved_fp_words * HF_WORD_BYTES);
        frame.pc = pc;
        frame.sp = sp;
    }
    return walk_carefully(pcs, depth, limit, frame, window);
}

hf_unwind_result hf_unwind(uintptr_t *pcs, uint32_t limit, const hf_unwind_start *start) {
    hf_trail *trail = hf_trail_take();
    if (!trail) return hf_general_walk(pcs, limit, start);
    const hf_unwind_result result = walk_plainly(pcs, limit, *start, trail);
    hf_trail_release(trail);
    return result.depth != 0 ? result : hf_general_walk(pcs, limit, start);
}

void hf_unwind_forget(void) {
    hf_module_pages_forget();
    hf_rules_forget();
    hf_trails_forget();
}
