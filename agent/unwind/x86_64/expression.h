/* Evaluates the DWARF expressions that describe signal frames, realigned stacks, PLT entries and hand-written code. */
#pragma once

#include "unwind/x86_64/cfi.h"
#include "unwind/x86_64/readable.h"

/* A frame's registers, as far as the walk knows them. */
typedef struct {
    uintptr_t values[HF_REGISTER_COUNT];
    uint32_t known; /* A bit for each. */
} hf_registers;

static inline bool hf_registers_get(uintptr_t *out, const hf_registers *registers, unsigned number) {
    if (number >= HF_REGISTER_COUNT || !(registers->known >> number & 1)) return false;
    *out = registers->values[number];
    return true;
}

static inline void hf_registers_set(hf_registers *registers, unsigned number, uintptr_t value) {
    registers->values[number] = value;
    registers->known |= 1U << number;
}

/* Runs `code` with `cfa` on its stack. False if it is damaged, branches, or needs an unknown register or memory that
 * the window cannot reach. */
bool hf_expression_evaluate(uintptr_t *out, hf_cursor code, uintptr_t cfa, const hf_registers *registers,
                            hf_window *window);
