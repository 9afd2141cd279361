/* Single pushes at chosen times, on a clock that may step either way: nothing expires that is still needed. */
#include "answers.h"

/* A world whose pushes the test writes itself, with `allocate`. */
static world *new_scripted_world(void) {
    world *w = new_world(0, TIERS);
    for (size_t i = 0; i < INSTANCES; i++) w->fleet[i] = (process){.service = "app"};
    w->is_late = true;
    return w;
}

/* A push of one byte from that stack arrives when the server's clock shows `now_ms`, which may be any time. */
static hf_ack_result allocate(world *w, size_t number, int stack, int64_t now_ms) {
    process *p = &w->fleet[number];
    reading *r = &p->readings[p->sent];
    *r = (reading){.start_ms = p->sent ? r[-1].end_ms : now_ms - 1};
    r->end_ms = MAX(now_ms, r->start_ms + 1);
    r->allocated[stack] = 1;
    w->now_ms = now_ms;
    hf_ack ack;
    assert_int_equal(hf_writer_begin(w->writer, NULL), HF_OK);
    assert_int_equal(try_push(&ack, w, number, !p->sent), HF_OK);
    assert_int_equal(hf_writer_commit(w->writer, NULL), HF_OK);
    p->sent += ack.result == HF_ACK_APPLIED;
    return ack.result;
}

/* The weight of all allocations that are left after retention has run at `now_ms`. */
static double retained_at(world *w, int64_t now_ms) {
    w->now_ms = now_ms;
    retain(w);
    g_autoptr(hf_query) query = NULL;
    const hf_selection *selection;
    const hf_measurement *measured;
    assert_int_equal(hf_query_new(&query, w->store, now_ms, NULL), HF_OK);
    assert_int_equal(hf_select(&selection, query, "app", (hf_range){HF_TIME_DEFAULT, HF_TIME_DEFAULT}, NULL), HF_OK);
    assert_int_equal(hf_measurement_take(&measured, selection, HF_ALLOC_BYTES, HF_AT_END, NULL), HF_OK);
    return weigh_rows(w, query, &measured->rows);
}

static void test_an_agent_is_asked_for_a_stack_that_has_expired(void **state) {
    (void)state;
    world *w = new_scripted_world();
    allocate(w, 0, 4, EPOCH_MS + HOUR_MS);
    allocate(w, 0, 0, EPOCH_MS + DAY_MS + HOUR_MS);
    allocate(w, 0, 0, EPOCH_MS + 5 * DAY_MS);
    assert_near(retained_at(w, EPOCH_MS + 8 * DAY_MS), 1, 0);
    assert_int_equal(records_in(w, HF_TABLE_STACKS), 1);
    assert_int_equal(records_in(w, HF_TABLE_LOCATIONS), 1);
    assert_int_equal(allocate(w, 0, 4, w->now_ms), HF_ACK_NEED_STATE);
    w->fleet[0].has_defined[4] = false;
    assert_int_equal(allocate(w, 0, 4, w->now_ms), HF_ACK_APPLIED);
    assert_near(retained_at(w, w->now_ms), 1 + 5, 0);
    free_world(w);
}

static void test_a_stack_outlasts_the_push_that_counts_after_its_arrival(void **state) {
    (void)state;
    world *w = new_scripted_world();
    allocate(w, 0, 0, EPOCH_MS + HOUR_MS);
    allocate(w, 0, 0, EPOCH_MS + DAY_MS + HOUR_MS);
    allocate(w, 0, 4, EPOCH_MS + DAY_MS - HOUR_MS);
    assert_near(retained_at(w, EPOCH_MS + 7 * DAY_MS + HOUR_MS), 1 + 5, 0);
    free_world(w);
}

static void test_a_clock_that_is_set_back_between_two_runs_loses_no_push(void **state) {
    (void)state;
    world *w = new_scripted_world();
    const int64_t ahead_ms = EPOCH_MS + 10 * HOUR_MS;
    allocate(w, 0, 4, ahead_ms);
    reopen_store(w);
    for (int hour = -8; hour < 4; hour++) assert_near(retained_at(w, ahead_ms + hour * HOUR_MS), 5, 0);
    assert_int_equal(records_in(w, HF_TABLE_LOG), 0);
    free_world(w);
}

static void test_new_instances_count_after_the_clock_was_further_ahead_than_all_tiers(void **state) {
    (void)state;
    world *w = new_scripted_world();
    allocate(w, 0, 0, EPOCH_MS + 20 * DAY_MS);
    assert_near(retained_at(w, w->now_ms), 1, 0);
    allocate(w, 1, 4, EPOCH_MS);
    assert_near(retained_at(w, EPOCH_MS + HOUR_MS), 1 + 5, 0);
    allocate(w, 1, 9, EPOCH_MS + 2 * HOUR_MS);
    assert_near(retained_at(w, EPOCH_MS + 9 * DAY_MS), 1 + 5 + 10, 0);
    free_world(w);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_an_agent_is_asked_for_a_stack_that_has_expired),
        cmocka_unit_test(test_a_stack_outlasts_the_push_that_counts_after_its_arrival),
        cmocka_unit_test(test_a_clock_that_is_set_back_between_two_runs_loses_no_push),
        cmocka_unit_test(test_new_instances_count_after_the_clock_was_further_ahead_than_all_tiers)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
