/* The 95% intervals against a model of the sampler: each block is sampled with chance 1 - exp(-size / gap). */
#include "unit.h"

#include <glib.h>
#include <stdbool.h>

#include "summary/interval.h"

enum { SEEDS = 2000, GAP_BYTES = 512 << 10 };

typedef struct {
    double size_bytes, count;
    int halvings; /* Of the gap, on the instance that has them. */
} blocks;

static double chance_of(double size_bytes) { return 1 - exp(-size_bytes / GAP_BYTES); }

static double chance_in(const blocks *kind) { return chance_of(ldexp(kind->size_bytes, kind->halvings)); }

static blocks sampled_times(double samples, int size_bytes, int halvings) {
    return (blocks){size_bytes, ceil(samples / chance_of(ldexp(size_bytes, halvings))), halvings};
}

/* A binomial draw, by skipping from one of the rarer outcome to the next. */
static double draw(GRand *random, double count, double chance) {
    if (chance > 0.5) return count - draw(random, count, 1 - chance);
    const double per_block = log1p(-chance);
    double hits = 0;
    for (double at = 0; (at += 1 + floor(log(1 - g_rand_double(random)) / per_block)) <= count;) hits++;
    return hits;
}

/* How many equal chance events would make an error like the estimate's. For one size it is n p (1 - p), which is at
 * least 50 where 100 sampled and 100 unsampled blocks are expected. */
static double count_events(const blocks *mix, size_t kinds, bool of_objects) {
    double squares = 0, fourths = 0;
    for (size_t i = 0; i < kinds; i++) {
        const double chance = chance_in(&mix[i]), step = (of_objects ? 1 : mix[i].size_bytes) / chance;
        squares += mix[i].count * chance * (1 - chance) * pow(step, 2);
        fourths += mix[i].count * chance * (1 - chance) * pow(step, 4);
    }
    return squares * squares / fourths;
}

static void check_coverage(const blocks *mix, size_t kinds) {
    double bytes = 0, objects = 0, sampled = 0;
    for (size_t i = 0; i < kinds; i++) {
        bytes += mix[i].size_bytes * mix[i].count;
        objects += mix[i].count;
        sampled += mix[i].count * chance_in(&mix[i]);
    }
    int covered[2] = {0};
    for (guint32 seed = 0; seed < SEEDS; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        hf_tally sum = {0};
        for (size_t i = 0; i < kinds; i++) {
            const hf_tally sample = hf_tally_of_sample((uint64_t)mix[i].size_bytes, GAP_BYTES >> mix[i].halvings);
            hf_tally_add_weighted(&sum, &sample, draw(random, mix[i].count, chance_in(&mix[i])));
        }
        const hf_interval of_bytes = hf_interval_of_bytes(&sum, GAP_BYTES);
        const hf_interval of_objects = hf_interval_of_objects(&sum, GAP_BYTES);
        covered[0] += of_bytes.low <= bytes && bytes <= of_bytes.high;
        covered[1] += of_objects.low <= objects && objects <= of_objects.high;
    }
    const bool is_rich = sampled >= 100 && objects - sampled >= 100;
    for (int i = 0; i < 2; i++) {
        const double percent = 100.0 * covered[i] / SEEDS, events = count_events(mix, kinds, i);
        /* With a few events, coverage moves in jumps that can pass over 93 to 97%: docs/intervals.md has a case. */
        if (percent < (is_rich ? 93 : 90) || (is_rich && events >= 10 && percent > 97))
            fail_msg(
                "%s of %zu sizes from %g to %g bytes, with %g samples and %g events, are covered %.2f%% of the time",
                i ? "objects" : "bytes", kinds, mix->size_bytes, mix[kinds - 1].size_bytes, sampled, events, percent);
    }
}

static void test_intervals_cover_one_size(void **state) {
    (void)state;
    static const double RARER_OUTCOMES[] = {0.05, 0.3, 1, 3, 10, 30, 101, 500};
    for (int size_bytes = 16; size_bytes <= 4 << 20; size_bytes *= size_bytes < 65536 ? 8 : 2) {
        const double chance = chance_of(size_bytes);
        for (size_t i = 0; i < G_N_ELEMENTS(RARER_OUTCOMES); i++)
            check_coverage(&(blocks){size_bytes, ceil(RARER_OUTCOMES[i] / fmin(chance, 1 - chance)), 0}, 1);
    }
}

static void test_intervals_cover_a_stack_of_mixed_sizes(void **state) {
    (void)state;
    static const double SAMPLES_EACH[] = {0.3, 1, 3, 15, 30, 100};
    for (size_t i = 0; i < G_N_ELEMENTS(SAMPLES_EACH); i++) {
        blocks mix[7];
        for (int k = 0; k < 7; k++) mix[k] = sampled_times(SAMPLES_EACH[i], 16 << 3 * k, 0);
        check_coverage(mix, 7);
        for (int k = 0; k < 7; k++) mix[k].count = ceil(SAMPLES_EACH[i] * 10);
        check_coverage(mix, 7);
    }
}

static void test_intervals_cover_small_blocks_that_hide_behind_larger_ones(void **state) {
    (void)state;
    static const double SMALL_SAMPLES[] = {0.1, 1, 3, 15};
    for (int small = 16; small < 4 << 20; small *= 8)
        for (int large = small * 8; large <= 4 << 20; large *= 8)
            for (size_t i = 0; i < G_N_ELEMENTS(SMALL_SAMPLES); i++)
                check_coverage((blocks[]){sampled_times(SMALL_SAMPLES[i], small, 0), sampled_times(101, large, 0)}, 2);
}

static void test_intervals_cover_instances_with_different_gaps(void **state) {
    (void)state;
    for (int halvings = 1; halvings <= 7; halvings += 3)
        for (int samples = 1; samples <= 125; samples *= 5)
            check_coverage((blocks[]){sampled_times(samples, 64, halvings), sampled_times(5, 4 << 20, 0)}, 2);
}

static void test_intervals_cover_large_blocks_that_are_rarely_missed(void **state) {
    (void)state;
    for (int percent = 6; percent <= 20; percent++)
        check_coverage(&(blocks){8 << 20, ceil(percent / 100.0 / (1 - chance_of(8 << 20))), 0}, 1);
}

static void test_only_exact_figures_have_no_width(void **state) {
    (void)state;
    const hf_tally exact = hf_tally_of_sample(100, 1), none = {0};
    assert_near(hf_interval_of_bytes(&exact, 1).low, 100, 0);
    assert_near(hf_interval_of_bytes(&exact, 1).high, 100, 0);
    assert_near(hf_interval_of_objects(&exact, 1).high, 1, 0);
    /* Three gaps' worth of bytes go unsampled once in twenty times. */
    assert_true(hf_interval_of_bytes(&none, GAP_BYTES).high >= 3 * GAP_BYTES);
    assert_true(hf_interval_of_objects(&none, GAP_BYTES).high >= 3 * GAP_BYTES / 16.0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_intervals_cover_one_size),
        cmocka_unit_test(test_intervals_cover_a_stack_of_mixed_sizes),
        cmocka_unit_test(test_intervals_cover_small_blocks_that_hide_behind_larger_ones),
        cmocka_unit_test(test_intervals_cover_instances_with_different_gaps),
        cmocka_unit_test(test_intervals_cover_large_blocks_that_are_rarely_missed),
        cmocka_unit_test(test_only_exact_figures_have_no_width),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
