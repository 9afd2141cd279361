#include "store/block.h"

#include "store/columns.h"
#include "store/packed.h"

enum { COMPRESSION_LEVEL = 1, MAX_SECTION_BYTES = 1 << 30, MAX_LISTED_COUNTS = 64 };

void hf_block_rows_fini(hf_block_rows *rows) {
    hf_terse_fini(&rows->allocated);
    hf_terse_fini(&rows->live);
    hf_terse_fini(&rows->held);
    hf_terse_fini(&rows->freed);
}

void hf_block_codec_fini(hf_block_codec *codec) {
    hf_block_rows_fini(&codec->rows);
    ZSTD_freeCCtx(codec->compressor);
    ZSTD_freeDCtx(codec->decompressor);
    g_clear_pointer(&codec->section, g_byte_array_unref);
    g_clear_pointer(&codec->packed, g_byte_array_unref);
}

static GByteArray *scratch(GByteArray **array, size_t size_bytes) {
    if (!*array) *array = g_byte_array_new();
    return g_byte_array_set_size(*array, (guint)size_bytes);
}

/* A list of counts is a blob of its own, so that it can grow: a reader takes zeros past its end. */
static void put_counts(GByteArray *out, const uint64_t *counts, size_t count) {
    uint8_t bytes[MAX_LISTED_COUNTS * HF_MAX_VARINT_BYTES], *at = bytes;
    while (count && !counts[count - 1]) count--;
    for (size_t i = 0; i < count; i++) at = hf_write_varint(at, counts[i]);
    hf_put_blob(out, bytes, (size_t)(at - bytes));
}

static void put_span(GByteArray *out, const hf_span *span) {
#define LOSS(field) span->loss.field,
#define GAUGE(field) span->gauges.field,
    const uint64_t losses[] = {HF_EACH_LOSS(LOSS)}, gauges[] = {HF_EACH_GAUGE(GAUGE)};
#undef LOSS
#undef GAUGE
    hf_put_signed(out, span->end_ms - span->start_ms);
    hf_put_varint(out, span->start_age_ns);
    hf_put_varint(out, span->end_age_ns);
    hf_put_varint(out, span->duration_ns);
    put_counts(out, losses, G_N_ELEMENTS(losses));
    put_counts(out, gauges, G_N_ELEMENTS(gauges));
    hf_put_varint(out, span->live_is_whole);
    hf_put_varint(out, span->is_late);
    hf_columns_put_tally(out, &span->allocated);
    hf_columns_put_tally(out, &span->live);
    hf_columns_put_tally(out, &span->gauges.inherited);
    hf_put_varint(out, span->work_count);
    for (size_t i = 0; i < span->work_count; i++) {
        hf_put_text(out, span->work[i].unit);
        hf_put_varint(out, span->work[i].count);
    }
}

static void take_span(hf_span *span, hf_bytes *in, hf_block_heading heading) {
    span->first_end_ms = heading.first_end_ms;
    span->end_ms = heading.end_ms;
    span->start_ms = span->end_ms - hf_take_signed(in);
    span->start_age_ns = hf_take_varint(in);
    span->end_age_ns = hf_take_varint(in);
    span->duration_ns = hf_take_varint(in);
    hf_bytes losses = hf_take_blob(in);
    hf_bytes gauges = hf_take_blob(in);
#define LOSS(field) span->loss.field = hf_take_varint(&losses);
#define GAUGE(field) span->gauges.field = hf_take_varint(&gauges);
    HF_EACH_LOSS(LOSS)
    HF_EACH_GAUGE(GAUGE)
#undef LOSS
#undef GAUGE
    span->live_is_whole = hf_take_varint(in);
    span->is_late = hf_take_varint(in);
    hf_columns_take_tally(&span->allocated, in);
    hf_columns_take_tally(&span->live, in);
    hf_columns_take_tally(&span->gauges.inherited, in);
    span->work_count = hf_take_count(in, HF_MAX_WORK_UNITS);
    for (size_t i = 0; i < span->work_count; i++) {
        span->work[i].unit = hf_take_text(in);
        span->work[i].count = hf_take_varint(in);
    }
}

