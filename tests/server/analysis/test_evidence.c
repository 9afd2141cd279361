#include "unit.h"

#include <malloc.h>

#include "analysis/evidence.h"

static size_t heap_bytes(void) {
    const struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

/* As a trend's last release does, where each has functions of its own. */
static void test_a_side_with_few_of_many_functions_is_small(void **state) {
    (void)state;
    static const uint32_t FUNCTIONS[] = {999999, 3, 999999, 500000};
    hf_catalog catalog;
    hf_catalog_init(&catalog);
    hf_profile rows = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(FUNCTIONS); i++) {
        hf_catalog_add_stack(&catalog, 1)->calls[0] = (hf_call){FUNCTIONS[i], .file = ""};
        *hf_profile_at(&rows, i, 0) = (hf_tally){100 << i, 1, .samples = 1};
    }
    const size_t before_bytes = heap_bytes();
    hf_side side;
    hf_side_init(&side);
    hf_evidence *evidence = &side.readings[HF_READING_ALLOCATED];
    for (int exposure = 1; exposure <= 4; exposure += 3)
        hf_evidence_add(evidence, &catalog, &(hf_witness){.exposure = exposure, .weight = 1}, &rows);
    assert_true(heap_bytes() < before_bytes + (2 << 20));
    assert_near(hf_evidence_mean(evidence, 999999, HF_AMOUNT_BYTES), (500 + 125) / 2.0, 0);
    assert_near(hf_evidence_mean(evidence, 3, HF_AMOUNT_BYTES), (200 + 50) / 2.0, 0);
    assert_int_equal(hf_evidence_column(evidence, 999999)->cells->len, 2);
    for (uint32_t absent = 4; absent < 10000000; absent *= 7) assert_null(hf_evidence_column(evidence, absent)->cells);
    hf_side_fini(&side);
    hf_profile_fini(&rows);
    hf_catalog_fini(&catalog);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_a_side_with_few_of_many_functions_is_small)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
