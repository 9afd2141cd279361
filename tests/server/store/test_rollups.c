/* Random fleets go through ingest and the store, and every answer is checked against a plain list of their pushes, at
 * each stage of rolling up. */
#include "answers.h"

#include "base/clock.h"
#include "query/history.h"
#include "query/series.h"

enum { BUSY_STACKS = 5 };

/* Pushes are from a millisecond to hours apart, and some end just on a window's edge. Any of them may use any of the
 * first stacks. */
static void invent_busy(process *p, const world *w, bool exits) {
    *p = (process){"app", .count = (size_t)between(w, 1, MAX_PUSHES), .exits = exits};
    int64_t time_ms = EPOCH_MS + between(w, 0, DAY_MS);
    for (size_t i = 0; i < p->count; i++) {
        reading *r = &p->readings[i];
        r->start_ms = time_ms;
        time_ms += (int64_t)pow(4 * HOUR_MS, sqrt(g_rand_double(w->random)));
        if (between(w, 0, 8) == 0) time_ms = hf_level_window_ms((hf_level)between(w, 1, 3), time_ms);
        r->end_ms = time_ms;
        for (int k = 0; k < BUSY_STACKS; k++) {
            r->allocated[k] = (double)(between(w, 0, 2) * between(w, 1, 1000));
            r->live[k] = i && between(w, 0, 3) ? r[-1].live[k] : (double)(between(w, 0, 2) * between(w, 1, 1000));
        }
    }
}

/* Some instances lag, as after an outage, so their pushes land in windows that the others have rolled. */
static void deliver_and_repeat(world *w, bool with_laggards) {
    assert_int_equal(hf_writer_begin(w->writer, NULL), HF_OK);
    for (size_t i = 0; i < INSTANCES; i++) {
        if (with_laggards && between(w, 0, 3) == 0) continue;
        send_due(w, i);
        if (!w->fleet[i].sent) continue;
        const size_t index = (size_t)between(w, 0, (int64_t)w->fleet[i].sent);
        hf_ack ack;
        assert_int_equal(try_reading(&ack, w, i, index, !index), HF_OK);
        assert_int_equal(ack.result, HF_ACK_DUPLICATE);
    }
    assert_int_equal(hf_writer_commit(w->writer, NULL), HF_OK);
    assert_int_equal(w->asked_for_state, 0);
}

static void check_live_at_age(const world *w, hf_query *query, const hf_instance *instance) {
    const process *p = process_of(w, instance);
    hf_profile rows = {0};
    const reading *before = &p->readings[between(w, 0, (int64_t)p->sent)];
    const reading *after = MIN(before + 1, p->readings + p->sent - 1);
    const int64_t age_ns = ((3 * before->end_ms + after->end_ms) - 4 * p->readings->start_ms) * (HF_NS_PER_MS / 4);
    assert_int_equal(hf_history_live_at_age(&rows, query, instance, (uint64_t)age_ns, NULL), HF_OK);
    assert_near(weigh_rows(w, query, &rows), (3 * weigh(w, before->live) + weigh(w, after->live)) / 4, 1e-6);
    hf_profile_fini(&rows);
}

/* Each point is what /top says of its step. */
static void check_series(const world *w, const hf_selection *selection) {
    static const int64_t STEPS_MS[] = {1777777, 1800000, 2 * HOUR_MS, DAY_MS};
    const hf_series_options options = {
        .metric = HF_LIVE_BYTES, .step_ms = STEPS_MS[between(w, 0, 4)], .labels = (const char *const[]){NULL}};
    hf_series_set set;
    assert_int_equal(hf_series_gather(&set, selection, &options, NULL), HF_OK);
    for (size_t step = 0; set.count && step < set.steps; step += 1 + set.steps / 4) {
        const int64_t end_ms = set.first_end_ms + (int64_t)step * set.step_ms;
        const hf_range range = {MAX(end_ms - set.step_ms, selection->range.from_ms),
                                MIN(end_ms, selection->range.to_ms)};
        const hf_selection *part;
        const hf_measurement *measured;
        assert_int_equal(hf_select(&part, selection->query, selection->selector, range, NULL), HF_OK);
        assert_int_equal(hf_measurement_take(&measured, part, HF_LIVE_BYTES, HF_AT_END, NULL), HF_OK);
        if (part->count)
            assert_near(set.series->values[step], hf_profile_total(&measured->rows).bytes, 0);
        else
            assert_true(isnan(set.series->values[step]));
    }
}

