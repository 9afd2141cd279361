#include "unit.h"

#include "probe/sampler.h"
#include "summary/tally.h"

enum { GAP_BYTES = 512 << 10 };

static bool takes(hf_sampler *sampler, size_t size_bytes) {
    return hf_sampler_count_down(sampler, size_bytes) && hf_sampler_decide(sampler, size_bytes, GAP_BYTES);
}

static double chance_of(size_t size_bytes) { return 1 - exp(-(double)size_bytes / GAP_BYTES); }

/* Five deviations: a sound sampler fails for one seed in a million. */
static void assert_hits(double hits, double trials, size_t size_bytes) {
    const double chance = chance_of(size_bytes);
    assert_near(hits, trials * chance, 5 * sqrt(trials * chance * (1 - chance)) + 1e-6);
}

static void test_hit_rate_matches_the_model_at_any_size(void **state) {
    (void)state;
    static const size_t sizes[] = {0, 16, 4096, GAP_BYTES / 2, GAP_BYTES, 4 << 20, 1 << 30};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        hf_sampler sampler = {.random = i};
        const int trials = sizes[i] == 16 ? 30000000 : 500000;
        int hits = 0;
        for (int j = 0; j < trials; j++) hits += takes(&sampler, sizes[i]);
        assert_hits(hits, trials, sizes[i]);
    }
}

/* Or a server that starts a thread for each request would see its first allocations always, or never. */
static void test_a_threads_first_block_has_the_usual_chance(void **state) {
    (void)state;
    enum { THREADS = 300000, SIZE_BYTES = 50000 };
    int first = 0, second = 0;
    for (uint64_t thread = 0; thread < THREADS; thread++) {
        hf_sampler sampler = {.random = hf_scramble(thread)};
        first += takes(&sampler, SIZE_BYTES);
        second += takes(&sampler, SIZE_BYTES);
    }
    assert_hits(first, THREADS, SIZE_BYTES);
    assert_hits(second, THREADS, SIZE_BYTES);
}

static void test_a_pattern_as_long_as_the_gap_favours_no_place(void **state) {
    (void)state;
    enum { ROUNDS = 300000, PLACES = 4 };
    static const size_t sizes[PLACES] = {1024, GAP_BYTES / 2, 1024, GAP_BYTES / 2 - 2048};
    hf_sampler sampler = {.random = 7};
    int hits[PLACES] = {0};
    for (int i = 0; i < ROUNDS * PLACES; i++) hits[i % PLACES] += takes(&sampler, sizes[i % PLACES]);
    for (int place = 0; place < PLACES; place++) assert_hits(hits[place], ROUNDS, sizes[place]);
}

static void test_totals_are_unbiased_and_vary_as_they_say(void **state) {
    (void)state;
    enum { SEEDS = 2000, BLOCKS = 2000 };
    double errors = 0, squared_errors = 0, variances = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        hf_sampler sampler = {.random = hf_scramble(seed)};
        double error = 0;
        for (int i = 0; i < BLOCKS; i++) {
            const size_t size_bytes = (size_t)16 << i % 19;
            error -= (double)size_bytes;
            if (!takes(&sampler, size_bytes)) continue;
            const hf_tally sample = hf_tally_of_sample(size_bytes, GAP_BYTES);
            error += sample.bytes;
            variances += sample.bytes_variance;
        }
        errors += error;
        squared_errors += error * error;
    }
    assert_near(errors, 0, 5 * sqrt(variances));
    assert_near(squared_errors / variances, 1, 5 * sqrt(2.0 / SEEDS));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_hit_rate_matches_the_model_at_any_size),
        cmocka_unit_test(test_a_threads_first_block_has_the_usual_chance),
        cmocka_unit_test(test_a_pattern_as_long_as_the_gap_favours_no_place),
        cmocka_unit_test(test_totals_are_unbiased_and_vary_as_they_say),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
