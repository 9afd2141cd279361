/* Runs DWARF call frame instructions, to learn where a caller's registers are at one address of a function. */
#pragma once

#include "unwind/x86_64/eh_frame.h"

/* DWARF's numbers for the registers. Vector registers, from 17 up, play no part in finding a caller. */
enum { HF_REGISTER_FP = 6, HF_REGISTER_SP = 7, HF_REGISTER_PC = 16, HF_REGISTER_COUNT = 17 };

/* The CFA, or canonical frame address, is the caller's stack pointer before its call. */
typedef enum {
    HF_PLACE_UNCHANGED,
    HF_PLACE_UNDEFINED,
    HF_PLACE_AT_CFA,        /* Stored at CFA + operand. */
    HF_PLACE_IS_CFA,        /* Equal to CFA + operand. */
    HF_PLACE_IS_REGISTER,   /* Equal to register `base` + operand. */
    HF_PLACE_AT_EXPRESSION, /* Stored where an expression says; see hf_cfi_expression. */
    HF_PLACE_IS_EXPRESSION,
} hf_place_kind;

typedef struct {
    uint8_t kind, base;
    int32_t operand;
} hf_place;

typedef struct {
    hf_place cfa, registers[HF_REGISTER_COUNT];
} hf_cfi_row;

/* False if the instructions are damaged. */
bool hf_cfi_run(hf_cfi_row *out, const hf_fde *fde, uintptr_t address);

/* The code of a place that is given by an expression. */
hf_cursor hf_cfi_expression(const hf_fde *fde, hf_place place);
