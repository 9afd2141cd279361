/* Deleting a service. */
#include "answers.h"

static void test_a_deleted_service_starts_afresh_while_its_records_go(void **state) {
    (void)state;
    world *w = new_world(600, TIERS);
    live_through(w, 4);
    w->now_ms += DAY_MS / 2;
    deliver(w);
    hf_rollups *under_way;
    assert_int_equal(hf_rollups_build(&under_way, w->store, w->now_ms, NULL), HF_OK);
    uint64_t instances;
    assert_int_equal(hf_writer_begin(w->writer, NULL), HF_OK);
    assert_int_equal(hf_writer_delete_service(&instances, w->writer, "app", NULL), HF_OK);
    assert_int_equal(hf_writer_delete_service(&instances, w->writer, "app", NULL), HF_ERR_NOT_FOUND);
    assert_int_equal(hf_writer_commit(w->writer, NULL), HF_OK);
    assert_int_equal(instances, INSTANCES);
    assert_int_equal(count_selected(w, ""), 0);
    for (process *p = w->fleet; p < w->fleet + INSTANCES; p++)
        for (size_t i = 0; i < p->sent; i++) memset(p->readings[i].allocated, 0, sizeof p->readings[i].allocated);
    w->now_ms += DAY_MS;
    deliver(w);
    const uint64_t rolled = records_in(w, HF_TABLE_ROLLUPS);
    assert_int_equal(hf_writer_commit_rollups(&(bool){0}, w->writer, under_way, NULL), HF_OK);
    assert_true(records_in(w, HF_TABLE_ROLLUPS) > rolled);
    const size_t healed = count_selected(w, "app");
    assert_true(healed && w->asked_for_state >= healed);
    reopen_store(w);
    retain(w);
    assert_int_equal(records_in(w, HF_TABLE_PROGRESS), healed);
    assert_int_equal(records_in(w, HF_TABLE_INSTANCE_IDS), healed);
    check_range(w, (hf_range){w->now_ms - HOUR_MS, w->now_ms}, 0);
    free_world(w);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_a_deleted_service_starts_afresh_while_its_records_go)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
