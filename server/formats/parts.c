#include "formats/parts.h"

#include <xxhash.h>

/* As encoded. The store's writer takes some tens of milliseconds for a part. */
enum { PART_BYTES = 1 << 20, ROW_BYTES = 48, PART_ROWS = PART_BYTES / ROW_BYTES };
enum { CURSOR_PLAN, CURSOR_PARTS, CURSOR_WORDS };

/* The stacks come first, then the rows, and then one part with what cannot be split. */
typedef struct {
    const hf_push *whole;
    GArray *stack_ends; /* size_t, for each part of stacks. */
    size_t row_parts;
    hf_cursor cursor;
} plan;

static size_t measure_stack(GHashTable *located, const hf_stack *stack) {
    size_t size_bytes = 16 + 3 * stack->depth;
    for (size_t i = 0; i < stack->depth; i++) {
        const hf_location *location = stack->locations[i];
        if (!g_hash_table_add(located, (void *)location)) continue;
        size_bytes += 16;
        for (size_t k = 0; k < location->frame_count; k++)
            size_bytes += 8 + strlen(location->frames[k].function) + strlen(location->frames[k].file);
    }
    return size_bytes;
}

static void plan_stacks(plan *self) {
    const hf_push *whole = self->whole;
    g_autoptr(GHashTable) located = g_hash_table_new(NULL, NULL);
    size_t size_bytes = 0;
    for (size_t end = 1; end <= whole->stack_count; end++) {
        const hf_stack *stack = &whole->stacks[end - 1];
        uint64_t *digest = &self->cursor.words[CURSOR_PLAN];
        *digest = XXH3_64bits_withSeed(&stack->key, sizeof stack->key, *digest);
        size_bytes += measure_stack(located, stack);
        if (size_bytes < PART_BYTES && end < whole->stack_count) continue;
        g_array_append_val(self->stack_ends, end);
        g_hash_table_remove_all(located);
        size_bytes = 0;
    }
}

static void plan_rows(plan *self) {
    const hf_profile *const tables[] = {&self->whole->allocated, &self->whole->live, &self->whole->freed};
    uint64_t *digest = &self->cursor.words[CURSOR_PLAN];
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        self->row_parts = MAX(self->row_parts, (tables[i]->count + PART_ROWS - 1) / PART_ROWS);
        for (const hf_row *row = tables[i]->rows; row && row < tables[i]->rows + tables[i]->count; row++)
            *digest = XXH3_64bits_withSeed(&row->stack, sizeof row->stack, *digest + row->size_class);
    }
}

/* A view that is good for encoding only. */
static hf_profile slice(const hf_profile *rows, size_t part) {
    const size_t start = part * PART_ROWS;
    if (start >= rows->count) return (hf_profile){0};
    return (hf_profile){rows->rows + start, .count = MIN(PART_ROWS, rows->count - start)};
}

static hf_push make_part(const plan *self, size_t index) {
    const hf_push *whole = self->whole;
    const size_t stack_parts = self->stack_ends->len;
    hf_push part = {.identity = whole->identity, .end_age_ns = whole->end_age_ns};
    if (index < stack_parts) {
        const size_t start = index ? g_array_index(self->stack_ends, size_t, index - 1) : 0;
        part.stacks = whole->stacks + start;
        part.stack_count = g_array_index(self->stack_ends, size_t, index) - start;
    } else {
        if (index == stack_parts + self->row_parts) part = *whole;
        part.stack_count = 0;
        part.allocated = slice(&whole->allocated, index - stack_parts);
        part.live = slice(&whole->live, index - stack_parts);
        part.freed = slice(&whole->freed, index - stack_parts);
    }
    part.identity.lacks |= HF_LACKS_ALL_UNTIL_FINAL;
    part.first_sequence = part.last_sequence = index + 1;
    part.start_age_ns = index ? whole->end_age_ns : whole->start_age_ns;
    part.complete = !index;
    part.cursor = &self->cursor;
    return part;
}

static bool is_finished(const hf_ack *ack) {
    return ack->cursor.count != CURSOR_WORDS || ack->last_sequence >= ack->cursor.words[CURSOR_PARTS];
}

hf_status hf_reading_send(bool *out_is_duplicate, const hf_reading *reading, hf_send_fn send, void *context,
                          hf_error *error) {
    g_autoptr(GArray) stack_ends = g_array_new(false, false, sizeof(size_t));
    plan self = {&reading->push, stack_ends, .cursor.count = CURSOR_WORDS};
    plan_stacks(&self);
    plan_rows(&self);
    const size_t count = stack_ends->len > 1 || self.row_parts > 1 ? stack_ends->len + self.row_parts + 1 : 1;
    self.cursor.words[CURSOR_PARTS] = count;
    *out_is_duplicate = false;
    for (size_t index = 0; index < count && !*out_is_duplicate;) {
        const hf_push part = count == 1 ? reading->push : make_part(&self, index);
        hf_ack ack;
        const hf_status status = send(&ack, context, &part, error);
        if (status) return status;
        if (ack.result == HF_ACK_NEED_STATE) return hf_fail(error, HF_ERR_MISMATCH, "the server lost a part of it");
        *out_is_duplicate = ack.result == HF_ACK_DUPLICATE && is_finished(&ack);
        if (!is_finished(&ack) && memcmp(ack.cursor.words, self.cursor.words, CURSOR_WORDS * sizeof(uint64_t)) != 0)
            return hf_fail(error, HF_ERR_MISMATCH,
                           "an import of another copy of it stopped midway; finish that one, or add a label");
        index = MAX(index + 1, ack.last_sequence);
    }
    return HF_OK;
}
