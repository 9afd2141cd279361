#include "wire/codec.h"

#include <string.h>
#include <xxhash.h>

static uint64_t chain_text(uint64_t key, const char *text) { return XXH3_64bits_withSeed(text, strlen(text), key); }

static uint64_t chain_number(uint64_t key, uint64_t number) {
    const uint64_t little = GUINT64_TO_LE(number);
    return XXH3_64bits_withSeed(&little, sizeof little, key);
}

uint64_t hf_location_key(const hf_location *location) {
    const char *slash = strrchr(location->module_path, '/');
    uint64_t key = chain_text(location->offset, slash ? slash + 1 : location->module_path);
    if (location->build_id_bytes) key = XXH3_64bits_withSeed(location->build_id, location->build_id_bytes, key);
    key += location->is_file_offset;
    for (size_t i = 0; i < location->frame_count; i++) {
        const hf_frame *frame = &location->frames[i];
        key = chain_number(chain_text(chain_text(key, frame->function), frame->file), frame->line);
    }
    return key;
}

uint64_t hf_stack_key(const uint64_t *location_keys, size_t depth, uint32_t flags) {
    uint64_t key = chain_number(depth, flags);
    for (size_t i = 0; i < depth; i++) key = chain_number(key, location_keys[i]);
    return key;
}

uint64_t hf_labelled_key(uint64_t stack_key, const hf_label *labels, size_t count) {
    uint64_t key = stack_key;
    for (size_t i = 0; i < count; i++) key += chain_text(chain_text(stack_key, labels[i].name), labels[i].value);
    return key;
}
