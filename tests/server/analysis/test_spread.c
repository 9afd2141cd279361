/* The test statistic against distributions that have tables. */
#include "unit.h"

#include "analysis/contrast.h"

static const hf_error_model TWO_SINGLES = {.concentration = 2};

static void test_an_unseen_spread_is_the_assumed_one(void **state) {
    (void)state;
    const hf_estimate lone[HF_SIDE_COUNT] = {{.mean = 1, .concentration = 1}, {.mean = 2, .concentration = 1}};
    hf_spread belief;
    hf_spread_update(&belief, hf_spread_usual(), lone);
    assert_near(hf_spread_quantile(&belief, TWO_SINGLES, 0.05), 1.959964 * 0.25 * sqrt(2), 1e-3);
    assert_near(hf_spread_tail(&belief, TWO_SINGLES, 2.575829 * 0.25 * sqrt(2)), 0.01, 1e-6);
}

/* Where the prior is flat in the logarithm, averaging over the spread gives Student's t. */
static void test_a_seen_spread_gives_students_t(void **state) {
    (void)state;
    const struct { double degrees, t_975; } table[] = {{4, 2.776}, {10, 2.228}, {60, 2.000}};
    for (size_t i = 0; i < G_N_ELEMENTS(table); i++) {
        const hf_estimate side = {.mean = 1, .degrees = table[i].degrees / 2, .scatter = 0.04 * 0.04};
        hf_spread belief;
        hf_spread_update(&belief, hf_spread_usual(), (hf_estimate[]){side, side});
        assert_near(hf_spread_quantile(&belief, TWO_SINGLES, 0.05) / (0.04 * sqrt(2)), table[i].t_975, 0.06);
    }
}

static void test_other_rows_narrow_a_belief_but_a_row_cannot_narrow_its_own(void **state) {
    (void)state;
    enum { ROWS = 50 };
    const hf_estimate side = {.mean = 1, .degrees = 2, .scatter = 0.05 * 0.05};
    hf_spread likelihoods[ROWS], prior;
    for (int i = 0; i < ROWS; i++) hf_spread_likelihood(&likelihoods[i], (hf_estimate[]){side, side});
    hf_spread_census census;
    hf_spread_census_take(&census, likelihoods, 1);
    hf_spread_census_prior(&prior, &census, &likelihoods[0]);
    for (int k = 0; k < HF_SPREAD_STEPS; k++) assert_near(prior.chances[k], hf_spread_usual()->chances[k], 1e-12);

    hf_spread_census_take(&census, likelihoods, ROWS);
    hf_spread_census_prior(&prior, &census, &likelihoods[0]);
    hf_spread belief;
    hf_spread_update(&belief, &prior, (hf_estimate[]){side, side});
    assert_near(hf_spread_quantile(&belief, TWO_SINGLES, 0.05) / (0.05 * sqrt(2)), 2.1, 0.15);
}

/* n samples on one side and none on the other happen by chance 2^(1-n) of the time. */
static void test_a_few_samples_against_none_prove_nothing(void **state) {
    (void)state;
    for (int samples = 1; samples <= 30; samples++) {
        hf_contrast contrast = {.sides = {{0, .grain = 1, .reach = 1}, {samples, .grain = 1, .reach = 1}},
                                .belief.chances[0] = 1};
        assert_true(hf_contrast_p(&contrast) >= 0.3 * exp2(1 - samples));
        if (samples == 30) assert_true(hf_contrast_p(&contrast) < 1e-6);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_an_unseen_spread_is_the_assumed_one),
        cmocka_unit_test(test_a_seen_spread_gives_students_t),
        cmocka_unit_test(test_other_rows_narrow_a_belief_but_a_row_cannot_narrow_its_own),
        cmocka_unit_test(test_a_few_samples_against_none_prove_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
