#include "wire/decoder.h"

enum { CHUNK_BYTES = 32 << 10, ALIGNMENT = 16 };

void *hf_decoder_take(hf_decoder *decoder, size_t size_bytes) {
    const size_t padded = (size_bytes + ALIGNMENT) / ALIGNMENT * ALIGNMENT;
    if (padded > decoder->chunk_left_bytes) {
        decoder->chunk_left_bytes = MAX(padded, CHUNK_BYTES);
        decoder->next = g_malloc(decoder->chunk_left_bytes);
        g_ptr_array_add(decoder->chunks, decoder->next);
    }
    uint8_t *taken = decoder->next;
    decoder->next += padded;
    decoder->chunk_left_bytes -= padded;
    taken[size_bytes] = 0;
    return taken;
}

hf_status hf_decode_text(const char **out, hf_decoder *decoder, ProtobufCBinaryData data, size_t max_bytes,
                         const char *what) {
    if (data.len > max_bytes)
        return hf_fail(decoder->error, HF_ERR_LIMIT, "%s is %zu bytes long; the limit is %zu", what, data.len,
                       max_bytes);
    if (data.len && !g_utf8_validate_len((const char *)data.data, data.len, NULL))
        return hf_fail(decoder->error, HF_ERR_MALFORMED, "%s is not UTF-8 text, or holds a NUL", what);
    *out = data.len ? (const char *)data.data : "";
    return HF_OK;
}
