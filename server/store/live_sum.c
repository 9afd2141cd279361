#include "store/live_sum.h"

#include "base/clock.h"

void hf_live_sum_fini(hf_live_sum *live) {
    hf_terse_fini(&live->rows);
    hf_terse_fini(&live->changes);
    hf_terse_fini(&live->replaced);
    hf_terse_fini(&live->weighed);
    g_free(live->since_s);
    *live = (hf_live_sum){0};
}

void hf_live_sum_clear(hf_live_sum *live) {
    hf_terse_clear(&live->rows);
    live->unread = (hf_bytes){0};
    live->pushed_s = 0;
}

static bool catch_up(hf_live_sum *live, hf_block_codec *codec) {
    const hf_bytes record = live->unread;
    live->unread = (hf_bytes){0};
    return !record.next || hf_block_take_terse(&live->rows, codec, record, HF_PART_LIVE);
}

/* Makes `since_s` reach every row, with zeros from `known` on. */
static void date_rows(hf_live_sum *live, size_t known) {
    const size_t count = live->rows.count;
    if (count > live->since_capacity) live->since_s = g_renew(double, live->since_s, live->since_capacity = 2 * count);
    for (size_t i = known; i < count; i++) live->since_s[i] = 0;
}

static void settle(hf_live_sum *live, hf_terse *held) {
    if (live->pushed_s == 0) return;
    for (size_t i = 0; i < live->rows.count; i++) live->since_s[i] = live->pushed_s - live->since_s[i];
    hf_terse_weigh(&live->weighed, &live->rows, live->since_s);
    hf_terse_add(held, &live->weighed);
    live->pushed_s = 0;
}

/* A row is added to `held` when it changes, so that a push costs what it changed and not what is live. */
static void change(hf_live_sum *live, hf_terse *held) {
    const size_t known = live->rows.count, count = live->changes.count;
    g_autofree uint32_t *places = g_new(uint32_t, count);
    hf_terse_overlay(&live->replaced, places, &live->rows, &live->changes);
    if (live->pushed_s == 0) return;
    date_rows(live, known);
    g_autofree double *lasted_s = g_new(double, count);
    for (size_t i = 0; i < count; i++) {
        lasted_s[i] = live->pushed_s - live->since_s[places[i]];
        live->since_s[places[i]] = live->pushed_s;
    }
    hf_terse_weigh(&live->weighed, &live->replaced, lasted_s);
    hf_terse_add(held, &live->weighed);
}

bool hf_live_sum_apply(hf_live_sum *live, hf_terse *held, hf_block_codec *codec, const hf_block *block,
                       hf_bytes record) {
    if (block->span.live_is_whole) {
        settle(live, held);
        live->unread = record;
    } else {
        if (!catch_up(live, codec) || !hf_block_take_terse(&live->changes, codec, record, HF_PART_LIVE)) return false;
        change(live, held);
    }
    if (!held) return true;
    if (block->level != HF_LEVEL_PUSH) {
        if (!hf_block_take_terse(&live->changes, codec, record, HF_PART_HELD)) return false;
        hf_terse_add(held, &live->changes);
        return true;
    }
    if (!catch_up(live, codec)) return false;
    if (live->pushed_s == 0) date_rows(live, 0);
    live->pushed_s += (double)block->span.duration_ns / HF_NS_PER_S;
    return true;
}

bool hf_live_sum_close(hf_block_rows *rows, hf_live_sum *live, hf_block_codec *codec) {
    if (!catch_up(live, codec)) return false;
    settle(live, &rows->held);
    hf_terse_weigh(&rows->live, &live->rows, NULL);
    hf_terse_weigh(&live->rows, &rows->live, NULL); /* Or a long backlog would pile up empty rows. */
    return true;
}
