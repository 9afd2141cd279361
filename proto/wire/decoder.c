#include "wire/decoder.h"

#include <string.h>

enum { LEAST_CHUNK_BYTES = 8 << 10, MOST_CHUNK_BYTES = 64 << 10, ALIGNMENT = 16 };

void *hf_arena_take(hf_arena *arena, size_t size_bytes) {
    const size_t padded = (MAX(size_bytes, 1) + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (padded > arena->left_bytes) {
        arena->left_bytes = MAX(padded, CLAMP(2 * arena->taken_bytes, LEAST_CHUNK_BYTES, MOST_CHUNK_BYTES));
        void **chunk = g_malloc(ALIGNMENT + arena->left_bytes);
        *chunk = arena->last_chunk;
        arena->last_chunk = chunk;
        arena->next = (uint8_t *)chunk + ALIGNMENT;
    }
    arena->next += padded;
    arena->left_bytes -= padded;
    arena->taken_bytes += padded;
    return arena->next - padded;
}

void hf_arena_fini(hf_arena *arena) {
    for (void **chunk; (chunk = arena->last_chunk); g_free(chunk)) arena->last_chunk = *chunk;
    *arena = (hf_arena){0};
}

const uint8_t *hf_decoder_copy(hf_decoder *decoder, ProtobufCBinaryData data) {
    uint8_t *copy = hf_decoder_take(decoder, data.len + 1);
    if (data.len) memcpy(copy, data.data, data.len);
    copy[data.len] = 0;
    return copy;
}

hf_status hf_decode_text(const char **out, hf_decoder *decoder, ProtobufCBinaryData data, size_t max_bytes,
                         const char *what) {
    if (data.len > max_bytes)
        return hf_fail(decoder->error, HF_ERR_LIMIT, "%s is %zu bytes long; the limit is %zu", what, data.len,
                       max_bytes);
    if (data.len && !g_utf8_validate_len((const char *)data.data, data.len, NULL))
        return hf_fail(decoder->error, HF_ERR_MALFORMED, "%s is not UTF-8 text, or holds a NUL", what);
    *out = data.len ? (const char *)hf_decoder_copy(decoder, data) : "";
    return HF_OK;
}