/* A section is its part's number, its unpacked size or zero if it is not compressed, and its bytes. */
static void put_section(GByteArray *out, hf_block_codec *codec, unsigned part) {
    const GByteArray *plain = codec->section;
    size_t packed_bytes = SIZE_MAX;
    if (part == HF_PART_GC) { /* It is mostly zeros. The others are packed too tightly to shrink. */
        if (!codec->compressor) codec->compressor = ZSTD_createCCtx();
        GByteArray *packed = scratch(&codec->packed, ZSTD_compressBound(plain->len));
        packed_bytes =
            ZSTD_compressCCtx(codec->compressor, packed->data, packed->len, plain->data, plain->len, COMPRESSION_LEVEL);
    }
    const bool shrank = packed_bytes < plain->len; /* zstd's error codes are huge sizes. */
    hf_put_varint(out, part);
    hf_put_varint(out, shrank ? plain->len : 0);
    hf_put_blob(out, shrank ? codec->packed->data : plain->data, shrank ? packed_bytes : plain->len);
}

static void put_profile_section(GByteArray *out, hf_block_codec *codec, unsigned part, const hf_terse *rows) {
    if (!rows->count) return;
    hf_packed_put_terse(scratch(&codec->section, 0), rows);
    put_section(out, codec, part);
}

void hf_block_put(GByteArray *out, hf_block_codec *codec, const hf_block *block,
                  const hf_plain_rows plain[HF_PLAIN_TABLE_COUNT], hf_log_position link) {
    hf_terse_of_rows(&codec->rows.allocated, &block->allocated, &plain[HF_PLAIN_ALLOCATED]);
    hf_terse_of_rows(&codec->rows.live, &block->live, &plain[HF_PLAIN_LIVE]);
    hf_terse_of_rows(&codec->rows.held, &block->held, &(hf_plain_rows){0});
    hf_terse_of_rows(&codec->rows.freed, &block->freed, &plain[HF_PLAIN_FREED]);
    hf_block_put_terse(out, codec, block, &codec->rows, link);
}

void hf_block_put_terse(GByteArray *out, hf_block_codec *codec, const hf_block *block, const hf_block_rows *rows,
                        hf_log_position link) {
    hf_put_varint(out, link.segment);
    hf_put_varint(out, link.offset);
    hf_put_signed(out, block->span.end_ms);
    hf_put_signed(out, block->span.end_ms - block->span.first_end_ms);
    put_span(scratch(&codec->section, 0), &block->span);
    hf_put_blob(out, codec->section->data, codec->section->len);

    put_profile_section(out, codec, HF_PART_ALLOCATED, &rows->allocated);
    put_profile_section(out, codec, HF_PART_LIVE, &rows->live);
    put_profile_section(out, codec, HF_PART_HELD, &rows->held);
    put_profile_section(out, codec, HF_PART_FREED, &rows->freed);
    if (!hf_gc_is_empty(&block->gc)) {
        hf_columns_put_gc(scratch(&codec->section, 0), &block->gc, &block->gc_extras);
        put_section(out, codec, HF_PART_GC);
    }
    hf_packed_put_sketch(scratch(&codec->section, 0), &block->sizes, rows->allocated.gap);
    hf_packed_put_sketch(codec->section, &block->large_sizes, rows->allocated.gap);
    put_section(out, codec, HF_PART_SKETCHES);
}

hf_block_heading hf_block_take_heading(hf_bytes *in) {
    hf_block_heading heading;
    heading.link.segment = hf_take_varint(in);
    heading.link.offset = (uint32_t)hf_take_varint(in);
    heading.end_ms = hf_take_signed(in);
    heading.first_end_ms = heading.end_ms - hf_take_signed(in);
    return heading;
}

