/* The limits on stacks, instances and services. */
#include "answers.h"

static void test_totals_stay_exact_past_the_limit_on_stacks(void **state) {
    (void)state;
    for (guint32 seed = 100; seed < 100 + SEEDS / 2; seed++) {
        hf_bounds bounds = TIERS;
        bounds.keep_ms[HF_LEVEL_DAY] = 0;
        bounds.new_stacks = 2;
        world *w = new_world(seed, bounds);
        w->now_ms += 2 * DAY_MS + 1;
        w->is_late = true;
        deliver(w);
        w->is_late = false;
        assert_in_range(records_in(w, HF_TABLE_STACKS), 1, 3);
        live_through(w, 5);
        assert_true(w->asked_for_state);
        free_world(w);
    }
}

static void test_a_crowded_service_loses_its_own_oldest_instances(void **state) {
    (void)state;
    world *w = new_world(500, (hf_bounds){.instances = 4, .services = 2});
    for (size_t i = 0; i < INSTANCES; i++) {
        invent(&w->fleet[i], w, EPOCH_MS + (int64_t)i * DAY_MS, 1000);
        w->fleet[i].count = 1;
    }
    w->fleet[0].service = "small";
    w->fleet[7].service = "third";
    for (int day = 0; day < 5; day++, deliver(w)) w->now_ms = w->fleet[day].readings->end_ms;
    w->now_ms += 4 * DAY_MS;
    assert_int_equal(hf_writer_begin(w->writer, NULL), HF_OK);
    assert_int_equal(try_push(&(hf_ack){0}, w, 5, true), HF_ERR_LIMIT);
    assert_int_equal(try_push(&(hf_ack){0}, w, 7, true), HF_ERR_LIMIT);
    assert_int_equal(hf_writer_commit(w->writer, NULL), HF_OK);
    retain(w);
    assert_int_equal(count_selected(w, "app"), 3);
    assert_int_equal(count_selected(w, "small"), 1);
    w->fleet[6].count = w->fleet[7].count = 0;
    deliver(w);
    assert_int_equal(count_selected(w, "app"), 4);
    free_world(w);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_totals_stay_exact_past_the_limit_on_stacks),
                                       cmocka_unit_test(test_a_crowded_service_loses_its_own_oldest_instances)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
