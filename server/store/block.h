/* Private to the store: a block's record. It is a heading, the span, and then sections, each packed on its own so
 * that a query unpacks only what it needs. A reader skips sections that it does not know. */
#pragma once

#include <zstd.h>

#include "store/bytes.h"
#include "store/records.h"
#include "store/terse.h"

/* The first fields of a record: enough to find one's way through an instance's blocks. */
typedef struct {
    hf_log_position link; /* A push's predecessor, or the last push of a minute's roll-up. */
    int64_t first_end_ms, end_ms;
} hf_block_heading;

/* A block's four profiles. */
typedef struct {
    hf_terse allocated, live, held, freed;
} hf_block_rows;

void hf_block_rows_fini(hf_block_rows *rows);

/* Scratch space. All zeros is ready for use. */
typedef struct {
    ZSTD_CCtx *compressor;
    ZSTD_DCtx *decompressor;
    GByteArray *section, *packed;
    hf_block_rows rows;
} hf_block_codec;

void hf_block_codec_fini(hf_block_codec *codec);

/* `plain` has more rows for three of its profiles. */
void hf_block_put(GByteArray *out, hf_block_codec *codec, const hf_block *block,
                  const hf_plain_rows plain[HF_PLAIN_TABLE_COUNT], hf_log_position link);
/* The same, with `rows` in place of all those. */
void hf_block_put_terse(GByteArray *out, hf_block_codec *codec, const hf_block *block, const hf_block_rows *rows,
                        hf_log_position link);

hf_block_heading hf_block_take_heading(hf_bytes *in);
/* Overwrites the span and the `parts` (HF_PART_*) of `out`. */
void hf_block_take(hf_block *out, hf_block_codec *codec, hf_bytes *in, uint32_t service, unsigned parts);
/* Overwrites `out` with the profile that is that part of the record. False: it is damaged. */
bool hf_block_take_terse(hf_terse *out, hf_block_codec *codec, hf_bytes record, unsigned part);
/* Copies a sound record without the sections that are not among `parts`. */
void hf_block_put_excerpt(GByteArray *out, hf_bytes record, unsigned parts);
