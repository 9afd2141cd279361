/* Records the samples of heaps other than malloc's, as record.h does for malloc. `heap` is the heap's label. */
#pragma once

#include "probe/heap_table.h"
#include "probe/sites_labelled.h"

/* `sample` brings the size and the weight. A NULL `block` is not followed. */
void hf_heap_record_alloc(hf_label_id heap, const void *arena, const void *block, hf_heap_block sample,
                          hf_heap_stack *stack);
void hf_heap_record_free(hf_label_id heap, const void *block);
void hf_heap_record_free_arena(hf_label_id heap, const void *arena);
void hf_heap_record_move(hf_label_id heap, const void *from, const void *to);
