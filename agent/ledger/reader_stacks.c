/* Reading a ledger's stacks: native ones, those that a runtime named, and their labels. */
#include "ledger/reader_internal.h"

typedef struct {
    hf_ledger_stack_entry entry;
    uint64_t words[HF_MAX_STACK_DEPTH];
} stored_stack;

enum { WINDOW_BYTES = 8192 };

/* A stretch of the file. Whatever the latest reading names in it was complete when it was copied. */
typedef struct {
    size_t offset, size_bytes;
    char bytes[WINDOW_BYTES];
} window;

struct hf_ledger_stack_cursor {
    hf_ledger_reader *reader;
    window entries, frames;
};

_Static_assert(sizeof(((stored_stack *)0)->words) <= WINDOW_BYTES, "a window holds any stack");
_Static_assert(offsetof(hf_ledger_file, calls) + WINDOW_BYTES <= sizeof(hf_ledger_file), "a window ends in the file");

hf_ledger_stack_cursor *hf_ledger_stack_cursor_new(hf_ledger_reader *reader) {
    hf_ledger_stack_cursor *cursor = g_new(hf_ledger_stack_cursor, 1);
    cursor->reader = reader;
    cursor->entries.offset = cursor->entries.size_bytes = cursor->frames.offset = cursor->frames.size_bytes = 0;
    return cursor;
}

void hf_ledger_stack_cursor_free(hf_ledger_stack_cursor *cursor) { g_free(cursor); }

static hf_status copy_through(void *out, window *seen, const hf_ledger_reader *reader, size_t offset, size_t size_bytes,
                              hf_error *error) {
    if (offset < seen->offset || offset + size_bytes > seen->offset + seen->size_bytes) {
        const hf_status status = hf_ledger_copy(seen->bytes, reader, offset, WINDOW_BYTES, error);
        seen->offset = offset;
        seen->size_bytes = status ? 0 : WINDOW_BYTES;
        if (status) return status;
    }
    memcpy(out, seen->bytes + (offset - seen->offset), size_bytes);
    return HF_OK;
}

static hf_status copy_stack(stored_stack *out, hf_ledger_stack_cursor *cursor, uint64_t index, hf_error *error) {
    const hf_ledger_reader *reader = cursor->reader;
    hf_ledger_stack_entry *entry = &out->entry;
    *entry = (hf_ledger_stack_entry){0};
    if (index >= reader->stack_count) return hf_ledger_corrupt(reader, "a stack is missing", error);
    if (index == HF_LEDGER_OVERFLOW_STACK) return HF_OK;
    const hf_status status =
        copy_through(entry, &cursor->entries, reader, offsetof(hf_ledger_file, stacks[index]), sizeof *entry, error);
    if (status) return status;
    if (!entry->depth || entry->depth > HF_MAX_STACK_DEPTH ||
        entry->first_frame > (uint32_t)(HF_LEDGER_MAX_FRAMES - entry->depth))
        return hf_ledger_corrupt(reader, "a stack is impossible", error);
    const size_t offset = offsetof(hf_ledger_file, frames) + entry->first_frame * sizeof *out->words;
    return copy_through(out->words, &cursor->frames, reader, offset, entry->depth * sizeof *out->words, error);
}

static hf_status read_texts(hf_label *out, hf_ledger_reader *reader, uint32_t offset, hf_error *error) {
    enum { FIELD_BYTES = HF_LEDGER_MAX_TEXT_BYTES + 1 };
    const hf_label *known = g_hash_table_lookup(reader->text_pairs, GUINT_TO_POINTER(offset));
    if (known) {
        *out = *known;
        return HF_OK;
    }
    if (offset >= HF_LEDGER_TEXT_BYTES) return hf_ledger_corrupt(reader, "a text is missing", error);
    char pair[2 * FIELD_BYTES] = {0};
    const hf_status status = hf_ledger_copy(pair, reader, offsetof(hf_ledger_file, calls.texts) + offset,
                                            MIN(sizeof pair, HF_LEDGER_TEXT_BYTES - offset), error);
    if (status) return status;
    const size_t first_bytes = strnlen(pair, HF_LEDGER_MAX_TEXT_BYTES) + 1;
    out->name = hf_ledger_keep_text(reader, pair, first_bytes);
    out->value = hf_ledger_keep_text(reader, pair + first_bytes, FIELD_BYTES);
    g_hash_table_insert(reader->text_pairs, GUINT_TO_POINTER(offset), g_memdup2(out, sizeof *out));
    return HF_OK;
}

