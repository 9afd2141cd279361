/* Timelines and ages, written and read back with a clock that the tests advance. */
#include "unit.h"

#include <glib/gstdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "ledger/reader_history.h"
#include "ledger/writer.h"
#include "ledger/writer_samples.h"
#include "summary/culling.h"

static char *path;
static hf_ledger_writer writer;
static hf_ledger_reader *reader;
static hf_ledger_reading reading;

/* Nothing locks the file, so its host counts as ended and its age is that of its last sample. Row i has stack i + 1. */
static void open_ledger(uint32_t rows) {
    const int fd = g_file_open_tmp("heapfleet-history-XXXXXX", &path, NULL);
    assert_int_equal(ftruncate(fd, sizeof(hf_ledger_file)), 0);
    hf_ledger_file *file = mmap(NULL, sizeof *file, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    const hf_ledger_identity identity = {.pid = 1,
                                         .description = {.sample_bytes = 1, .push_interval_ns = 1, .service = "s"}};
    assert_true(hf_ledger_writer_init(&writer, file, -1, &identity));
    for (uint32_t row = 0; row < rows; row++)
        hf_ledger_add_row(&writer, (uint32_t)hf_ledger_add_stack(&writer, &(uint64_t){0}, 1, 0), 10);
    assert_int_equal(hf_ledger_reader_new(&reader, path, NULL), HF_OK);
    g_remove(path);
    g_free(path);
}

static void close_ledger(void) {
    munmap(writer.file, sizeof *writer.file);
    hf_ledger_reading_fini(&reading);
    hf_ledger_reader_free(reader);
}

static hf_tally block(uint64_t size_bytes, uint64_t birth_ns) {
    const double bytes = (double)size_bytes;
    return (hf_tally){bytes, 1, .samples = 1, .birth_byte_s = bytes * (double)birth_ns / HF_NS_PER_S};
}

static void change(uint32_t row, int64_t size_bytes, uint64_t age_ns) {
    const hf_tally sample = block((uint64_t)ABS(size_bytes), 0);
    if (size_bytes > 0)
        hf_ledger_count_alloc(&writer, row, (uint64_t)size_bytes, &sample, age_ns);
    else
        hf_ledger_count_free(&writer, row, &sample, age_ns);
}

static hf_snapshots read_timeline(hf_axis axis) {
    hf_ledger_timeline_reading timeline;
    assert_int_equal(hf_ledger_read(&reading, reader, NULL), HF_OK);
    assert_int_equal(hf_ledger_read_timeline(&timeline, reader, &reading, axis, NULL), HF_OK);
    return timeline.snapshots;
}

static void test_halving_keeps_the_first_the_last_and_the_peak(void **state) {
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (size_t trial = 0; trial < 1000; trial++) {
        hf_culling_candidate list[HF_MAX_SNAPSHOTS] = {0};
        for (size_t i = 1; i < HF_MAX_SNAPSHOTS; i++)
            list[i] =
                (hf_culling_candidate){list[i - 1].position + g_rand_int(random) % (1U << trial % 23), i % 10 == 0};
        const size_t peak = trial % HF_MAX_SNAPSHOTS;
        bool is_culled[HF_MAX_SNAPSHOTS];
        hf_culling_halve(is_culled, list, peak);
        size_t culled = 0;
        for (size_t i = 0; i < HF_MAX_SNAPSHOTS; i++) culled += is_culled[i];
        assert_int_equal(culled, HF_MAX_SNAPSHOTS / 2);
        assert_false(is_culled[0] || is_culled[peak] || is_culled[HF_MAX_SNAPSHOTS - 1]);
    }
}

enum { STEPS = 20000, STEP_BYTES = 300 };

/* `highest_bytes` is the most that any snapshot has shown, and `levels` has the live bytes after each step. */
static void check_even_timeline(hf_axis axis, double *highest_bytes, const double *levels, uint64_t now) {
    hf_snapshots list = read_timeline(axis);
    assert_in_range(list.count, 1, HF_MAX_SNAPSHOTS);
    assert_true(!list.items->age_ns && !list.items->traffic_bytes);
    uint64_t position = 0, widest = 0;
    double highest_now_bytes = 0;
    size_t trees = 0;
    for (const hf_snapshot *snapshot = list.items; snapshot < list.items + list.count; snapshot++) {
        const uint64_t next = hf_axis_position(axis, snapshot->age_ns, snapshot->traffic_bytes);
        widest = MAX(widest, next - position);
        position = next;
        assert_near(snapshot->live.bytes, levels[snapshot->traffic_bytes / STEP_BYTES], 0);
        if (snapshot->rows.count) assert_near(hf_profile_total(&snapshot->rows).bytes, snapshot->live.bytes, 0);
        trees += snapshot->rows.count > 0;
        highest_now_bytes = fmax(highest_now_bytes, snapshot->live.bytes);
    }
    assert_true(highest_now_bytes >= *highest_bytes);
    *highest_bytes = highest_now_bytes;
    if (list.count >= HF_MAX_SNAPSHOTS / 2) {
        assert_true(MAX(widest, now - position) <= 4 * position / (list.count - 1));
        assert_in_range(trees, 3, HF_LEDGER_TREES - 1);
    }
    hf_snapshots_fini(&list);
}

static void test_even_input_leaves_true_snapshots_and_no_gap_of_four_times_the_mean(void **state) {
    (void)state;
    static double levels[STEPS + 1];
    for (guint32 seed = 1; seed <= 12; seed++) {
        print_message("seed %u\n", seed);
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        const uint64_t step_ns = (uint64_t)exp(g_rand_double_range(random, log(1e4), log(1e11)));
        double highest_bytes[HF_AXIS_COUNT] = {0};
        int blocks[3] = {0};
        open_ledger(3);
        for (uint64_t step = 1; step <= STEPS; step++) {
            const uint32_t row = g_rand_int(random) % 3;
            const int sign = blocks[row] && g_rand_boolean(random) ? -1 : 1;
            blocks[row] += sign;
            levels[step] = levels[step - 1] + sign * STEP_BYTES;
            change(row, sign * STEP_BYTES, step * step_ns);
            if (g_rand_int(random) % (step / 50 + 1)) continue;
            check_even_timeline(HF_AXIS_TIME, &highest_bytes[HF_AXIS_TIME], levels, step * step_ns);
            check_even_timeline(HF_AXIS_BYTES, &highest_bytes[HF_AXIS_BYTES], levels, step * STEP_BYTES);
        }
        close_ledger();
    }
}

static void test_a_stall_shows_its_level_and_causes_no_burst(void **state) {
    (void)state;
    open_ledger(1);
    change(0, 1000, 10);
    change(0, 500, 20);
    for (uint64_t i = 0; i < 500; i++) change(0, 8, 3600 * HF_NS_PER_S + i);
    hf_snapshots list = read_timeline(HF_AXIS_TIME);
    assert_int_equal(list.count, 2);
    assert_in_range(list.items[1].age_ns, 20, 2 * HF_NS_PER_MS);
    assert_near(list.items[1].live.bytes, 1500, 0);
    hf_snapshots_fini(&list);
    close_ledger();
}

static void test_a_tree_of_too_many_rows_keeps_the_largest(void **state) {
    (void)state;
    enum { ROWS = 3 * HF_LEDGER_TREE_ROWS, LARGE_EVERY = 100 };
    open_ledger(ROWS);
    for (uint32_t row = 0; row < ROWS; row++) change(row, row % LARGE_EVERY ? 100 : 5000, 1);
    for (uint64_t i = 1; i <= 10; i++) change(1, 1, i * HF_NS_PER_S);
    hf_snapshots list = read_timeline(HF_AXIS_TIME);
    const hf_profile *rows = &list.items[10].rows;
    assert_int_equal(rows->count, HF_LEDGER_TREE_ROWS);
    for (uint32_t row = 0; row < ROWS; row += LARGE_EVERY)
        assert_near(hf_profile_peek(rows, row + 1, HF_SIZE_CLASS_UNKNOWN)->bytes, 5000, 0);
    hf_snapshots_fini(&list);
    close_ledger();
}

/* A block a second for six days, of which every third is freed again. That is six times what the table holds. */
static void test_ages_stay_right_when_births_must_be_merged(void **state) {
    (void)state;
    enum { BLOCKS = 9 * HF_LEDGER_MAX_COHORTS };
    double expected[HF_LIFETIME_CLASS_COUNT] = {0};
    open_ledger(1);
    for (uint64_t i = 0; i < BLOCKS; i++) {
        const hf_tally sample = block(10, i * HF_NS_PER_S);
        const uint32_t cohort = hf_ledger_join_cohort(&writer, 0, &sample, i * HF_NS_PER_S);
        assert_int_not_equal(cohort, 0);
        if (i % 3)
            expected[hf_lifetime_class_of((BLOCKS - i) * HF_NS_PER_S)]++;
        else
            hf_ledger_leave_cohort(&writer, cohort, &sample);
    }
    change(0, 1, BLOCKS * HF_NS_PER_S);
    hf_snapshots ages;
    assert_int_equal(hf_ledger_read(&reading, reader, NULL), HF_OK);
    assert_int_equal(hf_ledger_read_ages(&ages, reader, &reading, NULL), HF_OK);
    assert_near(hf_profile_total(&ages.items->rows).objects, 2.0 * BLOCKS / 3, 0);
    for (unsigned i = 0; i < HF_LIFETIME_CLASS_COUNT; i++) {
        const hf_tally *found = hf_profile_peek(&ages.items->rows, 1, i);
        assert_near(found ? found->objects : 0, expected[i], 100);
    }
    hf_snapshots_fini(&ages);
    close_ledger();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_halving_keeps_the_first_the_last_and_the_peak),
        cmocka_unit_test(test_even_input_leaves_true_snapshots_and_no_gap_of_four_times_the_mean),
        cmocka_unit_test(test_a_stall_shows_its_level_and_causes_no_burst),
        cmocka_unit_test(test_a_tree_of_too_many_rows_keeps_the_largest),
        cmocka_unit_test(test_ages_stay_right_when_births_must_be_merged),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
