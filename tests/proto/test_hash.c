#include "unit.h"

#include <glib.h>

#include "base/hash.h"

static size_t comparisons;

static gboolean count_comparison(gconstpointer left, gconstpointer right) {
    comparisons++;
    return g_int64_equal(left, right);
}

/* A table compares two keys only if their hashes are equal. Of 100,000 random hashes, about one pair would be. */
static void test_ids_of_different_services_do_not_collide(void **state) {
    (void)state;
    enum { SERVICES = 1000, NUMBERS = 100 };
    g_autofree uint64_t *ids = g_new(uint64_t, SERVICES * NUMBERS);
    g_autoptr(GHashTable) table = g_hash_table_new(hf_hash_number_at, count_comparison);
    for (uint64_t i = 0; i < SERVICES * NUMBERS; i++) {
        ids[i] = (i / NUMBERS + 1) << 32 | (i % NUMBERS + 1);
        assert_true(g_hash_table_add(table, &ids[i]));
    }
    assert_in_range(comparisons, 0, 10);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_ids_of_different_services_do_not_collide)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
