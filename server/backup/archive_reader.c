#include "backup/archive.h"

#include <errno.h>
#include <string.h>
#include <zstd.h>

struct hf_archive_reader {
    FILE *file;
    const char *name;
    ZSTD_DCtx *unpacker;
    bool has_ended; /* The frame has, and its checksum was right. */
    GString *piece;
    ZSTD_inBuffer in;
    char packed[ZSTD_BLOCKSIZE_MAX];
};

static hf_status cannot_read(const char *name, hf_error *error) {
    return hf_fail(error, HF_ERR_IO, "cannot read %s: %s", name, g_strerror(errno));
}

hf_status hf_archive_reader_new(hf_archive_reader **out, FILE *file, const char *name, hf_error *error) {
    char line[32] = "";
    guint64 version;
    if (!fgets(line, sizeof line, file) && ferror(file)) return cannot_read(name, error);
    if (!g_str_has_prefix(g_strchomp(line), HF_ARCHIVE_PREFIX) ||
        !g_ascii_string_to_unsigned(line + strlen(HF_ARCHIVE_PREFIX), 10, 1, INT_MAX, &version, NULL))
        return hf_fail(error, HF_ERR_MALFORMED, "%s is not a heapfleet backup", name);
    if (version > HF_ARCHIVE_VERSION)
        return hf_fail(error, HF_ERR_MISMATCH,
                       "%s has backup version %d, and this heapfleet reads up to %d; use a newer heapfleet", name,
                       (int)version, HF_ARCHIVE_VERSION);
    hf_archive_reader *reader = *out = g_new0(hf_archive_reader, 1);
    reader->file = file;
    reader->name = name;
    reader->unpacker = ZSTD_createDCtx();
    reader->piece = g_string_new(NULL);
    return HF_OK;
}

void hf_archive_reader_free(hf_archive_reader *reader) {
    ZSTD_freeDCtx(reader->unpacker);
    g_string_free(reader->piece, TRUE);
    g_free(reader);
}

hf_status hf_archive_damaged(const hf_archive_reader *reader, const char *why, hf_error *error) {
    return hf_fail(error, HF_ERR_MALFORMED, "%s is damaged: %s", reader->name, why);
}

/* Fills `out`, unless the frame ends first. */
static hf_status unpack(ZSTD_outBuffer *out, hf_archive_reader *reader, hf_error *error) {
    while (out->pos < out->size && !reader->has_ended) {
        if (reader->in.pos == reader->in.size)
            reader->in =
                (ZSTD_inBuffer){reader->packed, fread(reader->packed, 1, sizeof reader->packed, reader->file), 0};
        if (ferror(reader->file)) return cannot_read(reader->name, error);
        const size_t had_bytes = out->pos, left = ZSTD_decompressStream(reader->unpacker, out, &reader->in);
        if (ZSTD_isError(left)) return hf_archive_damaged(reader, ZSTD_getErrorName(left), error);
        reader->has_ended = !left;
        if (left && !reader->in.size && out->pos == had_bytes)
            return hf_fail(error, HF_ERR_MALFORMED, "%s is cut short", reader->name);
    }
    return HF_OK;
}

static hf_status take_exactly(void *data, size_t size_bytes, hf_archive_reader *reader, hf_error *error) {
    ZSTD_outBuffer out = {data, size_bytes, 0};
    const hf_status status = unpack(&out, reader, error);
    return status || out.pos == size_bytes ? status : hf_archive_damaged(reader, "it ends inside a file", error);
}

hf_status hf_archive_take(const GString **out, hf_archive_reader *reader, hf_error *error) {
    uint32_t length = 0;
    const hf_status status = take_exactly(&length, sizeof length, reader, error);
    if (status) return status;
    length = GUINT32_FROM_LE(length);
    if (length > HF_ARCHIVE_PIECE_BYTES) return hf_archive_damaged(reader, "a piece is too long", error);
    *out = g_string_set_size(reader->piece, length);
    return take_exactly(reader->piece->str, length, reader, error);
}

hf_status hf_archive_check_end(hf_archive_reader *reader, hf_error *error) {
    ZSTD_outBuffer out = {&(char){0}, 1, 0};
    const hf_status status = unpack(&out, reader, error);
    if (status || (!out.pos && reader->in.pos == reader->in.size && getc(reader->file) == EOF)) return status;
    return hf_archive_damaged(reader, "it goes on past its end", error);
}
