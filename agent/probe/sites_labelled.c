/* The rows of samples that have labels, or are of another heap than malloc's.
 *
 * Labels multiply rows, and neither they nor another heap may crowd out malloc's call sites. So once the ledger is
 * crowded, a new row of malloc's keeps its stack but has "[other]" for its labels' values, and a new row of another
 * heap goes to that heap's overflow stack. */
#include "probe/sites_labelled.h"

#include <errno.h>

#include "probe/calls.h"

static uint64_t hash_texts(const char *first, const char *second) {
    return hf_hash_text(hf_hash_text(0, first, HF_LEDGER_MAX_TEXT_BYTES), second, HF_LEDGER_MAX_TEXT_BYTES);
}

static int32_t find_texts(hf_sites *sites, hf_ledger_writer *ledger, const char *first, const char *second) {
    const uint64_t key = hash_texts(first, second);
    int32_t offset = hf_key_map_get(&sites->texts, key);
    if (offset != HF_KEY_ABSENT) return offset;
    if (!hf_key_map_reserve(&sites->texts)) return HF_LEDGER_NO_ROOM;
    offset = hf_ledger_add_texts(ledger, first, second);
    if (offset != HF_LEDGER_NO_ROOM) hf_key_map_put(&sites->texts, key, offset);
    return offset;
}

static int32_t add_labelled_stack(hf_sites *sites, hf_ledger_writer *ledger, uint64_t key, uint32_t stack,
                                  const hf_label_set *labels) {
    uint64_t words[1 + HF_MAX_ROW_LABELS] = {stack};
    uint32_t count = 1;
    for (size_t i = 0; i < HF_MAX_ROW_LABELS; i++) {
        if (!labels->ids[i]) continue;
        const hf_label_entry *label = &hf_label_table[labels->ids[i]];
        const int32_t offset = find_texts(sites, ledger, label->name, label->value);
        if (offset == HF_LEDGER_NO_ROOM) return offset;
        words[count++] = (uint64_t)offset;
    }
    const unsigned heap_flag = labels->ids[HF_MAX_THREAD_LABELS] ? HF_LEDGER_STACK_OF_OTHER_HEAP : 0;
    return hf_sites_add_stack(sites, ledger, key, words, count, HF_LEDGER_STACK_LABELLED | heap_flag);
}

static int32_t find_row(hf_sites *sites, hf_ledger_writer *ledger, uint32_t stack, const hf_label_set *labels,
                        unsigned size_class, bool may_add) {
    const uint64_t key = hf_scramble(labels->hash + hf_scramble(stack));
    int32_t labelled = hf_key_map_get(&sites->stacks, key);
    if (labelled == HF_KEY_ABSENT && may_add) labelled = add_labelled_stack(sites, ledger, key, stack, labels);
    return labelled < 0 ? HF_LEDGER_NO_ROOM : hf_sites_find_row(sites, ledger, (uint32_t)labelled, size_class, may_add);
}

static hf_label_set with_heap(hf_label_set labels, hf_label_id heap) {
    if (!labels.hash) labels = (hf_label_set){0};
    labels.ids[HF_MAX_THREAD_LABELS] = heap;
    labels.hash += hf_label_table[heap].hash;
    return labels;
}

static hf_label_set without_values(hf_label_set labels) {
    for (hf_label_id *id = labels.ids; id < labels.ids + HF_MAX_THREAD_LABELS; id++) {
        const hf_label_entry *label = &hf_label_table[*id];
        labels.hash += hf_label_table[label->other].hash - label->hash;
        *id = label->other;
    }
    return labels;
}

int32_t hf_sites_find_labelled_row(hf_sites *sites, hf_ledger_writer *ledger, uint32_t stack, unsigned size_class) {
    const int32_t row = find_row(sites, ledger, stack, &hf_thread_labels, size_class, !hf_ledger_is_crowded(ledger));
    if (row != HF_LEDGER_NO_ROOM) return row;
    const hf_label_set blurred = without_values(hf_thread_labels);
    const int32_t blurred_row = find_row(sites, ledger, stack, &blurred, size_class, true);
    return blurred_row == HF_LEDGER_NO_ROOM ? blurred_row : blurred_row | HF_SITE_OVERFLOWED;
}

