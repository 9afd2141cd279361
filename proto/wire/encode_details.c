#include "wire/encoder.h"

static Hf__FreeBlocks *encode_free_blocks(GPtrArray *pool, const hf_free_blocks *blocks) {
    Hf__FreeBlocks *message = hf_pool_take(pool, 1, sizeof *message);
    hf__free_blocks__init(message);
    message->age_ns = blocks->age_ns;
    message->cost_ns = blocks->cost_ns;
    message->heap = (ProtobufCBinaryData){strlen(blocks->heap), (uint8_t *)blocks->heap};
#define X(field)                                                                                                       \
    COLUMN(pool, message, field, blocks->bin_count);                                                                   \
    for (size_t i = 0; i < blocks->bin_count; i++) message->field[i] = blocks->bins[i].field;
    HF_EACH_FREE_BIN_FIELD(X)
#undef X
    return message;
}

static Hf__Collections *encode_collections(GPtrArray *pool, const hf_collections *kind) {
    Hf__Collections *message = hf_pool_take(pool, 1, sizeof *message);
    hf__collections__init(message);
#define X(field) message->field = kind->field;
    HF_EACH_COLLECTIONS_FIELD(X)
#undef X
    RESERVE(pool, message, pause_classes, HF_PAUSE_CLASS_COUNT);
    RESERVE(pool, message, pause_counts, HF_PAUSE_CLASS_COUNT);
    for (uint32_t i = 0; i < HF_PAUSE_CLASS_COUNT; i++) {
        if (!kind->pauses[i]) continue;
        APPEND(message, pause_classes, i);
        APPEND(message, pause_counts, kind->pauses[i]);
    }
    return message;
}

static Hf__Gc *encode_gc(GPtrArray *pool, const hf_gc *gc, const hf_gc_extras *extras) {
    Hf__Gc *message = hf_pool_take(pool, 1, sizeof *message);
    hf__gc__init(message);
    message->minor = encode_collections(pool, &gc->kinds[HF_GC_KIND_MINOR]);
    message->major = encode_collections(pool, &gc->kinds[HF_GC_KIND_MAJOR]);
    message->known_sizes = gc->known_sizes;
    message->major_before_bytes = gc->sizes_bytes[HF_GC_MAJOR_BEFORE];
    message->major_after_bytes = gc->sizes_bytes[HF_GC_MAJOR_AFTER];
    message->large_before_bytes = gc->sizes_bytes[HF_GC_LARGE_BEFORE];
    message->large_after_bytes = gc->sizes_bytes[HF_GC_LARGE_AFTER];
    message->major_largest_bytes = gc->largest_bytes[HF_GC_SPACE_MAJOR];
    message->large_largest_bytes = gc->largest_bytes[HF_GC_SPACE_LARGE];
    message->minor_work_ns = extras->work_ns[HF_GC_KIND_MINOR];
    message->major_work_ns = extras->work_ns[HF_GC_KIND_MAJOR];
    message->allocated_bytes = extras->allocated_bytes;
    message->capacity_bytes = extras->capacity_bytes;
    return message;
}

static Hf__ScanHistory *encode_scan(GPtrArray *pool, const hf_scan_history *history) {
    Hf__ScanHistory *message = hf_pool_take(pool, 1, sizeof *message);
    hf__scan_history__init(message);
    message->age_ns = history->age_ns;
#define X(field)                                                                                                       \
    COLUMN(pool, message, field, history->count);                                                                      \
    for (size_t i = 0; i < history->count; i++) message->field[i] = history->records[i].field;
    HF_EACH_SCAN_FIELD(X)
#undef X
    return message;
}

void hf_encode_details(GPtrArray *pool, Hf__Push *message, const hf_push *push) {
    if (push->free_blocks) message->free_blocks = encode_free_blocks(pool, push->free_blocks);
    if (push->gc) message->gc = encode_gc(pool, push->gc, &push->gc_extras);
    if (push->scan) message->scan = encode_scan(pool, push->scan);
    if (!push->cursor) return;
    message->n_cursor = push->cursor->count;
    message->cursor = (uint64_t *)push->cursor->words;
}
