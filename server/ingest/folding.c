#include "ingest/folding.h"

#include "base/hash.h"
#include "wire/codec.h"

/* Each heap has an [other] of its own, since a heap's blocks may lie within malloc's. Past this many, they share one.
 */
enum { SPARE_STACKS = 256 };

typedef struct {
    hf_stack stack;
    hf_label heap;
} other;

static other *new_other(const char *heap) {
    other *made = g_new(other, 1);
    *made =
        (other){{.flags = HF_STACK_OVERFLOW, .labels = &made->heap, .label_count = !g_str_equal(heap, HF_MALLOC_HEAP)},
                {HF_HEAP_LABEL, heap}};
    /* Not the key of an agent's own [other], whose live rows would replace the sums. */
    made->stack.key = hf_labelled_key(~hf_stack_key(NULL, 0, HF_STACK_OVERFLOW), &made->heap, made->stack.label_count);
    return made;
}

static void put(hf_folding *folding, const uint64_t *key, other *target) {
    if (!folding->others) folding->others = g_hash_table_new_full(hf_hash_number_at, g_int64_equal, NULL, g_free);
    g_hash_table_insert(folding->others, (void *)key, target);
}

static hf_status fold(hf_folding *folding, int64_t *room, hf_writer *writer, uint32_t service, const hf_stack *stack,
                      hf_error *error) {
    other *target = new_other(hf_label_value(stack->labels, stack->label_count, HF_HEAP_LABEL));
    uint64_t id = 0;
    const hf_status status = service ? hf_writer_find_stack(&id, writer, service, target->stack.key, error) : HF_OK;
    if (!id && target->stack.label_count && --*room < -SPARE_STACKS) {
        g_free(target);
        target = new_other("[other]");
    }
    put(folding, &stack->key, target);
    return status;
}

hf_status hf_folding_plan(hf_folding *out, hf_writer *writer, uint32_t service, const hf_push *push, hf_error *error) {
    *out = (hf_folding){0};
    if (!push->stack_count) return HF_OK;
    int64_t room;
    hf_status status = hf_writer_stack_room(&room, writer, service, error);
    if (status || room >= (int64_t)push->stack_count) return status;
    for (size_t i = 0; !status && i < push->stack_count; i++) {
        uint64_t id = 0;
        if (service) status = hf_writer_find_stack(&id, writer, service, push->stacks[i].key, error);
        if (status || id) continue;
        if (room > 0)
            room--;
        else
            status = fold(out, &room, writer, service, &push->stacks[i], error);
    }
    return status;
}

void hf_folding_add_undefined(hf_folding *folding, const uint64_t *key) {
    put(folding, key, new_other(HF_MALLOC_HEAP));
    folding->has_undefined = true;
}

void hf_folding_fini(hf_folding *folding) { g_clear_pointer(&folding->others, g_hash_table_unref); }

static const other *other_of(const hf_folding *folding, uint64_t key) {
    return folding->others ? g_hash_table_lookup(folding->others, &key) : NULL;
}

hf_status hf_folding_add_stacks(const hf_folding *folding, hf_writer *writer, uint32_t service, const hf_push *push,
                                hf_error *error) {
    if (!folding->others) return hf_writer_add_stacks(writer, service, push->stacks, push->stack_count, error);
    g_autofree hf_stack *stacks = g_new(hf_stack, push->stack_count + 1);
    g_autofree other *of_undefined = new_other(HF_MALLOC_HEAP);
    stacks[push->stack_count] = of_undefined->stack;
    for (size_t i = 0; i < push->stack_count; i++) {
        const other *target = other_of(folding, push->stacks[i].key);
        stacks[i] = target ? target->stack : push->stacks[i];
    }
    return hf_writer_add_stacks(writer, service, stacks, push->stack_count + folding->has_undefined, error);
}

uint64_t hf_folding_key(const hf_folding *folding, uint64_t key) {
    const other *target = other_of(folding, key);
    return target ? target->stack.key : key;
}

bool hf_folding_touches(double *out_samples, const hf_folding *folding, const hf_push *push, hf_plain_table table) {
    const hf_profile *rows = hf_push_spelled_rows(push, table);
    const hf_plain_rows *plain = &push->plain[table];
    bool touches = false;
    double samples = 0;
    for (size_t i = 0; folding->others && i < rows->count; i++) {
        if (!other_of(folding, rows->rows[i].stack)) continue;
        touches = true;
        samples += rows->rows[i].tally.samples;
    }
    for (size_t i = 0; folding->others && i < plain->count; i++) {
        if (!other_of(folding, plain->stacks[i])) continue;
        touches = true;
        samples += plain->samples[i];
    }
    if (out_samples) *out_samples = samples;
    return touches;
}
