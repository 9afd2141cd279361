/* The verdict's error rates, in short simulations. bench/programs/power.c has the long ones. */
#include "unit.h"

#include "fleet.h"

enum { SEED = 20260101 };

/* A rate exactly at its promise passes 99 times in 100. */
static double slack(int runs, double chance) { return 2.33 * sqrt(runs * chance * (1 - chance)); }

static fleet small_fleet(int base_instances, int head_instances) {
    fleet model = fleet_usual(base_instances, head_instances);
    model.sites = 20;
    return model;
}

static void test_equal_releases_raise_under_one_alarm_in_a_hundred(void **state) {
    (void)state;
    int alarms = 0, runs = 0;
    for (const int *count = (const int[]){1, 3, 10, 100, 0}; *count; count++) {
        fleet model = small_fleet(*count, *count);
        model.noisy_part = 0.1;
        model.head_traffic = 3;
        for (int has_restarts = 0; has_restarts < 2; has_restarts++) {
            const fleet_outcome outcome = fleet_simulate(&model, *count < 100 ? 120 : 30, 0, SEED + runs);
            assert_true(fleet_alarms(&outcome) <= 0.01 * outcome.runs + slack(outcome.runs, 0.01));
            alarms += fleet_alarms(&outcome);
            runs += outcome.runs;
            model.restarts = true;
            model.instances[HF_BASE] = MIN(10 * *count, 150);
        }
    }
    assert_true(alarms < 0.01 * runs);
}

static void test_traffic_that_lifts_all_sites_alike_raises_no_more(void **state) {
    (void)state;
    fleet model = small_fleet(3, 3);
    model.per_second = true;
    const fleet_outcome outcome = fleet_simulate(&model, 200, 0, SEED);
    assert_true(fleet_alarms(&outcome) <= 2 + slack(200, 0.01));
}

static void test_polling_raises_no_more(void **state) {
    (void)state;
    fleet model = small_fleet(10, 10);
    model.sites = 4;
    model.bytes = 1 << 28;
    const fleet_outcome outcome = fleet_simulate(&model, 60, 15, SEED);
    assert_true(fleet_alarms(&outcome) <= 0.6 + slack(60, 0.01));
}

static void test_the_looks_share_one_alpha(void **state) {
    (void)state;
    double sum = 0;
    for (int look = 1; look <= 1000000; look++) sum += hf_alpha_of_look(look);
    assert_true(sum > 0.0099 && sum <= 0.01);
}

static void assert_caught_nine_times_in_ten(int instances, double growth) {
    fleet model = fleet_usual(instances, instances);
    model.growth = growth;
    assert_true(fleet_simulate(&model, 30, 0, SEED).caught >= 27);
}

static void test_half_more_is_caught_with_three_instances(void **state) {
    (void)state;
    assert_caught_nine_times_in_ten(3, 0.5);
}

static void test_a_tenth_more_is_caught_with_twenty_instances(void **state) {
    (void)state;
    assert_caught_nine_times_in_ten(20, 0.1);
}

static void test_intervals_and_advice_come_true(void **state) {
    (void)state;
    enum { RUNS = 150 };
    fleet model = small_fleet(5, 5);
    model.sites = 5;
    model.shared_spread = 0.05;
    const fleet_outcome equal = fleet_simulate(&model, RUNS, 0, SEED);
    assert_near(equal.covered, 0.95 * RUNS, slack(RUNS, 0.95));
    assert_true(equal.verdicts[HF_INCONCLUSIVE] > RUNS / 2);

    model.shared_growth = equal.total_detectable;
    assert_true(fleet_simulate(&model, RUNS, 0, SEED + 1).verdicts[HF_REGRESSION] >= 0.9 * RUNS - slack(RUNS, 0.9));

    model.shared_growth = 0;
    model.instances[HF_BASE] = model.instances[HF_HEAD] = (int)equal.needed_instances;
    assert_true(fleet_simulate(&model, RUNS, 0, SEED + 2).verdicts[HF_NO_CHANGE] >= 0.9 * RUNS - slack(RUNS, 0.9));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_equal_releases_raise_under_one_alarm_in_a_hundred),
        cmocka_unit_test(test_traffic_that_lifts_all_sites_alike_raises_no_more),
        cmocka_unit_test(test_polling_raises_no_more),
        cmocka_unit_test(test_the_looks_share_one_alpha),
        cmocka_unit_test(test_half_more_is_caught_with_three_instances),
        cmocka_unit_test(test_a_tenth_more_is_caught_with_twenty_instances),
        cmocka_unit_test(test_intervals_and_advice_come_true),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
