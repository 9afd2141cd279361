/* Simulated heaps, block by block, sampled as the probe samples them. */
#include "unit.h"

#include <glib.h>

#include "analysis/leak.h"

enum { GAP_BYTES = 512 << 10, BLOCK_BYTES = 256, MAX_READINGS = 128, SEEDS = 200 };

/* A site's blocks are born through (from, until] of the life, and die at `death(birth)`; all as fractions of it. */
typedef struct {
    double from, until;
    double (*death)(double birth, double setting, GRand *random);
    double setting;
    double samples; /* Expected, in all. */
} source;

static double never(double birth, double setting, GRand *random) {
    (void)birth, (void)setting, (void)random;
    return INFINITY;
}

static double at_next_flush(double birth, double period, GRand *random) {
    (void)random;
    return ceil(birth / period) * period;
}

static double at_random(double birth, double lifetime, GRand *random) {
    return birth - lifetime * log(1 - g_rand_double(random));
}

typedef struct {
    double seconds;
    size_t readings;
    bool is_ageless; /* As in other tools' profiles. */
} life;

/* 20 seconds at the default interval and at a short one, an hour, and 20 days. */
static const life LIVES[] = {
    {20, 2, false}, {20, 20, false}, {20, 100, false}, {3600, 60, false}, {20 * 86400, 120, false}};
static const life AGELESS_LIVES[] = {{120, 8, true}, {3600, 60, true}};

static void play(hf_tally *live, life span, source blocks, GRand *random) {
    const double pace = (blocks.until - blocks.from) / blocks.samples;
    for (double birth = blocks.from; (birth = at_random(birth, pace, random)) <= blocks.until;) {
        hf_tally sample = hf_tally_of_sample(BLOCK_BYTES, GAP_BYTES);
        sample.birth_byte_s = span.is_ageless ? 0 : sample.bytes * birth * span.seconds;
        const double death = blocks.death(birth, blocks.setting, random);
        for (size_t i = (size_t)(birth * (double)span.readings); i < span.readings; i++) {
            if ((double)(i + 1) / (double)span.readings >= death) break;
            hf_tally_add(&live[i], &sample);
        }
    }
}

typedef struct {
    int named, covered;
} score;

/* The first source is the leak, if there is one. */
static score trial(life span, const source *sources, size_t count) {
    const double truth = sources->samples * GAP_BYTES / (sources->until - sources->from) / span.seconds;
    score result = {0};
    for (guint32 seed = 0; seed < SEEDS; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        hf_tally live[MAX_READINGS] = {{0}};
        double ages_s[MAX_READINGS];
        for (size_t i = 0; i < span.readings; i++) ages_s[i] = span.seconds * (double)(i + 1) / (double)span.readings;
        for (size_t i = 0; i < count; i++) play(live, span, sources[i], random);
        hf_growth growth;
        if (!hf_leak_find(&growth, ages_s, live, span.readings)) continue;
        hf_growth_sum sum = {0};
        hf_growth_add(&sum, &growth);
        const hf_growth_mean mean = hf_growth_mean_of(&sum);
        result.named++;
        result.covered += mean.low <= truth && truth <= mean.high;
    }
    return result;
}

#define TRIAL(span, ...) trial(span, (const source[]){__VA_ARGS__}, sizeof((source[]){__VA_ARGS__}) / sizeof(source))
#define expect(span, named, least, most)                                                                               \
    if ((named) < (least) || (named) > (most))                                                                         \
    fail_msg("%d of %d over %g s in %zu readings", named, SEEDS, (span)->seconds, (span)->readings)

static void test_a_steady_leak_is_named_with_its_rate(void **state) {
    (void)state;
    for (const life *span = LIVES; span < LIVES + G_N_ELEMENTS(LIVES); span++) {
        for (int samples = 60; samples <= 600; samples *= 10) {
            const score leak = TRIAL(*span, {0, 1, never, 0, samples});
            expect(span, leak.named, SEEDS * 95 / 100, SEEDS);
            expect(span, leak.covered, leak.named * 90 / 100, SEEDS);
        }
    }
}

