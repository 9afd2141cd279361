#include "unit.h"

#include <math.h>

#include "summary/exponential.h"

static void assert_within_4_ulp(double value, double expected) {
    assert_near(value, expected, fabs(expected) * 0x1p-50);
}

static void test_ln_agrees_with_libm(void **state) {
    (void)state;
    for (int step = 0; step <= 530000; step++) {
        const double value = exp2(-step / 10000.);
        assert_within_4_ulp(hf_ln(value), log(value));
        if (step) assert_within_4_ulp(hf_ln(1 - value), log(1 - value));
    }
}

static void test_one_minus_decay_agrees_with_libm(void **state) {
    (void)state;
    assert_near(hf_one_minus_decay(0), 0, 0);
    for (int step = -400000; step <= 630000; step++) {
        const double x = exp2(step / 10000.);
        assert_within_4_ulp(hf_one_minus_decay(x), -expm1(-x));
    }
}

static void test_nearest_agrees_with_libm(void **state) {
    (void)state;
    static const double values[] = {0, 0.49, 0.5, 1.5, 2.5, 2.51, 0x1p52 - 0.5, 0x1p52 + 1, 0x1p53 + 2, 0x1p70};
    for (size_t i = 0; i < sizeof values / sizeof *values; i++) assert_near(hf_nearest(values[i]), rint(values[i]), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_ln_agrees_with_libm),
        cmocka_unit_test(test_one_minus_decay_agrees_with_libm),
        cmocka_unit_test(test_nearest_agrees_with_libm),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
