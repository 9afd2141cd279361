/* Who loses what, and who waits, as the store nears its budget. */
#include "answers.h"

static void set_percent_used(world *w, unsigned percent) {
    w->bounds.disk_bytes = held_bytes(w) * 100 / percent;
    hf_writer_set_bounds(w->writer, &w->bounds);
}

static void test_a_full_disk_costs_the_finest_detail_of_the_largest_service(void **state) {
    (void)state;
    for (guint32 seed = 200; seed < 200 + SEEDS / 2; seed++) {
        world *w = new_world(seed, (hf_bounds){.disk_bytes = 1 << 30});
        w->fleet[1].service = "small";
        w->fleet[1].count = MIN(w->fleet[1].count, 3);
        live_through(w, 12);
        assert_int_equal(w->widened, 0);
        while (!w->squeezes[HF_LEVEL_DAY]) {
            set_percent_used(w, HF_DISK_SQUEEZE_PERCENT + 4);
            retain(w);
            assert_true(held_bytes(w) <= w->bounds.disk_bytes * HF_DISK_SQUEEZE_PERCENT / 100);
            for (hf_level level = HF_LEVEL_MINUTE; level < HF_LEVEL_COUNT; level++)
                assert_true(!w->squeezes[level] || w->squeezes[level - 1]);
            check(w);
        }
        live_through(w, 3);
        free_world(w);
    }
}

static void test_a_service_that_fills_the_disk_at_once_waits_while_others_go_on(void **state) {
    (void)state;
    world *w = new_world(550, (hf_bounds){.disk_bytes = 1 << 30});
    for (size_t i = 0; i < INSTANCES; i++) {
        invent(&w->fleet[i], w, EPOCH_MS, 2);
        w->fleet[i].readings[0].end_ms = EPOCH_MS + 1;
        w->fleet[i].readings[1] = (reading){.start_ms = EPOCH_MS + 1, .end_ms = EPOCH_MS + 2};
        w->fleet[i].count = 1;
        w->fleet[i].exits = false;
    }
    w->fleet[0].service = "small";
    w->now_ms += 10;
    deliver(w);
    for (int percent = 85; percent > 0; percent -= 50) {
        set_percent_used(w, (unsigned)percent);
        retain(w);
        assert_int_equal(hf_writer_begin(w->writer, NULL), HF_OK);
        assert_int_equal(try_push(&(hf_ack){0}, w, 1, true), percent == 85 ? HF_ERR_LIMIT : HF_OK);
        assert_int_equal(try_push(&(hf_ack){0}, w, 0, true), HF_OK);
        hf_writer_abort(w->writer);
    }
    free_world(w);
}

/* One push of every stack, which ends now. It leaves the transaction open. */
static hf_status apply_now(world *w, size_t number) {
    process *p = &w->fleet[number];
    reading *r = &p->readings[p->sent];
    *r = (reading){.start_ms = p->sent ? r[-1].end_ms : w->now_ms};
    r->end_ms = ++w->now_ms;
    for (int k = 0; k < STACKS; k++) r->allocated[k] = r->live[k] = (double)between(w, 1, 1 << 20);
    assert_int_equal(hf_writer_begin(w->writer, NULL), HF_OK);
    return try_push(&(hf_ack){0}, w, number, true);
}

static hf_status push_now(world *w, size_t number) {
    const hf_status status = apply_now(w, number);
    assert_int_equal(hf_writer_commit(w->writer, NULL), HF_OK);
    w->fleet[number].sent += !status;
    assert_in_range(held_bytes(w), 0, w->bounds.disk_bytes * HF_DISK_FULL_PERCENT / 100);
    return status;
}

static void test_a_burst_within_one_minute_is_refused_to_its_own_service_until_the_next(void **state) {
    (void)state;
    world *w = new_world(560, (hf_bounds){.disk_bytes = 160 << 10});
    for (size_t i = 0; i < INSTANCES; i++) w->fleet[i] = (process){.service = i ? "app" : "small"};
    for (int minute = 0; minute < 2; minute++) {
        w->now_ms = EPOCH_MS + minute * 60000 + 20000;
        roll_up(w);
        size_t taken = 0;
        while (push_now(w, 1 + taken % (INSTANCES - 1)) == HF_OK) taken++;
        assert_true(taken >= INSTANCES);
        assert_int_equal(push_now(w, 1), HF_ERR_LIMIT);
        for (int i = 0; i < 3; i++) assert_int_equal(push_now(w, 0), HF_OK);
        check_range(w, (hf_range){HF_TIME_DEFAULT, w->now_ms}, 0);
    }
    free_world(w);
}

static const char *const APPS[INSTANCES + 1] = {"app0", "app1", "app2", "app3", "app4", "app5", "app6", "app7"};

