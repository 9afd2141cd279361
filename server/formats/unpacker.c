#include "formats/unpacker.h"

#include <glib.h>
#include <inttypes.h>
#include <string.h>
#include <zlib.h>
#include <zstd.h>

/* Each moves what it can from `packed` to `out`, and returns NULL or what is wrong. */
typedef const char *(*step_fn)(hf_unpacker *self, ZSTD_outBuffer *out);

struct hf_unpacker {
    const char *name;
    step_fn step;
    z_stream gzip;
    ZSTD_DStream *zstd;
    bool is_whole; /* The data may end here. */

    hf_fill_fn fill;
    void *source;
    ZSTD_inBuffer packed;
    uint64_t offset; /* Of `buffer`, in the source. */
    char buffer[HF_INPUT_PIECE_BYTES];
};

static const char *step_gzip(hf_unpacker *self, ZSTD_outBuffer *out) {
    ZSTD_inBuffer *in = &self->packed;
    /* gzip itself takes zeros after a member, which tapes and tar add. */
    while (self->is_whole && in->pos < in->size && !self->buffer[in->pos]) in->pos++;
    if (self->is_whole && in->pos == in->size) return NULL;
    z_stream *stream = &self->gzip;
    stream->next_in = (Bytef *)self->buffer + in->pos;
    stream->avail_in = (uInt)(in->size - in->pos);
    stream->next_out = (Bytef *)out->dst + out->pos;
    stream->avail_out = (uInt)(out->size - out->pos);
    const int result = inflate(stream, Z_NO_FLUSH);
    in->pos = in->size - stream->avail_in;
    out->pos = out->size - stream->avail_out;
    self->is_whole = result == Z_STREAM_END;
    if (self->is_whole) inflateReset(stream);
    return self->is_whole || result == Z_OK || result == Z_BUF_ERROR ? NULL : stream->msg ? stream->msg : "not usable";
}

static const char *step_zstd(hf_unpacker *self, ZSTD_outBuffer *out) {
    if (self->is_whole && self->packed.pos == self->packed.size) return NULL;
    const size_t result = ZSTD_decompressStream(self->zstd, out, &self->packed);
    self->is_whole = !result;
    return ZSTD_isError(result) ? ZSTD_getErrorName(result) : NULL;
}

hf_unpacker *hf_unpacker_new(const char *start, size_t size_bytes, hf_fill_fn fill, void *source) {
    if (size_bytes < 4) return NULL;
    uint32_t magic;
    memcpy(&magic, start, sizeof magic);
    magic = GUINT32_FROM_LE(magic);
    const bool is_gzip = memcmp(start, "\x1f\x8b\x08", 3) == 0;
    if (!is_gzip && magic != ZSTD_MAGICNUMBER && (magic & ZSTD_MAGIC_SKIPPABLE_MASK) != ZSTD_MAGIC_SKIPPABLE_START)
        return NULL;
    hf_unpacker *self = g_new0(hf_unpacker, 1);
    self->name = is_gzip ? "gzip" : "zstd";
    self->step = is_gzip ? step_gzip : step_zstd;
    if (is_gzip ? inflateInit2(&self->gzip, 16 + MAX_WBITS) != Z_OK : !(self->zstd = ZSTD_createDStream()))
        g_error("out of memory");
    self->fill = fill;
    self->source = source;
    self->packed = (ZSTD_inBuffer){memcpy(self->buffer, start, size_bytes), size_bytes, 0};
    return self;
}

void hf_unpacker_free(hf_unpacker *unpacker) {
    inflateEnd(&unpacker->gzip);
    ZSTD_freeDStream(unpacker->zstd);
    g_free(unpacker);
}

hf_status hf_unpacker_fill(size_t *out_bytes, hf_unpacker *unpacker, char buffer[HF_INPUT_PIECE_BYTES],
                           hf_error *error) {
    ZSTD_inBuffer *in = &unpacker->packed;
    ZSTD_outBuffer out = {.size = HF_INPUT_PIECE_BYTES};
    out.dst = buffer;
    while (out.pos < out.size) {
        if (in->pos == in->size && in->size) {
            unpacker->offset += in->size;
            in->pos = in->size = 0;
            const hf_status status = unpacker->fill(&in->size, unpacker->source, unpacker->buffer, error);
            if (status) return status;
        }
        const size_t before = out.pos;
        const char *fault = unpacker->step(unpacker, &out);
        if (fault)
            return hf_fail(error, HF_ERR_MALFORMED, "byte %" PRIu64 ": its %s data is damaged: %s",
                           unpacker->offset + in->pos, unpacker->name, fault);
        if (in->size || out.pos > before) continue;
        if (unpacker->is_whole) break;
        return hf_fail(error, HF_ERR_MALFORMED, "byte %" PRIu64 ": its %s data is cut short", unpacker->offset,
                       unpacker->name);
    }
    *out_bytes = out.pos;
    return HF_OK;
}
