/* Finds the ledger row for a sample that has labels, or is of another heap than malloc's. The rules and the answers are
 * those of sites.h. */
#pragma once

#include "heapfleet.h"
#include "probe/sites.h"

/* For hf_sites_add, when the thread has labels. `stack` has none. */
int32_t hf_sites_find_labelled_row(hf_sites *sites, hf_ledger_writer *ledger, uint32_t stack, unsigned size_class);

typedef struct {
    hf_unwind_result walk;
    const hf_named_frame *named;         /* NULL for a native stack. */
    uintptr_t words[HF_MAX_STACK_DEPTH]; /* A native stack's return addresses. */
} hf_heap_stack;

/* Keeps `frames`. It needs no lock. */
void hf_heap_stack_name(hf_heap_stack *out, const hf_named_frame *frames, size_t depth);

/* With the thread's labels. It may overwrite the stack's words, and keeps errno. */
int32_t hf_sites_find_in_heap(hf_sites *sites, hf_ledger_writer *ledger, hf_label_id heap, hf_heap_stack *stack,
                              unsigned size_class);

/* It exists once the heap has any row. Keeps errno. */
int32_t hf_sites_heap_overflow_row(hf_sites *sites, hf_ledger_writer *ledger, hf_label_id heap);
