/* Services' shares of the queue of pushes. */
#include "unit.h"

#include <glib.h>

#include "ingest/shares.h"

static void test_a_busy_service_leaves_room_in_the_queue(void **state) {
    (void)state;
    hf_shares *shares = hf_shares_new(1000);
    const char *const services[] = {"a", "b", "c"};
    const size_t expected[] = {50, 25, 12};
    for (size_t i = 0; i < G_N_ELEMENTS(services); i++) {
        size_t taken = 0;
        while (!hf_shares_take(shares, services[i], 10, NULL)) taken++;
        assert_int_equal(taken, expected[i]);
    }
    assert_int_equal(hf_shares_take(shares, "a", 10, NULL), HF_ERR_LIMIT);
    assert_int_equal(hf_shares_take(shares, "d", 131, NULL), HF_ERR_FULL);
    assert_int_equal(hf_shares_take(shares, "d", 130, NULL), HF_OK);
    hf_shares_return(shares, "a", 500);
    assert_int_equal(hf_shares_take(shares, "a", 500, NULL), HF_OK);
    hf_shares_free(shares);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_a_busy_service_leaves_room_in_the_queue)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
