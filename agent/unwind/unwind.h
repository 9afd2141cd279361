/* Walks the calling thread's stack, from inside an allocation hook.
 *
 * Nothing here waits for a lock, allocates, changes errno or needs setting up, so it may run before constructors, in a
 * signal handler and in a forked child. A walk uses under 2 KiB of stack. */
#pragma once

#include "base/caps.h"

#include <stdbool.h>
#include <stdint.h>

/* The innermost frame of a walk: a return address, and the stack and frame pointers as they will be on that return. */
typedef struct {
    uintptr_t pc, sp, fp;
} hf_unwind_start;

/* The frame of the current function's caller, valid until the current function returns. The frames between it and the
 * walk cost nothing. It gives the current function a frame pointer, so use it not in a hook's fast path but in the
 * out-of-line function that the hook tail-calls, and pass the value down from there. */
#if defined(__x86_64__)
#define HF_UNWIND_CALLER()                                                                                             \
    ((hf_unwind_start){.pc = (uintptr_t)__builtin_return_address(0),                                                   \
                       .sp = (uintptr_t)__builtin_frame_address(0) + 2 * sizeof(uintptr_t),                            \
                       .fp = *(const uintptr_t *)__builtin_frame_address(0)})
#else
#define HF_UNWIND_CALLER() ((hf_unwind_start){.pc = (uintptr_t)__builtin_return_address(0)})
#endif

typedef struct {
    uint64_t hash;  /* Of the return addresses and `cut`, well mixed: a table needs no pass of its own over them. */
    uint32_t depth; /* At least 1. */
    bool cut;       /* There are outer frames that are missing: past the limit, or past code that cannot be unwound. */
} hf_unwind_result;

/* Writes the return addresses to pcs[0..depth), innermost first, beginning with start->pc. `limit` is the room in
 * `pcs`, from 1 to HF_MAX_STACK_DEPTH. Every address is to be looked up minus one: that of an instruction which a
 * signal interrupted is given plus one. */
hf_unwind_result hf_unwind(uintptr_t *pcs, uint32_t limit, const hf_unwind_start *start);

/* Whether the walk that this thread has just made came through a signal's frame. */
bool hf_unwind_is_in_handler(const uintptr_t *pcs, uint32_t depth);

/* Drops everything remembered about code addresses. Call it after each dlclose, as another library may get them. */
void hf_unwind_forget(void);