static void test_a_leak_is_named_among_blocks_that_turn_over(void **state) {
    (void)state;
    for (const life *span = LIVES; span < LIVES + G_N_ELEMENTS(LIVES); span++) {
        const score leak = TRIAL(*span, {0, 1, never, 0, 400}, {0, 1, at_random, 0.02, 2500});
        expect(span, leak.named, SEEDS * 95 / 100, SEEDS);
        expect(span, leak.covered, leak.named * 90 / 100, SEEDS);
    }
}

static void test_a_leak_that_began_late_is_named(void **state) {
    (void)state;
    const life *span = &LIVES[4];
    const score leak = TRIAL(*span, {0.78, 1, never, 0, 200});
    expect(span, leak.named, SEEDS * 95 / 100, SEEDS);
}

static void test_a_cache_that_filled_once_is_not(void **state) {
    (void)state;
    for (const life *span = LIVES; span < LIVES + G_N_ELEMENTS(LIVES); span++) {
        for (int tenths = 1; tenths <= 8; tenths++) {
            const score cache = TRIAL(*span, {0, tenths / 10.0, never, 0, 600});
            expect(span, cache.named, 0, SEEDS / 100);
        }
    }
}

static void test_a_cache_that_evicts_is_not(void **state) {
    (void)state;
    for (const life *span = LIVES; span < LIVES + G_N_ELEMENTS(LIVES); span++) {
        for (int hundredths = 1; hundredths <= 15; hundredths += 7) {
            const score cache = TRIAL(*span, {0, 1, at_random, hundredths / 100.0, 1500});
            expect(span, cache.named, 0, SEEDS / 50);
        }
    }
}

/* Whatever its period, and wherever in its rise the last reading falls. */
static void test_a_sawtooth_is_not(void **state) {
    (void)state;
    for (const life *span = LIVES; span < LIVES + G_N_ELEMENTS(LIVES); span++) {
        for (int hundredths = 3; hundredths < 70; hundredths += 4) {
            const score buffer = TRIAL(*span, {0, 1, at_next_flush, hundredths / 100.0, 600});
            expect(span, buffer.named, 0, SEEDS / 100);
        }
    }
}

static void test_without_ages_a_leak_must_be_larger(void **state) {
    (void)state;
    for (const life *span = AGELESS_LIVES; span < AGELESS_LIVES + G_N_ELEMENTS(AGELESS_LIVES); span++) {
        const score leak = TRIAL(*span, {0, 1, never, 0, 120}), filled = TRIAL(*span, {0, 0.8, never, 0, 600});
        const score evicting = TRIAL(*span, {0, 1, at_random, 0.15, 1500});
        const score buffer = TRIAL(*span, {0, 1, at_next_flush, 0.35, 600});
        expect(span, leak.named, SEEDS * 95 / 100, SEEDS);
        expect(span, filled.named + evicting.named + buffer.named, 0, SEEDS / 100);
    }
}

/* One block, whose content grows steadily until `until` of the life, and is dropped every `period`. */
typedef struct {
    double factor; /* By which it grows when it is full. */
    double until, period;
    double spread; /* If not 0, its size only varies at random, by this much on a log scale. */
} buffer;

static const double FACTORS[] = {2, 1.5, 1.001};
static const life BUFFER_LIVES[] = {{100, 10, false}, {20, 20, false},   {1920, 32, false},
                                    {20, 100, false}, {3600, 60, false}, {20 * 86400, 120, false}};

