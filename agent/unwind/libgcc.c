/* The portable walk, on a private copy of libgcc's unwinder. The shared one takes a mutex once a host has called
 * __register_frame, and allocates under it. */
#include "unwind/hash.h"
#include "unwind/loader.h"
#include "unwind/unwind.h"

#include <unwind.h>

typedef struct {
    uintptr_t *pcs;
    uintptr_t first_pc;
    uint32_t depth, limit;
    bool complete;
} backtrace;

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *context, void *argument) {
    backtrace *trace = argument;
    int interrupted = 0;
    const uintptr_t pc = _Unwind_GetIPInfo(context, &interrupted);
    if (trace->depth == 0 && pc != trace->first_pc) return _URC_NO_REASON;
    /* libgcc reports a null address beyond the outermost frame, and none beyond a frame that it has no rule for. */
    trace->complete = pc == 0;
    if (trace->complete || trace->depth == trace->limit) return _URC_END_OF_STACK;
    trace->pcs[trace->depth++] = pc + (interrupted != 0);
    return _URC_NO_REASON;
}

hf_unwind_result hf_unwind(uintptr_t *pcs, uint32_t limit, const hf_unwind_start *start) {
    backtrace trace = {.pcs = pcs, .first_pc = start->pc, .limit = limit};
    _Unwind_Backtrace(add_frame, &trace);
    if (trace.depth == 0) pcs[trace.depth++] = start->pc;
    return hf_stack_result(pcs, trace.depth, !trace.complete && !hf_is_loader_entry(pcs[trace.depth - 1]));
}

static _Unwind_Reason_Code find_interruption(struct _Unwind_Context *context, void *interrupted) {
    return _Unwind_GetIPInfo(context, interrupted) && !*(int *)interrupted ? _URC_NO_REASON : _URC_END_OF_STACK;
}

/* The addresses do not tell, so it walks again. */
bool hf_unwind_is_in_handler(const uintptr_t *pcs, uint32_t depth) {
    (void)pcs, (void)depth;
    int interrupted = 0;
    _Unwind_Backtrace(find_interruption, &interrupted);
    return interrupted;
}

void hf_unwind_forget(void) {}
