#include "store/block_sum.h"

void hf_block_sum_fini(hf_block_sum *sum) {
    hf_block_fini(&sum->block);
    hf_block_rows_fini(&sum->rows);
    hf_sketch_sum_fini(&sum->sizes);
    hf_sketch_sum_fini(&sum->large_sizes);
}

void hf_block_sum_clear(hf_block_sum *sum) {
    hf_block_fini(&sum->block);
    hf_terse_clear(&sum->rows.allocated);
    hf_terse_clear(&sum->rows.live);
    hf_terse_clear(&sum->rows.held);
    hf_terse_clear(&sum->rows.freed);
    hf_sketch_sum_clear(&sum->sizes);
    hf_sketch_sum_clear(&sum->large_sizes);
}

void hf_block_sum_add(hf_block_sum *sum, const hf_block *block, const hf_block_rows *rows) {
    hf_terse_add(&sum->rows.allocated, &rows->allocated);
    hf_terse_add(&sum->rows.freed, &rows->freed);
    hf_gc_append(&sum->block.gc, &block->gc);
    hf_gc_extras_append(&sum->block.gc_extras, &block->gc_extras);
    hf_sketch_sum_add(&sum->sizes, &block->sizes);
    hf_sketch_sum_add(&sum->large_sizes, &block->large_sizes);
}

bool hf_block_sum_add_stored(hf_block_sum *sum, hf_block_codec *codec, const hf_block *block, hf_bytes record) {
    const bool is_sound = hf_block_take_terse(&codec->rows.allocated, codec, record, HF_PART_ALLOCATED) &&
                          hf_block_take_terse(&codec->rows.freed, codec, record, HF_PART_FREED);
    if (is_sound) hf_block_sum_add(sum, block, &codec->rows);
    return is_sound;
}

void hf_block_sum_put(GByteArray *out, hf_block_codec *codec, hf_block_sum *sum, size_t sketch_items,
                      hf_log_position link) {
    sum->block.sizes = hf_sketch_sum_cut_by_size(&sum->sizes, sketch_items);
    sum->block.large_sizes = hf_sketch_sum_cut_by_size(&sum->large_sizes, sketch_items);
    hf_block_put_terse(out, codec, &sum->block, &sum->rows, link);
}
