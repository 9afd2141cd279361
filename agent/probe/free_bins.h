/* Gathers any number of bins of free blocks into one histogram, in place. Counts and bytes stay exact. The first 200
 * bins of blocks from 1 KiB up keep their own bounds, and the rest are merged with their neighbours. */
#pragma once

#include "summary/free_blocks.h"

void hf_free_bins_begin(hf_free_blocks *blocks);
/* The bin must be possible, and so must the sum of the bytes of all. */
void hf_free_bins_add(hf_free_blocks *blocks, const hf_free_bin *bin);
/* Only now is `blocks` a histogram. */
void hf_free_bins_end(hf_free_blocks *blocks);
