#include "unwind/x86_64/expression.h"

#include <dwarf.h>

enum { MAX_OPERANDS = 8, WORD_BITS = 64 };

typedef struct {
    hf_cursor code;
    const hf_registers *registers;
    hf_window *window;
    uintptr_t operands[MAX_OPERANDS];
    unsigned count;
} evaluator;

static void push(evaluator *e, uintptr_t value) {
    if (e->count == MAX_OPERANDS)
        hf_cursor_fail(&e->code);
    else
        e->operands[e->count++] = value;
}

static uintptr_t pop(evaluator *e) { return e->count ? e->operands[--e->count] : hf_cursor_fail(&e->code); }

static uintptr_t register_value(evaluator *e, unsigned number) {
    uintptr_t value;
    return hf_registers_get(&value, e->registers, number) ? value : hf_cursor_fail(&e->code);
}

static uintptr_t word_at(evaluator *e, uintptr_t address) {
    uintptr_t value;
    return hf_window_read(&value, e->window, address) ? value : hf_cursor_fail(&e->code);
}

static uintptr_t combine(evaluator *e, uint8_t opcode) {
    const uintptr_t right = pop(e), left = pop(e);
    switch (opcode) {
    case DW_OP_plus:
        return left + right;
    case DW_OP_minus:
        return left - right;
    case DW_OP_mul:
        return left * right;
    case DW_OP_and:
        return left & right;
    case DW_OP_or:
        return left | right;
    case DW_OP_shl:
        return right < WORD_BITS ? left << right : 0;
    case DW_OP_shr:
        return right < WORD_BITS ? left >> right : 0;
    case DW_OP_ge:
        return (intptr_t)left >= (intptr_t)right;
    default:
        return hf_cursor_fail(&e->code);
    }
}

/* The opcodes from const1u to const8s go through the sizes 1, 2, 4 and 8, each unsigned and then signed. */
static uintptr_t fixed_constant(evaluator *e, uint8_t opcode) {
    const unsigned form = opcode - DW_OP_const1u;
    const size_t size_bytes = (size_t)1 << (form / 2);
    return form % 2 ? (uintptr_t)hf_cursor_signed(&e->code, size_bytes) : hf_cursor_unsigned(&e->code, size_bytes);
}

static uintptr_t result_of(evaluator *e, uint8_t opcode) {
    if (opcode >= DW_OP_lit0 && opcode <= DW_OP_lit31) return opcode - DW_OP_lit0;
    if (opcode >= DW_OP_const1u && opcode <= DW_OP_const8s) return fixed_constant(e, opcode);
    if (opcode >= DW_OP_breg0 && opcode <= DW_OP_breg31) {
        const uintptr_t offset = (uintptr_t)hf_cursor_sleb(&e->code);
        return register_value(e, opcode - DW_OP_breg0) + offset;
    }
    switch (opcode) {
    case DW_OP_constu:
        return hf_cursor_uleb(&e->code);
    case DW_OP_consts:
        return (uintptr_t)hf_cursor_sleb(&e->code);
    case DW_OP_plus_uconst: {
        const uintptr_t addend = hf_cursor_uleb(&e->code);
        return pop(e) + addend;
    }
    case DW_OP_deref:
        return word_at(e, pop(e));
    default:
        return combine(e, opcode);
    }
}

bool hf_expression_evaluate(uintptr_t *out, hf_cursor code, uintptr_t cfa, const hf_registers *registers,
                            hf_window *window) {
    evaluator e = {.code = code, .registers = registers, .window = window, .operands = {cfa}, .count = 1};
    while (!hf_cursor_done(&e.code)) {
        const uint8_t opcode = hf_cursor_byte(&e.code);
        if (opcode == DW_OP_drop)
            pop(&e);
        else
            push(&e, result_of(&e, opcode));
    }
    *out = pop(&e);
    return !e.code.failed;
}
