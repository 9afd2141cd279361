/* Past an import's limits, stacks count under [other] and totals stay true. */
#include "unit.h"

#include "formats/site_table.h"
#include "summary/size_class.h"
#include "wire/codec.h"

enum { FUNCTIONS = 1100, BLOCK_BYTES = 10 };

static const hf_location *functions[FUNCTIONS];

static void begin(hf_reading *reading) {
    hf_reading_init(reading, &(hf_identity){0});
    for (uint32_t line = 0; line < FUNCTIONS; line++) functions[line] = hf_reading_locate_frame(reading, "f", "", line);
}

static uint64_t stack_number(hf_reading *reading, size_t number) {
    const hf_location *stack[] = {functions[number % FUNCTIONS], functions[number / FUNCTIONS]};
    return hf_reading_stack(reading, stack, 2);
}

static void add_live(hf_reading *reading, uint64_t stack) {
    assert_int_equal(hf_reading_add(reading, &(hf_record){stack, .live = hf_tally_exact(BLOCK_BYTES, 1)}, NULL), HF_OK);
}

static double bytes_of(const hf_profile *profile, uint64_t stack) {
    const hf_tally *tally = hf_profile_peek(profile, stack, HF_SIZE_CLASS_UNKNOWN);
    return tally ? tally->bytes : 0;
}

static void stacks_past_the_count_go_to_other(void **state) {
    (void)state;
    hf_reading reading;
    begin(&reading);
    for (size_t i = 0; i < HF_MAX_IMPORT_STACKS + 7; i++) add_live(&reading, stack_number(&reading, i));
    add_live(&reading, stack_number(&reading, 0));
    hf_reading_finish(&reading, &(hf_source){.metrics = HF_HAS_LIVE});
    const hf_push *push = &reading.push;
    assert_near(hf_profile_total(&push->live).bytes, (HF_MAX_IMPORT_STACKS + 8) * BLOCK_BYTES, 0);
    assert_near(bytes_of(&push->live, hf_site_table_other(reading.sites)), 7 * BLOCK_BYTES, 0);
    assert_near(bytes_of(&push->live, stack_number(&reading, 0)), 2 * BLOCK_BYTES, 0);
    assert_int_equal(push->loss.overflow_samples, 7);
    assert_int_equal(push->stack_count, HF_MAX_IMPORT_STACKS + 1);
    hf_reading_fini(&reading);
}

static void names_past_the_bytes_go_to_other(void **state) {
    (void)state;
    enum { NAME_BYTES = 4000, ROOM = HF_MAX_IMPORT_TABLE_BYTES / NAME_BYTES, COUNT = ROOM + 100 };
    hf_reading reading;
    begin(&reading);
    g_autofree char *name = g_strnfill(NAME_BYTES, 'x');
    for (int i = 0; i < COUNT; i++) {
        name[g_snprintf(name, NAME_BYTES, "%d", i)] = 'x';
        const hf_location *location = hf_reading_locate_frame(&reading, name, "", 0);
        add_live(&reading, hf_reading_stack(&reading, &location, 1));
    }
    hf_reading_finish(&reading, &(hf_source){.metrics = HF_HAS_LIVE});
    const size_t kept = reading.push.stack_count - 1;
    assert_in_range(kept, ROOM * 9 / 10, ROOM);
    assert_near(bytes_of(&reading.push.live, hf_site_table_other(reading.sites)), (COUNT - kept) * BLOCK_BYTES, 0);
    assert_near(hf_profile_total(&reading.push.live).bytes, COUNT * BLOCK_BYTES, 0);
    hf_reading_fini(&reading);
}

static void the_smallest_rows_of_a_peak_go_to_other(void **state) {
    (void)state;
    enum { COUNT = HF_MAX_PUSH_ROWS + 2 };
    hf_reading reading;
    begin(&reading);
    for (size_t i = 1; i <= COUNT; i++) {
        const hf_record record = {stack_number(&reading, i), .peak = hf_tally_exact((double)i, 1)};
        assert_int_equal(hf_reading_add(&reading, &record, NULL), HF_OK);
    }
    hf_reading_finish(&reading, &(hf_source){.metrics = HF_HAS(HF_PEAK_BYTES)});
    assert_int_equal(reading.push.peak.count, HF_MAX_PUSH_ROWS);
    assert_near(bytes_of(&reading.push.peak, hf_site_table_other(reading.sites)), 1 + 2 + 3, 0);
    assert_near(hf_profile_total(&reading.push.peak).bytes, COUNT * (COUNT + 1.0) / 2, 0);
    hf_reading_fini(&reading);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(stacks_past_the_count_go_to_other),
                                       cmocka_unit_test(names_past_the_bytes_go_to_other),
                                       cmocka_unit_test(the_smallest_rows_of_a_peak_go_to_other)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
