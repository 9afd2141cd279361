#include "frames.h"

#include <alloca.h>

/* Keeps a buffer in the frame, and the call before it from becoming a jump. */
#define KEEP(buffer) __asm__ volatile("" : : "r"(buffer) : "memory")

void plain_frame(callback *next, void *argument) {
    next(argument);
    KEEP(1);
}

void twin_frame(callback *next, void *argument) {
    next(argument);
    KEEP(2);
}

void huge_frame(callback *next, void *argument) {
    char buffer[600 << 10];
    next(argument);
    KEEP(buffer);
}

void realigned_frame(callback *next, void *argument) {
    _Alignas(128) char buffer[128];
    volatile unsigned long size_bytes = 24;
    char *more = alloca(size_bytes);
    next(argument);
    KEEP(buffer);
    KEEP(more);
}

void dynamic_frame(callback *next, void *argument, unsigned long size_bytes) {
    char *buffer = alloca(size_bytes);
    next(argument);
    KEEP(buffer);
}

#if defined(__x86_64__)
#define CALL_NEXT "mov %rdi, %rax; mov %rsi, %rdi; call *%rax;"
#define FUNCTION(name, body) __asm__(".pushsection .text; .globl " #name "; " #name ": " body "; ret; .popsection")
/* Saves a register, runs `setup`, calls, and restores the register. */
#define DESCRIBED(name, saved, setup)                                                                                  \
    __asm__(".pushsection .text; .globl " #name "; " #name ": .cfi_startproc;"                                         \
            "push " saved "; .cfi_def_cfa_offset 16; .cfi_offset " saved ", -16;" setup ";" CALL_NEXT "pop " saved     \
            "; .cfi_def_cfa %rsp, 8; .cfi_restore " saved "; ret; .cfi_endproc; .popsection")

DESCRIBED(rbx_based_frame, "%rbx", "mov %rsp, %rbx; .cfi_def_cfa_register %rbx");
/* DW_CFA_def_cfa_expression: rsp + 0, 2 << 3, plus. */
DESCRIBED(expression_frame, "%rbx", ".cfi_escape 0x0f, 6, 0x77, 0, 0x32, 0x33, 0x24, 0x22");
DESCRIBED(fp_clobbering_frame, "%rbp", "mov %rsi, %rbp");
/* Has a null return address, in the slot of a register that calls need not preserve. */
DESCRIBED(last_frame, "%rcx", "movq $0, (%rsp); .cfi_def_cfa_offset 8; .cfi_restore %rcx");

FUNCTION(undescribed_frame, "push %rbx;" CALL_NEXT "pop %rbx");
DESCRIBED(oversized_frame, "%rbx", ".cfi_def_cfa_offset 0x70000000");
/* DW_CFA_def_cfa_expression: the word at address 0. */
DESCRIBED(null_expression_frame, "%rbx", ".cfi_escape 0x0f, 2, 0x30, 0x06");
DESCRIBED(motionless_frame, "%rbx", ".cfi_def_cfa_offset 0");
DESCRIBED(wild_fp_frame, "%rbp", "mov %rdx, %rbp; .cfi_def_cfa_register %rbp");
#endif
