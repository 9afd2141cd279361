#include "formats/site_table.h"

#include "base/hash.h"
#include "wire/codec.h"

/* What an entry costs beside its own bytes: its slot in a hash table and, for a stack, its rows. */
enum { ENTRY_BYTES = 48, STACK_BYTES = 160 };

/* Stands for every location that found no room. */
static const hf_keyed_location NO_ROOM = {.location.module_path = ""};

hf_site_table *hf_site_table_new(void) {
    hf_site_table *table = g_new0(hf_site_table, 1);
    table->bytes = g_string_chunk_new(64 << 10);
    table->texts = g_hash_table_new(g_str_hash, g_str_equal);
    table->locations = g_ptr_array_new_with_free_func(g_free);
    table->by_key = g_hash_table_new(hf_hash_number_at, g_int64_equal);
    table->stacks = g_array_new(false, false, sizeof(hf_stack));
    table->flags = g_hash_table_new(NULL, NULL);
    table->blocks = g_ptr_array_new_with_free_func(g_free);
    return table;
}

void hf_site_table_free(hf_site_table *table) {
    g_string_chunk_free(table->bytes);
    g_hash_table_unref(table->texts);
    g_hash_table_unref(table->by_key);
    g_ptr_array_unref(table->locations);
    g_array_unref(table->stacks);
    g_hash_table_unref(table->flags);
    g_ptr_array_unref(table->blocks);
    g_free(table);
}

static bool is_full(const hf_site_table *table) {
    return table->size_bytes > HF_MAX_IMPORT_TABLE_BYTES || table->stacks->len >= HF_MAX_IMPORT_STACKS;
}

static const char *keep_text(hf_site_table *table, const char *text) {
    if (!text || !*text) return "";
    const char *known = g_hash_table_lookup(table->texts, text);
    if (known) return known;
    g_autofree char *valid = g_utf8_make_valid(text, (gssize)strnlen(text, HF_MAX_SYMBOL_BYTES + 4));
    if (strlen(valid) > HF_MAX_SYMBOL_BYTES) *g_utf8_find_prev_char(valid, valid + HF_MAX_SYMBOL_BYTES + 1) = '\0';
    if ((known = g_hash_table_lookup(table->texts, valid))) return known;
    char *copy = g_string_chunk_insert(table->bytes, valid);
    g_hash_table_add(table->texts, copy);
    table->size_bytes += strlen(copy) + ENTRY_BYTES;
    return copy;
}

static const void *keep_block(hf_site_table *table, const void *block, size_t size_bytes) {
    if (!size_bytes) return NULL;
    void *copy = g_memdup2(block, size_bytes);
    g_ptr_array_add(table->blocks, copy);
    table->size_bytes += size_bytes;
    return copy;
}

static const char *or_empty(const char *text) { return text ? text : ""; }

/* Within the limits, with its frames in `frames`. */
static hf_keyed_location bound(const hf_location *location, hf_frame frames[HF_MAX_INLINE_DEPTH]) {
    hf_location given = *location;
    given.module_path = or_empty(given.module_path);
    if (given.build_id_bytes > HF_MAX_BUILD_ID_BYTES) given.build_id_bytes = 0;
    given.frames = frames;
    given.frame_count = MIN(given.frame_count, HF_MAX_INLINE_DEPTH);
    for (size_t i = 0; i < given.frame_count; i++) {
        const hf_frame *frame = &location->frames[i];
        frames[i] = (hf_frame){or_empty(frame->function), or_empty(frame->file), frame->line};
    }
    return (hf_keyed_location){hf_location_key(&given), given};
}

static void keep_parts(hf_site_table *table, hf_location *location, hf_frame *frames) {
    for (size_t i = 0; i < location->frame_count; i++)
        frames[i] = (hf_frame){keep_text(table, frames[i].function), keep_text(table, frames[i].file), frames[i].line};
    location->frames = keep_block(table, frames, location->frame_count * sizeof *frames);
    location->module_path = keep_text(table, location->module_path);
    location->build_id = keep_block(table, location->build_id, location->build_id_bytes);
}

const hf_location *hf_reading_locate(hf_reading *reading, const hf_location *location) {
    hf_site_table *table = reading->sites;
    hf_frame frames[HF_MAX_INLINE_DEPTH];
    hf_keyed_location given = bound(location, frames), *found = g_hash_table_lookup(table->by_key, &given.key);
    if (found) return &found->location;
    if (is_full(table)) return &NO_ROOM.location;
    keep_parts(table, &given.location, frames);
    found = g_memdup2(&given, sizeof given);
    g_ptr_array_add(table->locations, found);
    g_hash_table_add(table->by_key, found);
    table->size_bytes += sizeof *found + ENTRY_BYTES;
    return &found->location;
}

