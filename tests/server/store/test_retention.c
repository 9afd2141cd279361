/* Random fleets live through weeks of retention, and every answer stays exact. */
#include "answers.h"

static void assert_empty(const world *w) {
    /* The store's own counters: of services, releases and segments. */
    for (hf_table table = 0; table < HF_TABLE_COUNT; table++)
        assert_int_equal(records_in(w, table), table == HF_TABLE_COUNTERS ? 3 : 0);
}

static void test_answers_stay_exact_as_detail_goes_and_at_last_nothing_is_left(void **state) {
    (void)state;
    size_t widened = 0, expired = 0;
    for (guint32 seed = 0; seed < SEEDS; seed++) {
        world *w = new_world(seed, TIERS);
        live_through(w, 18);
        widened += w->widened;
        expired += w->expired;
        w->now_ms += 30 * (int64_t)DAY_MS;
        retain(w);
        assert_empty(w);
        free_world(w);
    }
    assert_true(widened && expired);
}

static void test_data_with_old_times_is_kept_from_its_arrival(void **state) {
    (void)state;
    world *w = new_world(300, TIERS);
    w->is_late = true;
    w->now_ms += 100 * (int64_t)DAY_MS;
    deliver(w);
    for (int day = 0; day < 6; day++, w->now_ms += DAY_MS) {
        roll_up(w);
        retain(w);
        check_range(w, (hf_range){HF_TIME_DEFAULT, w->now_ms}, 0);
        check_range(w, (hf_range){EPOCH_MS + 3 * DAY_MS + 12345, w->now_ms}, 0);
        assert_int_equal(count_selected(w, "app"), INSTANCES);
        if (!day) assert_int_equal(w->widened, 0);
    }
    retain(w);
    assert_empty(w);
    free_world(w);
}

static void test_a_backlog_that_comes_after_its_windows_were_closed_is_counted(void **state) {
    (void)state;
    hf_bounds bounds = TIERS;
    bounds.keep_ms[HF_LEVEL_DAY] = 0;
    world *w = new_world(400, bounds);
    w->is_late = true;
    for (int round = 0; round < 4; round++) {
        w->now_ms += 3 * DAY_MS;
        deliver(w);
        w->now_ms += 5 * DAY_MS;
        retain(w);
        check_range(w, (hf_range){HF_TIME_DEFAULT, w->now_ms}, 2);
        roll_up(w);
        check_range(w, (hf_range){HF_TIME_DEFAULT, w->now_ms}, 0);
    }
    free_world(w);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_answers_stay_exact_as_detail_goes_and_at_last_nothing_is_left),
        cmocka_unit_test(test_data_with_old_times_is_kept_from_its_arrival),
        cmocka_unit_test(test_a_backlog_that_comes_after_its_windows_were_closed_is_counted)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
