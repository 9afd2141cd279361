#include "uplink/backlog.h"
#include "uplink/backoff.h"

#include <glib.h>

#include "base/memory.h"
#include "unit.h"

/* Reading n allocates n blocks of 100 bytes on each of `stacks` stacks, and leaves n bytes live on the first. Every
 * third has a pause of n ns. */
static hf_record reading(uint64_t n, size_t stacks) {
    hf_record record = {.head = {n, n, 10 * (n - 1), 10 * n, {n}, {.dropped_frees = 1}, {.rss_bytes = n}}};
    for (size_t i = 0; i < stacks; i++)
        *hf_profile_at(&record.allocated, i, 0) = (hf_tally){.bytes = 100 * (double)n, .objects = (double)n};
    hf_profile_at(&record.live, 0, 0)->bytes = (double)n;
    record.sizes = (hf_sketch_list){hf_resize(NULL, 1, sizeof(hf_sketch_item)), .count = 1};
    record.sizes.items[0] = (hf_sketch_item){.size_bytes = 100, .bytes = 100 * n * stacks};
    if (n % 3 == 0) hf_collections_add_pause((record.gc = g_new0(hf_gc, 1))->kinds, n);
    return record;
}

/* Returns the number of records, each of which must hold exactly the readings that it says it covers. */
static size_t fill_and_check(uint64_t readings, size_t stacks) {
    hf_backlog backlog = {0};
    for (uint64_t n = 1; n <= readings; n++) hf_backlog_add(&backlog, reading(n, stacks));
    const size_t count = backlog.count;
    uint64_t covered = 0;
    while (backlog.count) {
        hf_record record = hf_backlog_take(&backlog);
        const uint64_t first = record.head.first_sequence, last = record.head.last_sequence;
        const uint64_t sum = (first + last) * (last - first + 1) / 2;
        assert_int_equal(first, covered + 1);
        assert_int_equal(record.head.start_age_ns, 10 * covered);
        assert_int_equal(record.head.end_age_ns, 10 * last);
        assert_near(hf_profile_total(&record.allocated).bytes, 100 * sum * stacks, 0);
        assert_int_equal(record.sizes.items[0].bytes, 100 * sum * stacks);
        assert_int_equal(record.head.work[0], sum);
        assert_int_equal(record.head.loss.dropped_frees, last - covered);
        assert_near(hf_profile_total(&record.live).bytes, last, 0);
        assert_int_equal(record.head.gauges.rss_bytes, last);
        assert_int_equal(record.gc ? record.gc->kinds->count : 0, last / 3 - covered / 3);
        if (record.gc) assert_int_equal(record.gc->kinds->pause_max_ns, last / 3 * 3);
        covered = last;
        hf_record_fini(&record);
    }
    assert_int_equal(covered, readings);
    assert_int_equal(backlog.stride, 0);
    return count;
}

static void test_backlog_keeps_every_reading_apart_until_it_is_full(void **state) {
    (void)state;
    assert_int_equal(fill_and_check(0, 1), 0);
    assert_int_equal(fill_and_check(HF_BACKLOG_MAX_RECORDS, 1), HF_BACKLOG_MAX_RECORDS);
    assert_int_equal(fill_and_check(HF_BACKLOG_MAX_RECORDS + 1, 1), HF_BACKLOG_MAX_RECORDS / 2 + 1);
}

static void test_backlog_of_a_day_has_records_of_equal_span(void **state) {
    (void)state;
    /* 8,640 readings fit 64 records from 135 to a record on, and spans are powers of two. */
    assert_int_equal(fill_and_check(8640, 3), (8640 + 255) / 256);
}

static void test_backlog_of_wide_readings_folds_sooner(void **state) {
    (void)state;
    assert_in_range(fill_and_check(50, HF_BACKLOG_MAX_ROWS / 10), 4, 9);
    assert_int_equal(fill_and_check(5, HF_BACKLOG_MAX_ROWS), 1);
}

static void test_backoff_grows_to_15_s_and_is_spread(void **state) {
    (void)state;
    hf_backoff backoff = {0};
    hf_backoff_fail(&backoff, 0);
    assert_in_range(backoff.retry_ns, 50 * HF_NS_PER_MS, 100 * HF_NS_PER_MS);
    int64_t shortest_ns = INT64_MAX, longest_ns = 0;
    for (int failures = 2; failures < 1000; failures++) {
        hf_backoff_fail(&backoff, 0);
        longest_ns = MAX(longest_ns, backoff.retry_ns);
        if (failures > 20) shortest_ns = MIN(shortest_ns, backoff.retry_ns);
    }
    assert_in_range(shortest_ns, 7 * HF_NS_PER_S, 8 * HF_NS_PER_S);
    assert_in_range(longest_ns, 14 * HF_NS_PER_S, 15 * HF_NS_PER_S);
}

int main(void) {
    g_random_set_seed(1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_backlog_keeps_every_reading_apart_until_it_is_full),
        cmocka_unit_test(test_backlog_of_a_day_has_records_of_equal_span),
        cmocka_unit_test(test_backlog_of_wide_readings_folds_sooner),
        cmocka_unit_test(test_backoff_grows_to_15_s_and_is_spread),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