int32_t hf_sites_heap_overflow_row(hf_sites *sites, hf_ledger_writer *ledger, hf_label_id heap) {
    const int host_errno = errno;
    const hf_label_set labels = with_heap((hf_label_set){0}, heap);
    const int32_t row = find_row(sites, ledger, HF_LEDGER_OVERFLOW_STACK, &labels, HF_SIZE_CLASS_UNKNOWN, true);
    errno = host_errno;
    return row;
}

static const char *function_of(const hf_named_frame *frame) {
    return frame->function && *frame->function ? frame->function : "[unknown]";
}

static const char *file_of(const hf_named_frame *frame) { return frame->file ? frame->file : ""; }

void hf_heap_stack_name(hf_heap_stack *out, const hf_named_frame *frames, size_t depth) {
    static const hf_named_frame UNKNOWN = {0};
    const bool cut = depth > HF_MAX_STACK_DEPTH;
    out->named = depth ? frames : &UNKNOWN;
    out->walk = (hf_unwind_result){cut, cut ? HF_MAX_STACK_DEPTH : depth ? (uint32_t)depth : 1, cut};
    for (const hf_named_frame *frame = out->named; frame < out->named + out->walk.depth; frame++)
        out->walk.hash =
            hf_scramble(out->walk.hash + hash_texts(function_of(frame), file_of(frame)) + hf_scramble(frame->line));
}

static int32_t find_named_stack(hf_sites *sites, hf_ledger_writer *ledger, hf_heap_stack *stack, bool may_add) {
    const int32_t known = hf_key_map_get(&sites->stacks, stack->walk.hash);
    if (known != HF_KEY_ABSENT) return known;
    if (!may_add) return HF_LEDGER_NO_ROOM;
    for (uint32_t i = 0; i < stack->walk.depth; i++) {
        const hf_named_frame *frame = &stack->named[i];
        const int32_t offset = find_texts(sites, ledger, function_of(frame), file_of(frame));
        if (offset == HF_LEDGER_NO_ROOM) return offset;
        stack->words[i] = (uint64_t)frame->line << HF_LEDGER_LINE_SHIFT | (uint64_t)offset;
    }
    return hf_sites_add_stack(sites, ledger, stack->walk.hash, stack->words, stack->walk.depth,
                              HF_LEDGER_STACK_NAMED | (stack->walk.cut ? HF_LEDGER_STACK_CUT : 0));
}

static int32_t find_heap_row(hf_sites *sites, hf_ledger_writer *ledger, const hf_label_set *labels,
                             hf_heap_stack *stack, unsigned size_class) {
    /* It comes first, while there is still room for it. */
    const int32_t overflow = hf_sites_heap_overflow_row(sites, ledger, labels->ids[HF_MAX_THREAD_LABELS]);
    if (overflow == HF_LEDGER_NO_ROOM) return overflow;
    const bool may_add = !hf_ledger_is_crowded(ledger);
    const int32_t index = stack->named ? find_named_stack(sites, ledger, stack, may_add)
                                       : hf_sites_find_stack(sites, ledger, stack->words, stack->walk, may_add);
    const int32_t row = index < 0 ? index : find_row(sites, ledger, (uint32_t)index, labels, size_class, may_add);
    return row == HF_LEDGER_NO_ROOM ? overflow | HF_SITE_OVERFLOWED : row;
}

int32_t hf_sites_find_in_heap(hf_sites *sites, hf_ledger_writer *ledger, hf_label_id heap, hf_heap_stack *stack,
                              unsigned size_class) {
    const uint64_t key = hf_sites_key(sites, stack->walk.hash, size_class) + hf_label_table[heap].hash;
    int32_t site = hf_key_map_get(&sites->rows_by_address, key);
    if (site != HF_KEY_ABSENT) return site;
    const int host_errno = errno;
    const hf_label_set labels = with_heap(hf_thread_labels, heap);
    site = find_heap_row(sites, ledger, &labels, stack, size_class);
    hf_sites_remember(sites, key, site);
    errno = host_errno;
    return site;
}
