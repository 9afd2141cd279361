/* The 95% intervals against a model of the sampler: each block is sampled with chance 1 - exp(-size / gap). */
#include "unit.h"

#include <glib.h>
#include <stdbool.h>

#include "summary/interval.h"

enum { SEEDS = 2000, GAP_BYTES = 512 << 10 };

typedef struct {
    double size_bytes, count;
} blocks;

static double chance_of(double size_bytes) { return 1 - exp(-size_bytes / GAP_BYTES); }

/* A binomial draw, by skipping from one of the rarer outcome to the next. */
static double draw(GRand *random, double count, double chance) {
    if (chance > 0.5) return count - draw(random, count, 1 - chance);
    double hits = 0;
    for (double at = 0; (at += 1 + floor(log(1 - g_rand_double(random)) / log1p(-chance))) <= count;) hits++;
    return hits;
}

static void check_coverage(const blocks *mix, size_t kinds) {
    double bytes = 0, objects = 0, sampled = 0;
    for (size_t i = 0; i < kinds; i++) {
        bytes += mix[i].size_bytes * mix[i].count;
        objects += mix[i].count;
        sampled += mix[i].count * chance_of(mix[i].size_bytes);
    }
    int covered[2] = {0};
    for (guint32 seed = 0; seed < SEEDS; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        hf_tally sum = {0};
        for (size_t i = 0; i < kinds; i++) {
            const hf_tally sample = hf_tally_of_sample((uint64_t)mix[i].size_bytes, GAP_BYTES);
            hf_tally_add_weighted(&sum, &sample, draw(random, mix[i].count, chance_of(mix[i].size_bytes)));
        }
        const hf_interval of_bytes = hf_interval_of_bytes(&sum, GAP_BYTES);
        const hf_interval of_objects = hf_interval_of_objects(&sum, GAP_BYTES);
        covered[0] += of_bytes.low <= bytes && bytes <= of_bytes.high;
        covered[1] += of_objects.low <= objects && objects <= of_objects.high;
    }
    const bool is_rich = sampled >= 100 && objects - sampled >= 100;
    /* Until a mix's smallest blocks are sampled too, no sample bounds their count, and its interval errs wide. */
    const bool is_tight[2] = {is_rich, is_rich && (kinds == 1 || mix->count * chance_of(mix->size_bytes) >= 30)};
    for (int i = 0; i < 2; i++) {
        const double percent = 100.0 * covered[i] / SEEDS;
        if (percent < (is_rich ? 93 : 90) || (is_tight[i] && percent > 97))
            fail_msg("%s of %zu sizes from %g bytes, with %g samples expected, are covered %.1f%% of the time",
                     i ? "objects" : "bytes", kinds, mix->size_bytes, sampled, percent);
    }
}

static void test_intervals_cover_one_size(void **state) {
    (void)state;
    static const double RARER_OUTCOMES[] = {0.05, 0.3, 1, 3, 10, 30, 101, 500};
    for (int size_bytes = 16; size_bytes <= 4 << 20; size_bytes *= size_bytes < 65536 ? 8 : 2) {
        const double chance = chance_of(size_bytes);
        for (size_t i = 0; i < G_N_ELEMENTS(RARER_OUTCOMES); i++)
            check_coverage(&(blocks){size_bytes, ceil(RARER_OUTCOMES[i] / fmin(chance, 1 - chance))}, 1);
    }
}

static void test_intervals_cover_a_stack_of_mixed_sizes(void **state) {
    (void)state;
    static const double SAMPLES_EACH[] = {0.3, 1, 3, 15, 30, 100};
    for (size_t i = 0; i < G_N_ELEMENTS(SAMPLES_EACH); i++) {
        blocks mix[7];
        for (int k = 0; k < 7; k++) mix[k] = (blocks){16 << 3 * k, ceil(SAMPLES_EACH[i] / chance_of(16 << 3 * k))};
        check_coverage(mix, 7);
        for (int k = 0; k < 7; k++) mix[k].count = ceil(SAMPLES_EACH[i] * 10);
        check_coverage(mix, 7);
    }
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
        cmocka_unit_test(test_only_exact_figures_have_no_width),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