static hf_bytes unpack(hf_block_codec *codec, hf_bytes stored, size_t plain_bytes) {
    if (!plain_bytes) return stored;
    if (plain_bytes > MAX_SECTION_BYTES) return (hf_bytes){.damaged = true};
    if (!codec->decompressor) codec->decompressor = ZSTD_createDCtx();
    GByteArray *plain = scratch(&codec->section, plain_bytes);
    const size_t got =
        ZSTD_decompressDCtx(codec->decompressor, plain->data, plain_bytes, stored.next, stored.left_bytes);
    return got == plain_bytes ? (hf_bytes){.next = plain->data, .left_bytes = plain_bytes}
                              : (hf_bytes){.damaged = true};
}

static void take_section(hf_block *out, hf_bytes *section, uint32_t service, uint64_t part) {
    if (part == HF_PART_ALLOCATED) hf_packed_take_profile(&out->allocated, section, service);
    if (part == HF_PART_LIVE) hf_packed_take_profile(&out->live, section, service);
    if (part == HF_PART_HELD) hf_packed_take_profile(&out->held, section, service);
    if (part == HF_PART_FREED) hf_packed_take_profile(&out->freed, section, service);
    if (part == HF_PART_GC) hf_columns_take_gc(&out->gc, &out->gc_extras, section);
    if (part == HF_PART_SKETCHES) {
        hf_packed_take_sketch(&out->sizes, section);
        hf_packed_take_sketch(&out->large_sizes, section);
    }
}

void hf_block_take(hf_block *out, hf_block_codec *codec, hf_bytes *in, uint32_t service, unsigned parts) {
    const hf_block_heading heading = hf_block_take_heading(in);
    hf_bytes span = hf_take_blob(in);
    take_span(&out->span, &span, heading);
    in->damaged |= span.damaged;
    if (parts & HF_PART_ALLOCATED) hf_profile_clear(&out->allocated);
    if (parts & HF_PART_LIVE) hf_profile_clear(&out->live);
    if (parts & HF_PART_HELD) hf_profile_clear(&out->held);
    if (parts & HF_PART_FREED) hf_profile_clear(&out->freed);
    if ((parts & HF_PART_GC) && !hf_gc_is_empty(&out->gc)) out->gc = (hf_gc){0};
    if (parts & HF_PART_GC) out->gc_extras = (hf_gc_extras){0};
    while (parts && in->left_bytes && !in->damaged) {
        const uint64_t part = hf_take_varint(in), plain_bytes = hf_take_varint(in);
        const hf_bytes stored = hf_take_blob(in);
        if (!(part & parts)) continue;
        hf_bytes section = unpack(codec, stored, plain_bytes);
        take_section(out, &section, service, part);
        in->damaged |= section.damaged;
    }
}

bool hf_block_take_terse(hf_terse *out, hf_block_codec *codec, hf_bytes record, unsigned part) {
    hf_terse_clear(out);
    hf_block_take_heading(&record);
    hf_take_blob(&record);
    while (record.left_bytes && !record.damaged) {
        const uint64_t found = hf_take_varint(&record), plain_bytes = hf_take_varint(&record);
        const hf_bytes stored = hf_take_blob(&record);
        if (found != part) continue;
        hf_bytes section = unpack(codec, stored, plain_bytes);
        hf_packed_take_terse(out, &section);
        return !section.damaged;
    }
    return !record.damaged;
}

void hf_block_put_excerpt(GByteArray *out, hf_bytes record, unsigned parts) {
    const uint8_t *start = record.next;
    hf_block_take_heading(&record);
    hf_take_blob(&record);
    g_byte_array_append(out, start, (guint)(record.next - start));
    while (parts && record.left_bytes && !record.damaged) {
        start = record.next;
        const uint64_t part = hf_take_varint(&record);
        hf_take_varint(&record);
        hf_take_blob(&record);
        if (part & parts) g_byte_array_append(out, start, (guint)(record.next - start));
    }
}
