#include "backup/archive.h"

#include <string.h>
#include <zstd.h>

/* The fastest level, since the store reuses no page while it is being copied. */
enum { LEVEL = 1 };

struct hf_archive_writer {
    hf_sink_fn sink;
    void *context;
    ZSTD_CCtx *packer;
    char packed[ZSTD_BLOCKSIZE_MAX];
};

hf_archive_writer *hf_archive_writer_new(hf_sink_fn sink, void *context) {
    hf_archive_writer *writer = g_new(hf_archive_writer, 1);
    writer->sink = sink;
    writer->context = context;
    writer->packer = ZSTD_createCCtx();
    ZSTD_CCtx_setParameter(writer->packer, ZSTD_c_compressionLevel, LEVEL);
    ZSTD_CCtx_setParameter(writer->packer, ZSTD_c_checksumFlag, 1);
    return writer;
}

void hf_archive_writer_free(hf_archive_writer *writer) {
    ZSTD_freeCCtx(writer->packer);
    g_free(writer);
}

static hf_status pack(hf_archive_writer *writer, ZSTD_inBuffer in, ZSTD_EndDirective directive, hf_error *error) {
    hf_status status = HF_OK;
    for (bool more = true; !status && more;) {
        ZSTD_outBuffer out = {writer->packed, sizeof writer->packed, 0};
        const size_t left = ZSTD_compressStream2(writer->packer, &out, &in, directive);
        if (ZSTD_isError(left)) return hf_fail(error, HF_ERR_IO, "cannot compress: %s", ZSTD_getErrorName(left));
        if (out.pos) status = writer->sink(writer->context, out.dst, out.pos, error);
        more = directive == ZSTD_e_end ? left : in.pos < in.size;
    }
    return status;
}

hf_status hf_archive_begin(hf_archive_writer *writer, hf_error *error) {
    g_autofree char *line = g_strdup_printf("%s%d\n", HF_ARCHIVE_PREFIX, HF_ARCHIVE_VERSION);
    return writer->sink(writer->context, line, strlen(line), error);
}

hf_status hf_archive_put(void *writer, const void *data, size_t size_bytes, hf_error *error) {
    g_assert(size_bytes <= HF_ARCHIVE_PIECE_BYTES);
    const uint32_t length = GUINT32_TO_LE((uint32_t)size_bytes);
    const hf_status status = pack(writer, (ZSTD_inBuffer){&length, sizeof length, 0}, ZSTD_e_continue, error);
    return status ? status : pack(writer, (ZSTD_inBuffer){data, size_bytes, 0}, ZSTD_e_continue, error);
}

hf_status hf_archive_finish(hf_archive_writer *writer, hf_error *error) {
    const hf_status status = hf_archive_put(writer, "", 0, error);
    return status ? status : pack(writer, (ZSTD_inBuffer){"", 0, 0}, ZSTD_e_end, error);
}
