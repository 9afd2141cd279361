#include "store/live_state.h"

#include "base/clock.h"

void hf_live_state_fini(hf_live_state *state) {
    hf_profile_fini(&state->rows);
    hf_profile_fini(&state->held);
    *state = (hf_live_state){0};
}

/* The integral is summed by parts, so that a push costs what it changed and not what is live: it is the last values
 * times the whole time, less each change times the time that had passed before it. */
static void set_row(hf_live_state *state, const hf_row *row) {
    hf_tally *current = hf_profile_at(&state->rows, row->stack, row->size_class);
    hf_tally change = row->tally;
    hf_tally_add_weighted(&change, current, -1);
    *current = row->tally;
    hf_tally_add(&state->total, &change);
    if (state->pushed_s > 0)
        hf_tally_add_weighted(hf_profile_at(&state->held, row->stack, row->size_class), &change, -state->pushed_s);
}

static void settle(hf_live_state *state) {
    if (state->pushed_s > 0) hf_profile_add(&state->held, &state->rows, state->pushed_s);
    state->pushed_s = 0;
}

void hf_live_state_apply(hf_live_state *state, const hf_block *block) {
    if (block->span.live_is_whole) {
        settle(state);
        hf_profile_clear(&state->rows);
        hf_profile_add(&state->rows, &block->live, 1);
        state->total = hf_profile_total(&state->rows);
    } else {
        for (size_t i = 0; i < block->live.count; i++) set_row(state, &block->live.rows[i]);
    }
    if (state->total.samples == 0 && state->total.bytes == 0 && state->total.objects < 0.5)
        state->total = (hf_tally){0}; /* Without the dust of fractions added and taken away. */
    if (!state->integrating) return;
    if (block->level == HF_LEVEL_PUSH)
        state->pushed_s += (double)block->span.duration_ns / HF_NS_PER_S;
    else
        hf_profile_add(&state->held, &block->held, 1);
}

void hf_live_state_take_held(hf_profile *out, hf_live_state *state) {
    settle(state);
    hf_profile_clear(out);
    hf_profile_add(out, &state->held, 1);
    hf_profile_drop_empty(out);
    hf_profile_clear(&state->held);
}
