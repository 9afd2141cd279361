#include "uplink/journal_image.h"

#include <string.h>
#include <xxhash.h>

#include "base/memory.h"

/* Seeds the checksum, so that an image of another layout fails it. */
static const uint64_t FORMAT =
    1 | sizeof(hf_journal_marks) << 16 | (uint64_t)sizeof(hf_record_head) << 32 | (uint64_t)sizeof(hf_row) << 48;

/* Without `bytes` it only measures. */
typedef struct {
    uint8_t *bytes;
    size_t size_bytes;
} sink;

static void put(sink *out, const void *bytes, uint64_t size_bytes) {
    if (out->bytes) memcpy(out->bytes + out->size_bytes, &size_bytes, sizeof size_bytes);
    out->size_bytes += sizeof size_bytes;
    if (out->bytes && bytes) memcpy(out->bytes + out->size_bytes, bytes, size_bytes);
    out->size_bytes += size_bytes;
}

static void put_profile(sink *out, const hf_profile *profile) {
    put(out, profile->rows, profile->count * sizeof *profile->rows);
}

static void put_sketch(sink *out, const hf_sketch_list *list) {
    put(out, &list->floor_bytes, sizeof list->floor_bytes);
    put(out, list->items, list->count * sizeof *list->items);
}

static void put_snapshots(sink *out, const hf_snapshots *list) {
    put(out, &list->count, sizeof list->count);
    for (size_t i = 0; i < list->count; i++) {
        put(out, &list->items[i], offsetof(hf_snapshot, rows));
        put_profile(out, &list->items[i].rows);
    }
}

static void put_gc(sink *out, const hf_gc *gc) { put(out, gc, gc ? sizeof *gc : 0); }

static void put_record(sink *out, const hf_record *record) {
    put(out, &record->head, sizeof record->head);
    put_profile(out, &record->allocated);
    put_profile(out, &record->live);
    put_profile(out, &record->freed);
    put_sketch(out, &record->sizes);
    put_sketch(out, &record->large_sizes);
    put_gc(out, record->gc);
}

static void put_journal(sink *out, const hf_journal *journal) {
    put(out, &journal->marks, sizeof journal->marks);
    put_profile(out, &journal->allocated);
    put_profile(out, &journal->freed);
    put_profile(out, &journal->peak);
    for (size_t i = 0; i < HF_SNAPSHOT_LIST_COUNT; i++) put_snapshots(out, &journal->snapshots[i]);
    put_profile(out, &journal->sent_live);
    put_gc(out, journal->gc);
    put(out, journal->keys->data, journal->keys->len * sizeof(hf_sent_stack));
    put(out, NULL, 0); /* Where an image that is a whole file has the body. */
    put_record(out, &journal->sent);
    put(out, &journal->backlog.stride, sizeof journal->backlog.stride);
    for (size_t i = 0; i < journal->backlog.count; i++) put_record(out, &journal->backlog.records[i]);
}

GByteArray *hf_journal_encode(const hf_journal *journal) {
    sink measured = {0};
    put_journal(&measured, journal);
    const size_t size_bytes = measured.size_bytes + sizeof(uint64_t);
    sink out = {.bytes = g_malloc(size_bytes)};
    put_journal(&out, journal);
    const uint64_t checksum = XXH3_64bits_withSeed(out.bytes, out.size_bytes, FORMAT);
    memcpy(out.bytes + out.size_bytes, &checksum, sizeof checksum);
    return g_byte_array_new_take(out.bytes, size_bytes);
}

typedef struct {
    const char *next;
    size_t left_bytes;
} cursor;

/* The next part, which is empty if the image ends too soon. */
static cursor take(cursor *in) {
    uint64_t size_bytes = 0;
    const size_t length_bytes = MIN(sizeof size_bytes, in->left_bytes);
    memcpy(&size_bytes, in->next, length_bytes);
    const cursor part = {in->next + length_bytes, size_bytes <= in->left_bytes - length_bytes ? size_bytes : 0};
    *in = (cursor){part.next + part.left_bytes, in->left_bytes - length_bytes - part.left_bytes};
    return part;
}

static void take_value(void *out, size_t size_bytes, cursor *in) {
    const cursor part = take(in);
    memcpy(out, part.next, MIN(size_bytes, part.left_bytes));
}

static void take_profile(hf_profile *out, cursor *in) {
    const cursor part = take(in);
    const size_t count = part.left_bytes / sizeof(hf_row);
    /* This builds no index, which most of a journal's profiles never need. */
    if (count) memcpy(hf_profile_extend(out, count), part.next, count * sizeof(hf_row));
}

static void take_sketch(hf_sketch_list *out, cursor *in) {
    take_value(&out->floor_bytes, sizeof out->floor_bytes, in);
    const cursor part = take(in);
    out->count = part.left_bytes / sizeof *out->items;
    out->items = memcpy(hf_resize(NULL, out->count, sizeof *out->items), part.next, out->count * sizeof *out->items);
}

static void take_snapshots(hf_snapshots *out, cursor *in) {
    size_t count = 0;
    take_value(&count, sizeof count, in);
    while (out->count < MIN(count, HF_MAX_SNAPSHOTS)) {
        hf_snapshot *snapshot = hf_snapshots_add(out);
        take_value(snapshot, offsetof(hf_snapshot, rows), in);
        take_profile(&snapshot->rows, in);
    }
}

static hf_gc *take_gc(cursor *in) {
    const cursor part = take(in);
    return part.left_bytes == sizeof(hf_gc) ? g_memdup2(part.next, sizeof(hf_gc)) : NULL;
}

static void take_record(hf_record *out, cursor *in) {
    take_value(&out->head, sizeof out->head, in);
    take_profile(&out->allocated, in);
    take_profile(&out->live, in);
    take_profile(&out->freed, in);
    take_sketch(&out->sizes, in);
    take_sketch(&out->large_sizes, in);
    out->gc = take_gc(in);
}

static hf_journal *decode(cursor in) {
    hf_journal *journal = hf_journal_new();
    hf_backlog *backlog = &journal->backlog;
    take_value(&journal->marks, sizeof journal->marks, &in);
    take_profile(&journal->allocated, &in);
    take_profile(&journal->freed, &in);
    take_profile(&journal->peak, &in);
    for (size_t i = 0; i < HF_SNAPSHOT_LIST_COUNT; i++) take_snapshots(&journal->snapshots[i], &in);
    take_profile(&journal->sent_live, &in);
    journal->gc = take_gc(&in);
    const cursor keys = take(&in), body = take(&in);
    g_array_append_vals(journal->keys, keys.next, (guint)(keys.left_bytes / sizeof(hf_sent_stack)));
    g_byte_array_append(journal->body, (const uint8_t *)body.next, (guint)body.left_bytes);
    take_record(&journal->sent, &in);
    take_value(&backlog->stride, sizeof backlog->stride, &in);
    while (in.left_bytes && backlog->count < HF_BACKLOG_MAX_RECORDS) take_record(hf_backlog_extend(backlog), &in);
    return journal;
}

hf_journal *hf_journal_decode(const char *bytes, size_t size_bytes) {
    if (size_bytes <= sizeof(uint64_t)) return NULL;
    const size_t content_bytes = size_bytes - sizeof(uint64_t);
    const uint64_t checksum = XXH3_64bits_withSeed(bytes, content_bytes, FORMAT);
    return memcmp(&checksum, bytes + content_bytes, sizeof checksum) == 0 ? decode((cursor){bytes, content_bytes})
                                                                          : NULL;
}
