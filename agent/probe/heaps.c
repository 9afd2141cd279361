/* hf_heap_alloc and its relatives: what is decided without a lock. */
#include "probe/heaps.h"

#include "probe/calls.h"
#include "probe/heap_record.h"
#include "probe/settings.h"

HF_THREAD_LOCAL hf_sampler hf_thread_heap_sampler;

/* The process's start when this thread's seed was drawn. A forked child needs its own, or all workers would err alike.
 */
static HF_THREAD_LOCAL int64_t seeded_at_ns;

/* A heap is the address of its label's entry. */
hf_heap *hf_heap_named(const char *name) {
    const hf_label_id id = hf_self ? hf_label_find_heap(name) : 0;
    return id ? (hf_heap *)&hf_label_table[id] : NULL;
}

/* For keys, where a wrong one only finds nothing. */
HF_INLINE hf_label_id unchecked_id(const hf_heap *heap) {
    return (hf_label_id)(((uintptr_t)heap - (uintptr_t)hf_label_table) / sizeof *hf_label_table);
}

/* 0, and counted, if it is no heap. */
static hf_label_id id_of(const hf_heap *heap) {
    const hf_label_id id = unchecked_id(heap);
    if (hf_label_exists(id) && (const void *)heap == &hf_label_table[id] && hf_label_table[id].is_heap) return id;
    hf_calls_count_bad(HF_BAD_HEAP);
    return 0;
}

HF_INLINE bool countdown_ends(const hf_heap *heap, size_t size_bytes) {
    return heap && HF_UNLIKELY(hf_sampler_count_down(&hf_thread_heap_sampler, size_bytes));
}

/* The weight of the block at which the countdown ended, or 0. */
static HF_NOINLINE double decide(size_t size_bytes) {
    hf_sampler *sampler = &hf_thread_heap_sampler;
    const uint64_t gap_bytes = hf_settings.description.sample_bytes;
    sampler->left_bytes = 0;
    if (!hf_self) return 0;
    if (gap_bytes == 1) return 1;
    if (!sampler->has_gap || seeded_at_ns != hf_self->start_mono_ns) sampler->random = hf_random_word();
    seeded_at_ns = hf_self->start_mono_ns;
    return hf_sampler_decide(sampler, size_bytes, gap_bytes) ? hf_tally_of_sample(size_bytes, gap_bytes).objects : 0;
}

uint64_t hf_sample_gap_bytes(void) { return hf_self ? hf_settings.description.sample_bytes : 0; }

double hf_heap_sample(hf_heap *heap, size_t size_bytes) {
    return countdown_ends(heap, size_bytes) ? decide(size_bytes) : 0;
}

HF_INLINE void record(hf_heap *heap, const void *arena, const void *block, size_t size_bytes, double weight,
                      const hf_named_frame *frames, size_t depth, hf_unwind_start caller) {
    const hf_label_id id = id_of(heap);
    if (!id) return;
    hf_heap_stack stack;
    stack.named = NULL;
    if (frames)
        hf_heap_stack_name(&stack, frames, depth);
    else
        stack.walk = hf_unwind(stack.words, HF_MAX_STACK_DEPTH, &caller);
    hf_heap_record_alloc(id, arena, block, (hf_heap_block){.size_bytes = size_bytes, .weight = weight}, &stack);
}

void hf_heap_record(hf_heap *heap, const void *arena, const void *block, size_t size_bytes, double weight,
                    const hf_named_frame *frames, size_t depth) {
    if (heap) record(heap, arena, block, size_bytes, weight, frames, depth, HF_UNWIND_CALLER());
}

static HF_NOINLINE void slow_alloc(hf_heap *heap, const void *arena, const void *block, size_t size_bytes) {
    const double weight = decide(size_bytes);
    if (weight != 0 && block) record(heap, arena, block, size_bytes, weight, NULL, 0, HF_UNWIND_CALLER());
}

void hf_heap_alloc(hf_heap *heap, const void *arena, const void *block, size_t size_bytes) {
    if (countdown_ends(heap, size_bytes)) slow_alloc(heap, arena, block, size_bytes);
}

HF_INLINE bool may_hold(const hf_heap *heap, hf_heap_key key) {
    return heap && hf_self && HF_UNLIKELY(hf_heap_table_may_hold(&hf_self->heap_blocks, key));
}

void hf_heap_free(hf_heap *heap, const void *block) {
    if (may_hold(heap, hf_block_key(unchecked_id(heap), block))) hf_heap_record_free(unchecked_id(heap), block);
}

void hf_heap_free_arena(hf_heap *heap, const void *arena) {
    const hf_label_id id = heap ? id_of(heap) : 0;
    if (id && may_hold(heap, hf_arena_key(id, arena))) hf_heap_record_free_arena(id, arena);
}

void hf_heap_move(hf_heap *heap, const void *from, const void *to) {
    if (heap && !to)
        hf_calls_count_bad(HF_BAD_MOVE);
    else if (from != to && may_hold(heap, hf_block_key(unchecked_id(heap), from)))
        hf_heap_record_move(unchecked_id(heap), from, to);
}
