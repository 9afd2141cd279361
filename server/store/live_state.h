/* An instance's live rows, followed through its blocks in order. All zeros is the state before its first push. */
#pragma once

#include "store/records.h"

typedef struct {
    hf_profile rows; /* Some may be empty. */
    hf_tally total;
    bool integrating; /* Set to keep what hf_live_state_take_held needs. */
    hf_profile held;
    double pushed_s;
} hf_live_state;

void hf_live_state_fini(hf_live_state *state);

/* `block` has HF_PART_LIVE, and HF_PART_HELD too when integrating. */
void hf_live_state_apply(hf_live_state *state, const hf_block *block);

/* Overwrites `out` with each push's live rows times its span in seconds, added up since integrating began or this was
 * last called. */
void hf_live_state_take_held(hf_profile *out, hf_live_state *state);
