/* Private to the store: what live_state.h is to queries, for roll-ups, in terse rows. */
#pragma once

#include "store/block.h"

/* All zeros is the state before an instance's first push. */
typedef struct {
    hf_terse rows;   /* Some may be empty. */
    hf_bytes unread; /* If set, the record whose live rows replace `rows`. Mostly a later one does so first. */
    double pushed_s; /* The spans of the pushes since `held` was last brought up to date for every row. */
    double *since_s; /* For each row, while `pushed_s` is not zero: what that was when the row last changed. */
    size_t since_capacity;
    hf_terse changes, replaced, weighed; /* Scratch. */
} hf_live_sum;

void hf_live_sum_fini(hf_live_sum *live);
/* Keeps the storage. */
void hf_live_sum_clear(hf_live_sum *live);

/* These give false if a record is damaged. A record must last until the next hf_live_sum_close. `held` gets each push's
 * live rows times its span in seconds. */

/* With no `held`, for a block that lies before the window. Those come first. */
bool hf_live_sum_apply(hf_live_sum *live, hf_terse *held, hf_block_codec *codec, const hf_block *block,
                       hf_bytes record);
/* Ends a window: completes `rows->held`, and overwrites `rows->live`. */
bool hf_live_sum_close(hf_block_rows *rows, hf_live_sum *live, hf_block_codec *codec);