/* The first `count` processes push once a minute, each as a service of its own. */
static void push_minutes(world *w, size_t count, int minutes) {
    for (; minutes--; w->now_ms += 60000)
        for (size_t i = 0; i < count; i++) assert_int_equal(push_now(w, i), HF_OK);
    roll_up(w);
}

static world *new_world_of_apps(guint32 seed, hf_bounds bounds) {
    world *w = new_world(seed, bounds);
    for (size_t i = 0; i < INSTANCES; i++) w->fleet[i] = (process){.service = APPS[i]};
    w->may_be_squeezed = APPS;
    return w;
}

static void test_like_services_give_way_together_and_no_more_than_need_to(void **state) {
    (void)state;
    world *w = new_world_of_apps(580, (hf_bounds){.keep_ms = {1}, .disk_bytes = 1 << 30});
    push_minutes(w, INSTANCES, 65);
    retain(w);
    set_percent_used(w, 90);
    for (bool more = true; more && !w->squeezes[HF_LEVEL_MINUTE];)
        assert_int_equal(hf_retention_step(&more, w->retention, w->now_ms, NULL), HF_OK);
    /* A sixth must go, and each holds an eighth, nearly all in the one hour that it can lose. */
    assert_int_equal(w->squeezes[HF_LEVEL_MINUTE], 2);
    retain(w);
    assert_in_range(w->squeezes[HF_LEVEL_MINUTE], 2, 3);
    assert_true(held_bytes(w) <= w->bounds.disk_bytes * HF_DISK_SQUEEZE_PERCENT / 100);
    free_world(w);
}

static void test_services_that_fill_the_disk_together_all_wait_until_the_next_hour(void **state) {
    (void)state;
    enum { NOISY = INSTANCES - 1 };
    world *w = new_world_of_apps(590, (hf_bounds){.keep_ms = {1}, .disk_bytes = 1 << 30});
    w->fleet[NOISY].service = "small";
    push_minutes(w, INSTANCES, 1);
    push_minutes(w, NOISY, 55);
    retain(w);
    set_percent_used(w, 88);
    for (int hour = 0; hour < 2; hour++, w->now_ms += 10 * 60000) {
        retain(w);
        for (size_t i = 0; i < INSTANCES; i++) {
            assert_int_equal(apply_now(w, i), i < NOISY && !hour ? HF_ERR_LIMIT : HF_OK);
            hf_writer_abort(w->writer);
        }
    }
    free_world(w);
}

static void test_a_backlog_counts_in_a_share_only_within_the_current_hour(void **state) {
    (void)state;
    for (int hours_old = 0; hours_old < 2; hours_old++) {
        world *w = new_world_of_apps(600, (hf_bounds){.disk_bytes = 160 << 10});
        w->now_ms = EPOCH_MS + 30 * 60000 + hours_old * HOUR_MS;
        w->is_late = true;
        hf_status status = hf_writer_begin(w->writer, NULL);
        for (size_t i = 0; !status && i < MAX_PUSHES; i++) {
            reading *r = &w->fleet[0].readings[i];
            *r = (reading){EPOCH_MS + (int64_t)i * 1000, .end_ms = EPOCH_MS + (int64_t)(i + 1) * 1000};
            for (int k = 0; k < STACKS; k++) r->allocated[k] = r->live[k] = (double)between(w, 1, 1 << 20);
            status = try_reading(&(hf_ack){0}, w, 0, i, true);
        }
        assert_int_equal(status, hours_old ? HF_OK : HF_ERR_LIMIT);
        hf_writer_abort(w->writer);
        free_world(w);
    }
}

static void test_pushes_whose_commit_failed_take_nothing_from_a_share(void **state) {
    (void)state;
    world *w = new_world(570, (hf_bounds){.disk_bytes = 160 << 10});
    w->fleet[0] = (process){.service = "app"};
    w->now_ms = EPOCH_MS + 20000;
    assert_int_equal(push_now(w, 0), HF_OK);
    for (int attempt = 0; attempt < 1000; attempt++) {
        assert_int_equal(apply_now(w, 0), HF_OK);
        hf_writer_abort(w->writer);
    }
    assert_int_equal(push_now(w, 0), HF_OK);
    free_world(w);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_full_disk_costs_the_finest_detail_of_the_largest_service),
        cmocka_unit_test(test_a_service_that_fills_the_disk_at_once_waits_while_others_go_on),
        cmocka_unit_test(test_a_burst_within_one_minute_is_refused_to_its_own_service_until_the_next),
        cmocka_unit_test(test_like_services_give_way_together_and_no_more_than_need_to),
        cmocka_unit_test(test_services_that_fill_the_disk_together_all_wait_until_the_next_hour),
        cmocka_unit_test(test_a_backlog_counts_in_a_share_only_within_the_current_hour),
        cmocka_unit_test(test_pushes_whose_commit_failed_take_nothing_from_a_share)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
