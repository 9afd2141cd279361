#include "unwind/x86_64/general.h"

#include "unwind/hash.h"
#include "unwind/loader.h"
#include "unwind/x86_64/expression.h"

typedef enum { STEP_CALLER, STEP_INTERRUPTED, STEP_OUTERMOST, STEP_FAILED } step_outcome;

typedef struct {
    hf_fde fde;
    const hf_registers *registers;
    hf_window *window;
    uintptr_t cfa;
} callee;

static bool evaluate(uintptr_t *out, const callee *frame, hf_place place) {
    return hf_expression_evaluate(out, hf_cfi_expression(&frame->fde, place), frame->cfa, frame->registers,
                                  frame->window);
}

static bool value_of(uintptr_t *out, const callee *frame, hf_place place) {
    const uintptr_t offset = (uintptr_t)(intptr_t)place.operand;
    switch (place.kind) {
    case HF_PLACE_AT_CFA:
        return hf_window_read(out, frame->window, frame->cfa + offset);
    case HF_PLACE_IS_CFA:
        *out = frame->cfa + offset;
        return true;
    case HF_PLACE_IS_REGISTER:
        if (!hf_registers_get(out, frame->registers, place.base)) return false;
        *out += offset;
        return true;
    case HF_PLACE_AT_EXPRESSION:
        return evaluate(out, frame, place) && hf_window_read(out, frame->window, *out);
    case HF_PLACE_IS_EXPRESSION:
        return evaluate(out, frame, place);
    default:
        return false;
    }
}

/* Kept out of line so that its locals and those of hf_cfi_run are not on the stack together. */
static __attribute__((noinline)) bool restore_caller(hf_registers *registers, callee *frame, const hf_cfi_row *row) {
    uintptr_t value;
    if (!value_of(&value, frame, row->cfa)) return false;
    frame->cfa = value;
    hf_registers caller = *registers;
    caller.known &= ~(1U << HF_REGISTER_PC);
    hf_registers_set(&caller, HF_REGISTER_SP, frame->cfa);
    for (unsigned number = 0; number < HF_REGISTER_COUNT; number++) {
        if (row->registers[number].kind == HF_PLACE_UNCHANGED) continue;
        caller.known &= ~(1U << number);
        if (value_of(&value, frame, row->registers[number])) hf_registers_set(&caller, number, value);
    }
    *registers = caller;
    return hf_registers_get(&value, registers, HF_REGISTER_SP) && hf_registers_get(&value, registers, HF_REGISTER_PC);
}

/* `address` is within the instruction that the frame is executing. */
static step_outcome step(hf_registers *registers, hf_window *window, uintptr_t address) {
    callee frame = {.registers = registers, .window = window};
    hf_cfi_row row;
    if (hf_fde_find(&frame.fde, address) != HF_FDE_FOUND || !hf_cfi_run(&row, &frame.fde, address)) return STEP_FAILED;
    if (row.registers[HF_REGISTER_PC].kind == HF_PLACE_UNDEFINED) return STEP_OUTERMOST;

    const uintptr_t callee_sp = registers->values[HF_REGISTER_SP];
    if (!restore_caller(registers, &frame, &row)) return STEP_FAILED;
    if (frame.fde.signal_frame) return STEP_INTERRUPTED;
    /* Within one stack a caller is above its callee. A frame that goes nowhere would repeat up to the limit. */
    const uintptr_t sp = registers->values[HF_REGISTER_SP];
    if (sp <= callee_sp && hf_window_holds(*window, callee_sp)) return STEP_FAILED;
    return registers->values[HF_REGISTER_PC] == 0 ? STEP_OUTERMOST : STEP_CALLER;
}

static hf_registers registers_of(const hf_unwind_start *frame) {
    hf_registers registers = {0};
    hf_registers_set(&registers, HF_REGISTER_PC, frame->pc);
    hf_registers_set(&registers, HF_REGISTER_SP, frame->sp);
    hf_registers_set(&registers, HF_REGISTER_FP, frame->fp);
    return registers;
}

bool hf_general_step(hf_unwind_start *frame, hf_window *window) {
    hf_registers registers = registers_of(frame);
    if (step(&registers, window, frame->pc - 1) != STEP_CALLER) return false;
    if (!hf_registers_get(&frame->fp, &registers, HF_REGISTER_FP)) return false;
    frame->pc = registers.values[HF_REGISTER_PC];
    frame->sp = registers.values[HF_REGISTER_SP];
    return true;
}

hf_unwind_result hf_general_walk(uintptr_t *pcs, uint32_t limit, const hf_unwind_start *start) {
    hf_registers registers = registers_of(start);
    hf_window window = hf_window_around(start->sp - HF_WORD_BYTES);
    step_outcome outcome = STEP_CALLER;
    uint32_t depth = 0;
    while (depth < limit && (outcome == STEP_CALLER || outcome == STEP_INTERRUPTED)) {
        const uintptr_t pc = registers.values[HF_REGISTER_PC] + (outcome == STEP_INTERRUPTED);
        pcs[depth++] = pc;
        outcome = step(&registers, &window, pc - 1);
    }
    return hf_stack_result(pcs, depth, outcome != STEP_OUTERMOST && !hf_is_loader_entry(pcs[depth - 1]));
}