GPtrArray *hf_reading_locations(const hf_reading *reading) {
    const GPtrArray *keyed = reading->sites->locations;
    GPtrArray *locations = g_ptr_array_sized_new(keyed->len);
    for (guint i = 0; i < keyed->len; i++)
        g_ptr_array_add(locations, &((hf_keyed_location *)keyed->pdata[i])->location);
    return locations;
}

void hf_site_table_change_locations(hf_site_table *table, hf_relocate_fn change, void *context) {
    g_hash_table_remove_all(table->by_key);
    for (guint i = 0; i < table->locations->len; i++) {
        hf_keyed_location *own = table->locations->pdata[i];
        hf_frame frames[HF_MAX_INLINE_DEPTH];
        hf_location location = own->location;
        change(context, &location);
        hf_keyed_location changed = bound(&location, frames);
        if (changed.key != own->key) {
            keep_parts(table, &changed.location, frames);
            *own = changed;
        }
        g_hash_table_add(table->by_key, own);
    }
}

const hf_location *hf_reading_locate_frame(hf_reading *reading, const char *function, const char *file, uint32_t line) {
    return hf_reading_locate(reading, &(hf_location){.frames = &(hf_frame){function, file, line}, .frame_count = 1});
}

uint32_t hf_site_table_flags(const hf_site_table *table, uint64_t stack) {
    return GPOINTER_TO_UINT(g_hash_table_lookup(table->flags, GSIZE_TO_POINTER(stack))) - 1;
}

static bool has_stack(const hf_site_table *table, uint64_t key) {
    return g_hash_table_contains(table->flags, GSIZE_TO_POINTER(key));
}

static uint64_t keep_stack(hf_site_table *table, hf_stack stack) {
    hf_label labels[HF_MAX_ROW_LABELS];
    for (size_t i = 0; i < stack.label_count; i++)
        labels[i] = (hf_label){keep_text(table, stack.labels[i].name), keep_text(table, stack.labels[i].value)};
    stack.labels = keep_block(table, labels, stack.label_count * sizeof *labels);
    stack.locations = keep_block(table, stack.locations, stack.depth * sizeof(hf_location *));
    g_array_append_val(table->stacks, stack);
    g_hash_table_insert(table->flags, GSIZE_TO_POINTER(stack.key), GUINT_TO_POINTER(stack.flags + 1));
    table->size_bytes += STACK_BYTES;
    return stack.key;
}

uint64_t hf_site_table_other(hf_site_table *table) {
    const hf_stack other = {hf_stack_key(NULL, 0, HF_STACK_OVERFLOW), .flags = HF_STACK_OVERFLOW};
    return has_stack(table, other.key) ? other.key : keep_stack(table, other);
}

uint64_t hf_site_table_key_of(const hf_stack *stack) {
    uint64_t keys[HF_MAX_STACK_DEPTH] = {0};
    for (size_t i = 0; i < stack->depth; i++)
        keys[i] = G_STRUCT_MEMBER(uint64_t, stack->locations[i], -(glong)offsetof(hf_keyed_location, location));
    return hf_labelled_key(hf_stack_key(keys, stack->depth, stack->flags), stack->labels, stack->label_count);
}

uint64_t hf_reading_labelled_stack(hf_reading *reading, const hf_location *const *locations, size_t depth,
                                   const hf_label *labels, size_t label_count) {
    hf_site_table *table = reading->sites;
    hf_stack stack = {.flags = depth > HF_MAX_STACK_DEPTH ? HF_STACK_TRUNCATED : 0,
                      .locations = locations,
                      .depth = MIN(depth, HF_MAX_STACK_DEPTH),
                      .labels = labels,
                      .label_count = MIN(label_count, HF_MAX_ROW_LABELS)};
    stack.key = hf_site_table_key_of(&stack);
    if (has_stack(table, stack.key)) return stack.key;
    return is_full(table) ? hf_site_table_other(table) : keep_stack(table, stack);
}

uint64_t hf_reading_stack(hf_reading *reading, const hf_location *const *locations, size_t depth) {
    return hf_reading_labelled_stack(reading, locations, depth, NULL, 0);
}
