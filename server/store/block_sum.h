/* Private to the store: the sum of some blocks, which becomes a roll-up. */
#pragma once

#include "store/block.h"

/* All zeros is empty. */
typedef struct {
    hf_block block; /* Without profiles. Its span is the caller's to fill in. */
    hf_block_rows rows;
    hf_sketch_sum sizes, large_sizes;
} hf_block_sum;

/* What hf_block_sum_add_stored needs of a block. */
enum { HF_SUMMED_PARTS = HF_PART_SKETCHES | HF_PART_GC };

void hf_block_sum_fini(hf_block_sum *sum);
/* Keeps the storage. */
void hf_block_sum_clear(hf_block_sum *sum);

/* Each adds what was allocated and freed, the sketches and the collections. */
void hf_block_sum_add(hf_block_sum *sum, const hf_block *block, const hf_block_rows *rows);
/* False: the block's record is damaged. */
bool hf_block_sum_add_stored(hf_block_sum *sum, hf_block_codec *codec, const hf_block *block, hf_bytes record);

/* Gives the block its sketches, of at most `sketch_items` each, and appends its record. */
void hf_block_sum_put(GByteArray *out, hf_block_codec *codec, hf_block_sum *sum, size_t sketch_items,
                      hf_log_position link);