/* The content would come to between 64 and 128 MiB in the life, so the last step falls anywhere. */
static score buffer_trial(life span, buffer block) {
    score result = {0};
    for (guint32 seed = 0; seed < SEEDS; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        const double life_bytes = exp2(26 + (seed + 0.5) / SEEDS);
        hf_tally live[MAX_READINGS], held = {0};
        double ages_s[MAX_READINGS], birth = -1;
        for (size_t i = 0; i < span.readings; i++) {
            const double now = (double)(i + 1) / (double)span.readings;
            const double phase = fmin(fmod(now, block.period), block.until), start = now - fmod(now, block.period);
            double size = pow(block.factor, ceil(log(1 + phase * life_bytes) / log(block.factor)));
            const double born = block.spread > 0 ? now : start + size / block.factor / life_bytes;
            if (block.spread > 0) size = life_bytes * exp(block.spread * g_rand_double(random));
            if (born != birth) {
                held = hf_tally_of_sample((uint64_t)size, GAP_BYTES);
                held.birth_byte_s = held.bytes * (birth = born) * span.seconds;
                if (g_rand_double(random) * held.objects > 1) held = (hf_tally){0};
            }
            ages_s[i] = now * span.seconds;
            live[i] = held;
        }
        hf_growth growth;
        if (!hf_leak_find(&growth, ages_s, live, span.readings)) continue;
        result.named++;
        result.covered += fabs(growth.bytes_per_second - life_bytes / span.seconds) <= 1.96 * sqrt(growth.variance);
    }
    return result;
}

/* A step falls in the last fifth with a chance of log(1.25) / log(factor), less what a reading's delay takes. */
static void test_a_block_that_grows_is_named_after_each_step(void **state) {
    (void)state;
    for (const life *span = BUFFER_LIVES; span < BUFFER_LIVES + G_N_ELEMENTS(BUFFER_LIVES); span++) {
        const score doubling = buffer_trial(*span, (buffer){2, 1, 2, 0});
        expect(span, doubling.named, SEEDS * 28 / 100, SEEDS * 34 / 100);
        expect(span, doubling.covered, doubling.named * 95 / 100, SEEDS);
        if (span->readings < 36) continue;
        const score creeping = buffer_trial(*span, (buffer){1.001, 1, 2, 0});
        expect(span, creeping.covered, SEEDS * 95 / 100, SEEDS);
    }
}

static void test_a_block_that_filled_or_empties_or_varies_is_not(void **state) {
    (void)state;
    for (const life *span = BUFFER_LIVES; span < BUFFER_LIVES + G_N_ELEMENTS(BUFFER_LIVES); span++) {
        int named = 0;
        for (const double *factor = FACTORS; factor < FACTORS + G_N_ELEMENTS(FACTORS); factor++) {
            for (int tenths = 2; tenths <= 8; tenths += 2)
                named = MAX(named, buffer_trial(*span, (buffer){*factor, tenths / 10.0, 2, 0}).named);
            for (int hundredths = 3; hundredths < 70; hundredths += 8)
                named = MAX(named, buffer_trial(*span, (buffer){*factor, 1, hundredths / 100.0, 0}).named);
            /* Just under the time between readings, where it seems to rise for the whole life. */
            const double aliased = 1 / ((double)span->readings + 0.9);
            if (aliased >= 0.03) named = MAX(named, buffer_trial(*span, (buffer){*factor, 1, aliased, 0}).named);
            named = MAX(named, buffer_trial(*span, (buffer){2, 1, 2, *factor - 0.25}).named);
        }
        expect(span, named, 0, SEEDS / 100);
    }
}

static void test_instances_that_differ_widen_the_interval(void **state) {
    (void)state;
    hf_growth_sum sum = {0};
    for (int rate = 90; rate <= 110; rate += 10)
        hf_growth_add(&sum, &(hf_growth){.bytes_per_second = rate, .variance = 1});
    const hf_growth_mean mean = hf_growth_mean_of(&sum);
    assert_near(mean.mean, 100, 1e-9);
    assert_near(mean.high - mean.mean, 1.96 * 10 / sqrt(3), 1e-9);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_steady_leak_is_named_with_its_rate),
        cmocka_unit_test(test_a_leak_is_named_among_blocks_that_turn_over),
        cmocka_unit_test(test_a_leak_that_began_late_is_named),
        cmocka_unit_test(test_a_cache_that_filled_once_is_not),
        cmocka_unit_test(test_a_cache_that_evicts_is_not),
        cmocka_unit_test(test_a_sawtooth_is_not),
        cmocka_unit_test(test_without_ages_a_leak_must_be_larger),
        cmocka_unit_test(test_a_block_that_grows_is_named_after_each_step),
        cmocka_unit_test(test_a_block_that_filled_or_empties_or_varies_is_not),
        cmocka_unit_test(test_instances_that_differ_widen_the_interval),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
