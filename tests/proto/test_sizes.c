/* Size classes, and Space-Saving sketches against exact counts. */
#include "unit.h"

#include <glib.h>
#include <stdlib.h>

#include "summary/lifetime.h"
#include "summary/size_class.h"
#include "summary/sketch_sum.h"

enum { SIZES = 5000, HOSTS = 40, BLOCKS = 4000 };

static void test_classes_tile_all_sizes_four_to_a_doubling(void **state) {
    (void)state;
    for (unsigned i = 0; i < HF_SIZE_CLASS_COUNT; i++) {
        assert_int_equal(hf_size_class_min(i), i ? hf_size_class_max(i - 1) + 1 : 0);
        assert_int_equal(hf_size_class_of(hf_size_class_min(i)), i);
        assert_int_equal(hf_size_class_of(hf_size_class_max(i)), i);
        if (i >= 12) assert_int_equal(hf_size_class_max(i), 2 * hf_size_class_max(i - 4));
    }
    assert_int_equal(hf_size_class_min(hf_size_class_of(4096)), 3585);
    assert_int_equal(hf_size_class_max(hf_size_class_of(4100)), 5120);
    assert_int_equal(hf_size_class_of(UINT64_MAX), HF_SIZE_CLASS_COUNT - 1);
}

static hf_sketch_list list_of(hf_sketch *sketch) {
    return (hf_sketch_list){sketch->items, sketch->count, hf_sketch_floor(sketch)};
}

static void check_bounds(const hf_sketch_list *list, const uint64_t *truth) {
    gboolean listed[SIZES] = {0};
    for (size_t i = 0; i < list->count; i++) {
        const hf_sketch_item *item = &list->items[i];
        assert_in_range(truth[item->size_bytes], item->bytes - item->error_bytes, item->bytes);
        assert_false(listed[item->size_bytes]);
        listed[item->size_bytes] = TRUE;
    }
    for (size_t size = 0; size < SIZES; size++)
        if (!listed[size]) assert_in_range(truth[size], 0, list->floor_bytes);
}

/* Merges in a random order, through a roll-up that is cut at random moments. */
static hf_sketch_list merge(hf_sketch *sketches, GRand *random, size_t roll_up_items) {
    hf_sketch_sum sum = {0};
    const int first = g_rand_int_range(random, 0, HOSTS);
    for (int i = 0; i < HOSTS; i++) {
        hf_sketch_list list = list_of(&sketches[(first + 7 * i) % HOSTS]);
        hf_sketch_sum_add(&sum, &list);
        if (g_rand_int_range(random, 0, 5)) continue;
        list = hf_sketch_sum_cut(&sum, roll_up_items);
        hf_sketch_sum_fini(&sum);
        hf_sketch_sum_add(&sum, &list);
        free(list.items);
    }
    const hf_sketch_list merged = hf_sketch_sum_cut(&sum, HF_SKETCH_REPORTED);
    hf_sketch_sum_fini(&sum);
    return merged;
}

static void test_bounds_hold_the_truth_in_any_merge_order(void **state) {
    (void)state;
    for (guint32 seed = 0; seed < 5; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_autofree hf_sketch *sketches = g_new0(hf_sketch, HOSTS);
        uint64_t truth[SIZES] = {0};
        for (int i = 0; i < HOSTS * BLOCKS; i++) {
            const uint64_t size = (uint64_t)pow(SIZES, g_rand_double(random)),
                           weight = (uint64_t)g_rand_int_range(random, 1, 1000);
            hf_sketch_add(&sketches[i % HOSTS], size, weight);
            truth[size] += weight;
        }
        for (size_t items = 64; items <= SIZES; items *= 8) {
            const hf_sketch_list merged = merge(sketches, random, items);
            check_bounds(&merged, truth);
            for (uint64_t rank = 0; rank < 5; rank++) assert_int_equal(merged.items[rank].size_bytes, rank + 1);
            free(merged.items);
        }
    }
}

static void test_a_sketch_is_exact_until_it_is_full(void **state) {
    (void)state;
    hf_sketch sketch = {0};
    uint64_t truth[SIZES] = {0};
    for (uint64_t size = 1; size < HF_SKETCH_COUNTERS; size++) hf_sketch_add(&sketch, size, truth[size] = 10 * size);
    assert_int_equal(hf_sketch_floor(&sketch), 0);
    hf_sketch_add(&sketch, 1000, truth[1000] = 50);
    hf_sketch_add(&sketch, 1001, truth[1001] = 5);
    const hf_sketch_list list = list_of(&sketch);
    assert_int_equal(list.count, HF_SKETCH_COUNTERS);
    assert_int_equal(list.floor_bytes, 15);
    check_bounds(&list, truth);
}

static void test_lifetime_classes_end_at_1_2_and_5_times_a_power_of_ten(void **state) {
    (void)state;
    assert_int_equal(hf_lifetime_class_of(0), 0);
    uint64_t bound_ns = 1000;
    for (unsigned expected = 1; expected < HF_LIFETIME_CLASS_COUNT; expected++) {
        const uint64_t next_ns = expected % 3 == 2 ? bound_ns / 2 * 5 : 2 * bound_ns;
        assert_int_equal(hf_lifetime_class_min_ns(expected), bound_ns);
        assert_int_equal(hf_lifetime_class_of(bound_ns - 1), expected - 1);
        for (uint64_t ns = bound_ns; ns < next_ns; ns += bound_ns / 8)
            assert_int_equal(hf_lifetime_class_of(ns), expected);
        bound_ns = next_ns;
    }
    assert_int_equal(hf_lifetime_class_of(UINT64_MAX), HF_LIFETIME_CLASS_COUNT - 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_lifetime_classes_end_at_1_2_and_5_times_a_power_of_ten),
        cmocka_unit_test(test_classes_tile_all_sizes_four_to_a_doubling),
        cmocka_unit_test(test_bounds_hold_the_truth_in_any_merge_order),
        cmocka_unit_test(test_a_sketch_is_exact_until_it_is_full),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
