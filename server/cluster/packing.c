#include "cluster/packing.h"

#include <zstd.h>

enum { LEVEL = 1 };

static void free_packer(void *packer) { ZSTD_freeCCtx(packer); }

GBytes *hf_packing_pack(const uint8_t *body, size_t size_bytes) {
    static GPrivate packer = G_PRIVATE_INIT(free_packer);
    if (!g_private_get(&packer)) g_private_set(&packer, ZSTD_createCCtx());
    const size_t room_bytes = ZSTD_compressBound(size_bytes);
    void *packed = g_malloc(room_bytes);
    const size_t packed_bytes = ZSTD_compressCCtx(g_private_get(&packer), packed, room_bytes, body, size_bytes, LEVEL);
    if (ZSTD_isError(packed_bytes)) g_error("cannot compress a message: %s", ZSTD_getErrorName(packed_bytes));
    return g_bytes_new_take(packed, packed_bytes);
}

hf_status hf_packing_unpack(GBytes **out, const GByteArray *packed, size_t max_bytes, hf_error *error) {
    const unsigned long long size_bytes = ZSTD_getFrameContentSize(packed->data, packed->len);
    g_autofree uint8_t *body = size_bytes <= max_bytes ? g_malloc(size_bytes) : NULL;
    if (size_bytes > max_bytes || ZSTD_decompress(body, size_bytes, packed->data, packed->len) != size_bytes)
        return hf_fail(error, HF_ERR_IO, "a message from another server cannot be unpacked");
    *out = g_bytes_new_take(g_steal_pointer(&body), size_bytes);
    return HF_OK;
}