static void check_exactly(const world *w, hf_range range, size_t kind) {
    g_autoptr(hf_query) query = NULL;
    const hf_selection *selection;
    const hf_measurement *measured;
    assert_int_equal(hf_query_new(&query, w->store, w->now_ms, NULL), HF_OK);
    assert_int_equal(hf_select(&selection, query, SELECTORS[kind], range, NULL), HF_OK);
    assert_int_equal(hf_measurement_take(&measured, selection, HF_ALLOC_BYTES, HF_AT_END, NULL), HF_OK);
    assert_near(weigh_rows(w, query, &measured->rows), weigh_allocated(w, range, kind), 0);
    for (size_t i = 0; i < selection->count; i++) {
        check_live(w, query, selection->instances[i], selection->range, 0.01);
        check_live_at_age(w, query, selection->instances[i]);
    }
    check_series(w, selection);
}

static void check_ranges(const world *w) {
    for (size_t trial = 0; trial < 12; trial++) {
        hf_range range = {between(w, EPOCH_MS - HOUR_MS, w->now_ms - 1), w->now_ms};
        if (trial % 2) range.to_ms = between(w, range.from_ms + 1, w->now_ms);
        if (trial % 4 == 0) range.from_ms = HF_TIME_DEFAULT;
        if (trial % 4 == 1) range.from_ms = range.from_ms / HOUR_MS * HOUR_MS;
        check_exactly(w, range, trial % 3);
    }
}

static void test_answers_do_not_depend_on_rolling_up_resends_or_restarts(void **state) {
    (void)state;
    for (guint32 seed = 0; seed < SEEDS; seed++) {
        world *w = new_world(seed, (hf_bounds){0});
        w->is_late = true;
        for (size_t i = 0; i < INSTANCES; i++) invent_busy(&w->fleet[i], w, i % 4);
        for (int round = 0; round < 8; round++) {
            w->now_ms += between(w, HOUR_MS, DAY_MS);
            deliver_and_repeat(w, round < 7);
            check_ranges(w);
            roll_up(w);
            check_ranges(w);
            reopen_store(w);
        }
        free_world(w);
    }
}

static void test_pushes_may_come_between_building_rollups_and_storing_them(void **state) {
    (void)state;
    for (guint32 seed = 100; seed < 100 + SEEDS / 2; seed++) {
        world *w = new_world(seed, (hf_bounds){0});
        w->is_late = true;
        for (size_t i = 0; i < INSTANCES; i++) invent_busy(&w->fleet[i], w, i % 4);
        w->now_ms += DAY_MS;
        for (int round = 0; round < 8; round++) {
            hf_rollups *rollups;
            assert_int_equal(hf_rollups_build(&rollups, w->store, w->now_ms, NULL), HF_OK);
            w->now_ms += between(w, 1, DAY_MS / 2);
            deliver_and_repeat(w, round < 7);
            assert_int_equal(hf_writer_commit_rollups(&(bool){0}, w->writer, rollups, NULL), HF_OK);
            check_ranges(w);
            if (round % 3 == 2) roll_up(w);
        }
        roll_up(w);
        check_ranges(w);
        free_world(w);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_answers_do_not_depend_on_rolling_up_resends_or_restarts),
        cmocka_unit_test(test_pushes_may_come_between_building_rollups_and_storing_them)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
