#include "unit.h"

#include <stdlib.h>

#include "probe/live_table.h"
#include "probe/sampler.h"

enum { PLACES = 50000 };

static void put(hf_live_table *table, uintptr_t address, uint64_t size_bytes) {
    assert_true(hf_live_has_room(table) || hf_live_grow(table));
    hf_live_insert(table, address, (hf_live_sample){.size_bytes = size_bytes});
}

static uint64_t take(hf_live_table *table, uintptr_t address) {
    hf_live_link *link = hf_live_find(table, address);
    assert_non_null(link);
    return hf_live_remove(table, link).size_bytes;
}

static size_t filter_slots_in_use(void) {
    size_t count = 0;
    for (size_t i = 0; i < sizeof hf_filter; i++) count += hf_filter[i] != 0;
    return count;
}

static void test_it_agrees_with_an_array_through_growth_and_reuse(void **state) {
    (void)state;
    static const uintptr_t strides[] = {8, 48, 4096, 2 << 20};
    for (size_t s = 0; s < sizeof strides / sizeof *strides; s++) {
        hf_live_table table = {0};
        uint64_t *sizes = calloc(PLACES, sizeof *sizes);
        for (uint64_t step = 1; step <= 4 * PLACES; step++) {
            const size_t place = hf_scramble(step) % PLACES;
            const uintptr_t address = 0x7f0000000000 + place * strides[s];
            if (sizes[place]) {
                assert_true(hf_filter_may_hold((void *)address));
                assert_false(hf_live_lacks(&table, address));
                assert_int_equal(take(&table, address), sizes[place]);
                assert_true(hf_live_lacks(&table, address));
                sizes[place] = 0;
            } else {
                put(&table, address, sizes[place] = step);
            }
        }
        for (size_t place = 0; place < PLACES; place++)
            if (sizes[place]) assert_int_equal(take(&table, 0x7f0000000000 + place * strides[s]), sizes[place]);
        assert_int_equal(filter_slots_in_use(), 0);
        free(sizes);
    }
}

/* With half the buckets' number of blocks, a perfect scatter would take 1.25 steps to find one. */
static void test_no_stride_makes_long_chains(void **state) {
    (void)state;
    enum { BLOCKS = 1 << 14, MASK = 2 * BLOCKS - 1 };
    for (uintptr_t power = 8; power <= 1 << 30; power *= 2) {
        for (const uintptr_t *stride = (const uintptr_t[]){power, power + 16, power + 4096, 0}; *stride; stride++) {
            uint16_t lengths[MASK + 1] = {0};
            size_t steps = 0;
            for (uintptr_t i = 0; i < BLOCKS; i++)
                steps += ++lengths[hf_live_place(0x7f0000000000 - i * *stride, MASK)];
            assert_in_range(steps, BLOCKS, 8 * BLOCKS);
        }
    }
}

static uint64_t visited_bytes;

static void add_up(const hf_live_sample *sample) { visited_bytes += sample->size_bytes; }

/* As if another thread had been growing the table, with its new buckets still empty, when the process forked. */
static void test_a_change_that_a_fork_cut_short_is_mended(void **state) {
    (void)state;
    hf_live_table table = {0};
    for (uintptr_t i = 1; i <= 1000; i++) put(&table, 16 * i, i);
    for (uintptr_t i = 1; i <= 100; i++) take(&table, 16 * i);
    assert_false(hf_live_mend(&table));
    hf_live_step_version(&table);
    for (size_t i = 0; i <= table.mask; i++) table.buckets[i] = NULL;
    assert_false(hf_live_lacks(&table, 16 * 500));

    assert_true(hf_live_mend(&table));
    for (uintptr_t i = 1001; i <= 3000; i++) put(&table, 16 * i, i);
    hf_live_visit(&table, add_up);
    assert_int_equal(visited_bytes, 3000 * 3001 / 2 - 100 * 101 / 2);
    for (uintptr_t i = 101; i <= 3000; i++) assert_int_equal(take(&table, 16 * i), i);
}

/* Addresses that are 4 GiB apart share a slot. */
static void test_a_filter_slot_that_overflows_never_hides_a_sample(void **state) {
    (void)state;
    hf_live_table table = {0};
    for (uintptr_t i = 1; i <= 600; i++) put(&table, i << 32, i);
    for (uintptr_t i = 1; i <= 600; i++) {
        assert_true(hf_filter_may_hold((void *)(i << 32)));
        take(&table, i << 32);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_it_agrees_with_an_array_through_growth_and_reuse),
        cmocka_unit_test(test_no_stride_makes_long_chains),
        cmocka_unit_test(test_a_change_that_a_fork_cut_short_is_mended),
        cmocka_unit_test(test_a_filter_slot_that_overflows_never_hides_a_sample),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
