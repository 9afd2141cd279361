/* Unwinding straight from the unwind data, with every register and no cache: slow, and able to follow any frame. */
#pragma once

#include "unwind/unwind.h"
#include "unwind/x86_64/readable.h"

/* Replaces a frame with its caller's. False, with the frame unchanged, if that takes more than these three registers
 * can carry, or cannot be done at all: hf_general_walk then settles it. */
bool hf_general_step(hf_unwind_start *frame, hf_window *window);

/* As hf_unwind. */
hf_unwind_result hf_general_walk(uintptr_t *pcs, uint32_t limit, const hf_unwind_start *start);