static bool can_add_label(const hf_ledger_stack *stack, hf_label label) {
    for (size_t i = 0; i < stack->label_count; i++)
        if (strcmp(stack->labels[i].name, label.name) == 0) return false;
    return stack->label_count < HF_MAX_ROW_LABELS && hf_ledger_is_label_name(label.name) &&
           strlen(label.name) <= HF_MAX_LABEL_NAME_BYTES && strlen(label.value) <= HF_MAX_LABEL_VALUE_BYTES;
}

/* Leaves in `stored` the stack that they label. */
static hf_status read_labels(hf_ledger_stack *out, stored_stack *stored, hf_ledger_stack_cursor *cursor,
                             hf_error *error) {
    hf_ledger_reader *reader = cursor->reader;
    for (size_t i = 1; i < stored->entry.depth; i++) {
        hf_label label = {"", ""};
        const hf_status status = read_texts(&label, reader, (uint32_t)stored->words[i], error);
        if (status) return status;
        if (!can_add_label(out, label)) return hf_ledger_corrupt(reader, "a stack has a bad label", error);
        out->labels[out->label_count++] = label;
    }
    return copy_stack(stored, cursor, stored->words[0], error);
}

static hf_status read_named_frame(hf_ledger_frame *out, hf_ledger_reader *reader, uint64_t word, hf_error *error) {
    hf_label texts = {"", ""};
    const hf_status status = read_texts(&texts, reader, (uint32_t)word, error);
    if (!status) *out = (hf_ledger_frame){.named = {texts.name, texts.value, (uint32_t)(word >> HF_LEDGER_LINE_SHIFT)}};
    return status;
}

static hf_status read_native_frame(hf_ledger_frame *out, hf_ledger_reader *reader, uint64_t word, hf_error *error) {
    const uint64_t number = word >> HF_LEDGER_FRAME_MODULE_SHIFT;
    if (number > reader->modules->len) return hf_ledger_corrupt(reader, "a frame's module is missing", error);
    *out = (hf_ledger_frame){0};
    if (number) out->module = reader->modules->pdata[number - 1];
    if (number) out->address = word - (number << HF_LEDGER_FRAME_MODULE_SHIFT);
    return HF_OK;
}

hf_status hf_ledger_stack_cursor_read(hf_ledger_stack *out, hf_ledger_stack_cursor *cursor, uint64_t index,
                                      hf_error *error) {
    hf_ledger_reader *reader = cursor->reader;
    stored_stack stored;
    const hf_ledger_stack_entry *entry = &stored.entry;
    out->label_count = 0;
    hf_status status = copy_stack(&stored, cursor, index, error);
    if (!status && entry->flags & HF_LEDGER_STACK_LABELLED) status = read_labels(out, &stored, cursor, error);
    for (size_t i = 0; !status && i < entry->depth; i++)
        status = entry->flags & HF_LEDGER_STACK_NAMED
                     ? read_named_frame(&out->frames[i], reader, stored.words[i], error)
                     : read_native_frame(&out->frames[i], reader, stored.words[i], error);
    out->depth = entry->depth;
    out->flags = !entry->depth ? HF_STACK_OVERFLOW : entry->flags & HF_LEDGER_STACK_CUT ? HF_STACK_TRUNCATED : 0;
    return status;
}

hf_status hf_ledger_read_stack(hf_ledger_stack *out, hf_ledger_reader *reader, uint64_t index, hf_error *error) {
    hf_ledger_stack_cursor *cursor = hf_ledger_stack_cursor_new(reader);
    const hf_status status = hf_ledger_stack_cursor_read(out, cursor, index, error);
    hf_ledger_stack_cursor_free(cursor);
    return status;
}
