#include "unit.h"

#include <fenv.h>
#include <stdlib.h>

#include "probe/sampler.h"
#include "probe/ticker.h"

enum { READING_TICKS = 80, STEPS = 200000 };

typedef struct {
    hf_ticker ticker;
    uint64_t ticks;
    int64_t now_ns, worst_error_ns;
    int true_readings;
} machine;

/* The time passes in steps of up to 510 ns, and is read after each. */
static void run(machine *on, int steps, uint64_t ticks_per_2_ns) {
    on->worst_error_ns = on->true_readings = 0;
    for (int step = 0; step < steps; step++) {
        const uint64_t pairs_of_ns = hf_scramble((uint64_t)step) % 256;
        on->now_ns += 2 * (int64_t)pairs_of_ns;
        on->ticks += pairs_of_ns * ticks_per_2_ns;
        const int64_t told_ns = hf_ticker_convert_ns(&on->ticker, on->ticks);
        if (told_ns < 0) {
            hf_ticker_learn(&on->ticker, on->ticks - READING_TICKS / 2, on->now_ns, on->ticks + READING_TICKS / 2);
            on->true_readings++;
        } else if (llabs(told_ns - on->now_ns) > on->worst_error_ns) {
            on->worst_error_ns = llabs(told_ns - on->now_ns);
        }
    }
}

static machine warm_machine(void) {
    machine made = {.ticks = UINT64_C(1) << 50, .now_ns = 1000 * HF_NS_PER_S};
    run(&made, STEPS, 5);
    assert_in_range(made.worst_error_ns, 0, 2);
    return made;
}

static void test_a_steady_counter_spares_nearly_every_reading(void **state) {
    (void)state;
    machine steady = warm_machine();
    run(&steady, STEPS, 5);
    assert_in_range(steady.worst_error_ns, 0, 2);
    assert_in_range(steady.true_readings, 500, 520); /* One in 100 µs of 51 ms. */
}

static void test_a_counter_that_jumps_is_not_believed(void **state) {
    (void)state;
    for (const int64_t *jump = (const int64_t[]){-300000, 300000, INT64_MIN, 0}; *jump; jump++) {
        machine moved = warm_machine();
        moved.ticks += (uint64_t)*jump;
        run(&moved, STEPS, 5);
        assert_in_range(moved.worst_error_ns, 0, 2);
    }
}

static void test_a_counter_whose_rate_wanders_is_not_used(void **state) {
    (void)state;
    machine scaling = {.ticks = 1000, .now_ns = HF_NS_PER_S};
    for (uint64_t turn = 0; turn < 20; turn++) {
        run(&scaling, 2000, 3 + turn);
        assert_int_equal(scaling.true_readings, 2000);
    }
}

static void test_an_interrupted_reading_is_not_learnt(void **state) {
    (void)state;
    machine preempted = warm_machine();
    hf_ticker_learn(&preempted.ticker, preempted.ticks, preempted.now_ns, preempted.ticks + 50000);
    preempted.ticks += 50000;
    preempted.now_ns += 20000;
    run(&preempted, STEPS, 5);
    assert_in_range(preempted.worst_error_ns, 0, 2);
}

/* As in a child that was forked into a time namespace. A host may have asked for SIGFPE on an invalid operation. */
static void test_a_clock_that_falls_back_raises_no_exception(void **state) {
    (void)state;
    machine moved = warm_machine();
    moved.now_ns += HF_NS_PER_S * 86400 * 365;
    moved.ticks += 300000;
    run(&moved, STEPS, 5);
    feclearexcept(FE_INVALID);
    moved.now_ns = HF_NS_PER_S;
    moved.ticks += 300000;
    run(&moved, STEPS, 5);
    assert_false(fetestexcept(FE_INVALID));
    assert_in_range(moved.worst_error_ns, 0, 2);
}

static void test_it_follows_the_real_clock(void **state) {
    (void)state;
    hf_ticker ticker = {0};
    for (int step = 0; step < STEPS; step++) {
        const int64_t before_ns = hf_clock_mono_ns(), told_ns = hf_ticker_now_ns(&ticker);
        assert_in_range(told_ns, before_ns - HF_TICKER_SPAN_NS, hf_clock_mono_ns() + HF_TICKER_SPAN_NS);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_steady_counter_spares_nearly_every_reading),
        cmocka_unit_test(test_a_counter_that_jumps_is_not_believed),
        cmocka_unit_test(test_a_counter_whose_rate_wanders_is_not_used),
        cmocka_unit_test(test_an_interrupted_reading_is_not_learnt),
        cmocka_unit_test(test_a_clock_that_falls_back_raises_no_exception),
        cmocka_unit_test(test_it_follows_the_real_clock),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
