/* Random fleets live through weeks of retention, and every answer is checked against a plain list of their pushes. */
#include "unit.h"

#include <glib/gstdio.h>

#include "base/clock.h"
#include "ingest/apply.h"
#include "ingest/shares.h"
#include "query/history.h"
#include "query/measure.h"
#include "query/series.h"
#include "store/db.h"
#include "store/retention.h"

enum { SEEDS = 6, INSTANCES = 8, STACKS = 12, MAX_PUSHES = 200, HOUR_MS = 3600000, DAY_MS = 24 * HOUR_MS };
static const int64_t EPOCH_MS = INT64_C(20000) * DAY_MS;
static const hf_bounds TIERS = {.keep_ms = {2 * HOUR_MS, DAY_MS, 3 * DAY_MS, 6 * DAY_MS}};

typedef struct {
    int64_t start_ms, end_ms;
    double allocated[STACKS], live[STACKS];
} reading;

typedef struct {
    const char *service;
    reading readings[MAX_PUSHES];
    size_t count, sent;
    bool exits, has_defined[STACKS];
} process;

typedef struct {
    char *directory;
    hf_bounds bounds;
    hf_store *store;
    hf_writer *writer;
    hf_retention *retention;
    GRand *random;
    process fleet[INSTANCES];
    int64_t now_ms;
    bool is_late; /* Pushes arrive now, and not as they end. */
    size_t asked_for_state, widened, expired, squeezes[HF_LEVEL_COUNT];
} world;

static int64_t between(const world *w, int64_t least, int64_t most) {
    return least + (int64_t)(g_rand_double(w->random) * (double)(most - least));
}

static void count_squeeze(void *context, const char *service, hf_level level, int64_t due_ms, hf_drop_cause cause) {
    (void)due_ms;
    assert_int_not_equal(cause, HF_DROP_FOR_AGE);
    if (service) assert_string_equal(service, "app");
    ((world *)context)->squeezes[level]++;
}

static void open_store(world *w) {
    assert_int_equal(hf_store_open(&w->store, w->directory, NULL), HF_OK);
    w->writer = hf_writer_new(w->store);
    hf_writer_set_bounds(w->writer, &w->bounds);
    w->retention = hf_retention_new(w->writer, count_squeeze, w);
}

static void close_store(world *w) {
    hf_retention_free(w->retention);
    hf_writer_free(w->writer);
    hf_store_close(w->store);
}

/* Pushes are from a millisecond to hours apart. Stack k is used about once in 2^k pushes, so the last ones lie idle, or
 * hold the same live bytes, for longer than anything is kept. */
static void invent(process *p, const world *w, int64_t time_ms, int64_t longest_ms) {
    *p = (process){"app", .count = (size_t)between(w, 1, MAX_PUSHES), .exits = between(w, 0, 2)};
    for (size_t i = 0; i < p->count; i++) {
        reading *r = &p->readings[i];
        r->start_ms = time_ms;
        time_ms += (int64_t)pow((double)longest_ms, pow(g_rand_double(w->random), 0.2));
        if (between(w, 0, 16) == 0) time_ms = hf_level_window_ms((hf_level)between(w, 1, 3), time_ms);
        r->end_ms = time_ms;
        for (int k = 0; k < STACKS; k++) {
            const bool is_used = between(w, 0, i ? 1 << k : 2) == 0;
            r->allocated[k] = is_used ? (double)between(w, 1, 1000) : 0;
            r->live[k] = is_used ? (double)(between(w, 0, 2) * between(w, 1, 1000)) : i ? r[-1].live[k] : 0;
        }
    }
}

static world *new_world(guint32 seed, hf_bounds bounds) {
    print_message("seed %u\n", seed);
    world *w = g_new0(world, 1);
    w->directory = g_dir_make_tmp("heapfleet-XXXXXX", NULL);
    w->bounds = bounds;
    w->random = g_rand_new_with_seed(seed);
    w->now_ms = EPOCH_MS;
    for (size_t i = 0; i < INSTANCES; i++) invent(&w->fleet[i], w, EPOCH_MS + between(w, 0, 3 * DAY_MS), 12 * HOUR_MS);
    open_store(w);
    return w;
}

static void free_world(world *w) {
    close_store(w);
    g_autoptr(GDir) directory = g_dir_open(w->directory, 0, NULL);
    for (const char *name; (name = g_dir_read_name(directory));) {
        g_autofree char *path = g_build_filename(w->directory, name, NULL);
        g_unlink(path);
    }
    g_rmdir(w->directory);
    g_free(w->directory);
    g_rand_free(w->random);
    g_free(w);
}

static hf_status try_push(hf_ack *out, world *w, size_t number, bool complete) {
    process *p = &w->fleet[number];
    const reading *r = &p->readings[p->sent];
    static const hf_label LABEL = {"thread", "worker"};
    hf_location places[STACKS];
    const hf_location *frames[STACKS];
    hf_stack stacks[STACKS];
    hf_push push = {.identity = {.instance_id = {(uint8_t)(number + 1)},
                                 .service = p->service,
                                 .version = number % 2 ? "odd" : "",
                                 .allocator = "",
                                 .warning = "",
                                 .labels = {{"third", number % 3 ? "no" : "yes"}},
                                 .label_count = 1,
                                 .sample_bytes = 1,
                                 .start_unix_ns = p->readings->start_ms * HF_NS_PER_MS},
                    .first_sequence = p->sent + 1,
                    .last_sequence = p->sent + 1,
                    .start_age_ns = (uint64_t)((r->start_ms - p->readings->start_ms) * HF_NS_PER_MS),
                    .end_age_ns = (uint64_t)((r->end_ms - p->readings->start_ms) * HF_NS_PER_MS),
                    .complete = complete,
                    .final = p->exits && p->sent + 1 == p->count,
                    .stacks = stacks};
    for (size_t k = 0; k < STACKS; k++) {
        frames[k] = &places[k];
        places[k] = (hf_location){.module_path = "app", .offset = k};
        const bool has_changed = r->live[k] != (complete ? 0 : r[-1].live[k]);
        if (r->allocated[k] > 0)
            *hf_profile_at(&push.allocated, k + 1, 1) = (hf_tally){r->allocated[k], r->allocated[k], .samples = 1};
        if (has_changed)
            *hf_profile_at(&push.live, k + 1, 1) = (hf_tally){r->live[k], r->live[k], .samples = r->live[k]};
        p->has_defined[k] &= !complete;
        if (p->has_defined[k] || !(has_changed || r->allocated[k] > 0)) continue;
        p->has_defined[k] = true;
        stacks[push.stack_count++] = (hf_stack){k + 1, 0, frames, k + 1, &LABEL, k % 2};
    }
    const hf_status status = hf_ingest_apply(out, w->writer, &push, w->is_late ? w->now_ms : r->end_ms, NULL);
    hf_profile_fini(&push.allocated);
    hf_profile_fini(&push.live);
    return status;
}

/* As an agent does: each stack once, and everything when it is asked. */
static void deliver(world *w) {
    assert_int_equal(hf_writer_begin(w->writer, NULL), HF_OK);
    for (size_t i = 0; i < INSTANCES; i++) {
        process *p = &w->fleet[i];
        for (; p->sent < p->count && p->readings[p->sent].end_ms <= w->now_ms; p->sent++) {
            hf_ack ack;
            assert_int_equal(try_push(&ack, w, i, !p->sent), HF_OK);
            w->asked_for_state += ack.result == HF_ACK_NEED_STATE;
            if (ack.result == HF_ACK_NEED_STATE) assert_int_equal(try_push(&ack, w, i, true), HF_OK);
            assert_int_equal(ack.result, HF_ACK_APPLIED);
        }
    }
    assert_int_equal(hf_writer_commit(w->writer, NULL), HF_OK);
}

static void roll_up(world *w) {
    for (bool more = true; more;) assert_int_equal(hf_writer_roll_up(&more, w->writer, w->now_ms, NULL), HF_OK);
}

static void retain(world *w) {
    hf_error error;
    for (bool more = true; more;)
        if (hf_retention_step(&more, w->retention, w->now_ms, &error)) fail_msg("%s", error.message);
}

static uint64_t records_in(const world *w, hf_table table) {
    hf_view *view;
    hf_extent extent;
    assert_int_equal(hf_view_new(&view, w->store, NULL), HF_OK);
    assert_int_equal(hf_db_measure(&extent, view, table, NULL), HF_OK);
    hf_view_free(view);
    return extent.count;
}

static void assert_empty(const world *w) {
    /* The store's own counters: of services, releases and segments. */
    for (hf_table table = 0; table < HF_TABLE_COUNT; table++)
        assert_int_equal(records_in(w, table), table == HF_TABLE_COUNTERS ? 3 : 0);
}

/* Stack k has a depth of k + 1, and a weight that tells it from the others unless some may be folded. */
static double weigh(const world *w, const double *by_stack) {
    double sum = 0;
    for (int k = 0; k < STACKS; k++) sum += by_stack[k] * (w->bounds.new_stacks ? 1 : k + 1);
    return sum;
}

static double weigh_rows(const world *w, hf_query *query, const hf_profile *rows) {
    hf_sites *sites = hf_sites_new(query, &(hf_site_options){0});
    double sum = 0;
    for (size_t i = 0; i < rows->count; i++) {
        const hf_site *site;
        assert_int_equal(hf_sites_get(&site, sites, rows->rows[i].stack, NULL), HF_OK);
        sum += rows->rows[i].tally.bytes * (w->bounds.new_stacks ? 1 : (double)site->depth);
    }
    return sum;
}

static const reading *reading_at(const process *p, int64_t time_ms) {
    static const reading NONE;
    const reading *last = &NONE;
    for (size_t i = 0; i < p->sent && p->readings[i].end_ms <= time_ms; i++) last = &p->readings[i];
    return last;
}

static const process *process_of(const world *w, const hf_instance *instance) {
    return &w->fleet[instance->identity.instance_id[0] - 1];
}

static void check_live(const world *w, hf_query *query, const hf_instance *instance, hf_range range) {
    const process *p = process_of(w, instance);
    double held = 0, duration_ms = 0;
    for (const reading *r = p->readings; r < p->readings + p->sent; r++) {
        if (r->end_ms <= range.from_ms || r->end_ms > range.to_ms) continue;
        held += weigh(w, r->live) * (double)(r->end_ms - r->start_ms);
        duration_ms += (double)(r->end_ms - r->start_ms);
    }
    hf_profile rows = {0};
    const double last = weigh(w, reading_at(p, range.to_ms)->live);
    assert_int_equal(hf_history_live(&rows, &(hf_span){0}, query, instance, range.to_ms, NULL), HF_OK);
    assert_near(weigh_rows(w, query, &rows), last, 0);
    /* Roll-ups keep fractions in single precision. */
    assert_int_equal(hf_history_mean_live(&rows, query, instance, range, NULL), HF_OK);
    assert_near(weigh_rows(w, query, &rows), duration_ms > 0 ? held / duration_ms : last, 0.05);
    hf_profile_fini(&rows);
}

/* Of one instance, whose every point is then its last reading. */
static void check_series(const world *w, const hf_selection *all) {
    static const int64_t STEPS_MS[] = {7777777, 2 * HOUR_MS, DAY_MS, 0};
    hf_selection one = *all;
    one.instances += between(w, 0, (int64_t)all->count);
    one.count = 1;
    const process *p = process_of(w, *one.instances);
    hf_series_options options = {
        .metric = HF_LIVE_BYTES, .step_ms = STEPS_MS[between(w, 0, 4)], .labels = (const char *const[]){NULL}};
    hf_series_set set;
    assert_int_equal(hf_series_gather(&set, &one, &options, NULL), HF_OK);
    for (size_t step = 0; step < set.steps; step++) {
        const int64_t end_ms = MIN(set.first_end_ms + (int64_t)step * set.step_ms, one.range.to_ms);
        const reading *r = reading_at(p, end_ms);
        double bytes = 0;
        for (int k = 0; k < STACKS; k++) bytes += r->live[k];
        assert_true(end_ms > all->expired_ms);
        /* One that expired whole in a long silence has come back as new. */
        const hf_progress *progress = &one.instances[0]->progress;
        if (r->end_ms && !(progress->missing_sequences && end_ms < progress->first_end_ms))
            assert_near(set.series->values[step], bytes, 0);
        else
            assert_true(isnan(set.series->values[step]));
    }
}

static void check_range(world *w, hf_range asked, size_t kind) {
    static const char *const SELECTORS[] = {"app", "{service=\"app\",version=\"\"}", "{service=\"app\",third=\"yes\"}"};
    g_autoptr(hf_query) query = NULL;
    const hf_selection *selection;
    const hf_measurement *measured;
    assert_int_equal(hf_query_new(&query, w->store, w->now_ms, NULL), HF_OK);
    assert_int_equal(hf_select(&selection, query, SELECTORS[kind], asked, NULL), HF_OK);
    const int64_t keep_ms = w->is_late ? 0 : w->bounds.keep_ms[HF_LEVEL_DAY];
    const int64_t expired_ms = keep_ms ? (w->now_ms - keep_ms) / DAY_MS * DAY_MS : selection->expired_ms;
    const hf_range range = {MAX(selection->given.from_ms, expired_ms), selection->range.to_ms};
    const char *note = hf_query_retention_note(query);
    const bool is_widened = selection->given.from_ms != asked.from_ms || range.to_ms != asked.to_ms;
    assert_true(selection->given.from_ms <= asked.from_ms && range.to_ms >= asked.to_ms);
    assert_int_equal(is_widened, note && strstr(note, "widened"));
    assert_int_equal(selection->expired_ms > 0, note && strstr(note, "expired"));
    w->widened += is_widened;
    w->expired += selection->expired_ms > 0;
    /* Nothing goes before its time. */
    for (hf_level level = 0; !w->bounds.disk_bytes && level < HF_LEVEL_DAY; level++)
        if (asked.from_ms > w->now_ms - TIERS.keep_ms[level])
            assert_true(asked.from_ms - selection->given.from_ms < hf_level_width_ms(level));
    if (selection->expired_ms) assert_int_equal(selection->expired_ms, expired_ms);

    assert_int_equal(hf_measurement_take(&measured, selection, HF_ALLOC_BYTES, HF_AT_END, NULL), HF_OK);
    double allocated = 0;
    for (size_t i = 0; i < INSTANCES; i += kind + 1)
        for (const reading *r = w->fleet[i].readings; r < w->fleet[i].readings + w->fleet[i].sent; r++)
            if (r->end_ms > range.from_ms && r->end_ms <= range.to_ms && g_str_equal(w->fleet[i].service, "app"))
                allocated += weigh(w, r->allocated);
    assert_near(weigh_rows(w, query, &measured->rows), allocated, 0);
    if (range.to_ms <= selection->expired_ms) assert_false(measured->is_known);
    for (size_t i = 0; i < selection->count; i++) check_live(w, query, selection->instances[i], range);
    if (selection->count) check_series(w, selection);
}

static void check(world *w) {
    for (size_t trial = 0; trial < 9; trial++) {
        const int64_t back_ms = (int64_t)pow(10.0 * DAY_MS, pow(g_rand_double(w->random), 0.15)) + 2;
        hf_range range = {w->now_ms - back_ms, w->now_ms};
        if (trial % 2) range.to_ms = between(w, range.from_ms + 1, w->now_ms);
        if (trial % 4 == 0) range.from_ms = HF_TIME_DEFAULT;
        check_range(w, range, trial % 3);
    }
}

static void live_through(world *w, int days) {
    for (const int64_t end_ms = w->now_ms + (int64_t)days * DAY_MS; w->now_ms < end_ms;) {
        w->now_ms += between(w, HOUR_MS, DAY_MS);
        deliver(w);
        if (between(w, 0, 4)) roll_up(w);
        retain(w);
        check(w);
        if (between(w, 0, 5)) continue;
        close_store(w);
        open_store(w);
    }
}

static void test_answers_stay_exact_as_detail_goes_and_at_last_nothing_is_left(void **state) {
    (void)state;
    size_t widened = 0, expired = 0;
    for (guint32 seed = 0; seed < SEEDS; seed++) {
        world *w = new_world(seed, TIERS);
        live_through(w, 18);
        widened += w->widened;
        expired += w->expired;
        w->now_ms += 30 * (int64_t)DAY_MS;
        retain(w);
        assert_empty(w);
        free_world(w);
    }
    assert_true(widened && expired);
}

static void test_totals_stay_exact_past_the_limit_on_stacks(void **state) {
    (void)state;
    for (guint32 seed = 100; seed < 100 + SEEDS / 2; seed++) {
        hf_bounds bounds = TIERS;
        bounds.keep_ms[HF_LEVEL_DAY] = 0;
        bounds.new_stacks = 2;
        world *w = new_world(seed, bounds);
        w->now_ms += 2 * DAY_MS + 1;
        w->is_late = true;
        deliver(w);
        w->is_late = false;
        assert_in_range(records_in(w, HF_TABLE_STACKS), 1, 3);
        live_through(w, 5);
        assert_true(w->asked_for_state);
        free_world(w);
    }
}

static uint64_t held_bytes(const world *w) {
    hf_store_size size;
    assert_int_equal(hf_store_read_size(&size, w->store, NULL), HF_OK);
    return size.held_bytes;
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
            w->bounds.disk_bytes = held_bytes(w) * 100 / (HF_DISK_SQUEEZE_PERCENT + 4);
            hf_writer_set_bounds(w->writer, &w->bounds);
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

static size_t count_selected(const world *w, const char *selector) {
    g_autoptr(hf_query) query = NULL;
    const hf_selection *selection;
    assert_int_equal(hf_query_new(&query, w->store, w->now_ms, NULL), HF_OK);
    assert_int_equal(hf_select(&selection, query, selector, (hf_range){HF_TIME_DEFAULT, HF_TIME_DEFAULT}, NULL), HF_OK);
    return selection->count;
}

static void test_data_with_old_times_is_kept_from_its_arrival(void **state) {
    (void)state;
    world *w = new_world(300, TIERS);
    w->is_late = true;
    w->now_ms += 100 * (int64_t)DAY_MS;
    deliver(w);
    for (int day = 0; day < 6; day++, w->now_ms += DAY_MS) {
        roll_up(w);
        retain(w);
        check_range(w, (hf_range){HF_TIME_DEFAULT, w->now_ms}, 0);
        check_range(w, (hf_range){EPOCH_MS + 3 * DAY_MS + 12345, w->now_ms}, 0);
        assert_int_equal(count_selected(w, "app"), INSTANCES);
        if (!day) assert_int_equal(w->widened, 0);
    }
    retain(w);
    assert_empty(w);
    free_world(w);
}

static void test_a_backlog_that_comes_after_its_windows_were_closed_is_counted(void **state) {
    (void)state;
    hf_bounds bounds = TIERS;
    bounds.keep_ms[HF_LEVEL_DAY] = 0;
    world *w = new_world(400, bounds);
    w->is_late = true;
    for (int round = 0; round < 4; round++) {
        w->now_ms += 3 * DAY_MS;
        deliver(w);
        w->now_ms += 5 * DAY_MS;
        retain(w);
        check_range(w, (hf_range){HF_TIME_DEFAULT, w->now_ms}, 2);
        roll_up(w);
        check_range(w, (hf_range){HF_TIME_DEFAULT, w->now_ms}, 0);
    }
    free_world(w);
}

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
    close_store(w);
    open_store(w);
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

static void test_a_crowded_service_loses_its_own_oldest_instances(void **state) {
    (void)state;
    world *w = new_world(500, (hf_bounds){.instances = 4, .services = 2});
    for (size_t i = 0; i < INSTANCES; i++) {
        invent(&w->fleet[i], w, EPOCH_MS + (int64_t)i * DAY_MS, 1000);
        w->fleet[i].count = 1;
    }
    w->fleet[0].service = "small";
    w->fleet[7].service = "third";
    for (int day = 0; day < 5; day++, deliver(w)) w->now_ms = w->fleet[day].readings->end_ms;
    w->now_ms += 4 * DAY_MS;
    assert_int_equal(hf_writer_begin(w->writer, NULL), HF_OK);
    assert_int_equal(try_push(&(hf_ack){0}, w, 5, true), HF_ERR_LIMIT);
    assert_int_equal(try_push(&(hf_ack){0}, w, 7, true), HF_ERR_LIMIT);
    assert_int_equal(hf_writer_commit(w->writer, NULL), HF_OK);
    retain(w);
    assert_int_equal(count_selected(w, "app"), 3);
    assert_int_equal(count_selected(w, "small"), 1);
    w->fleet[6].count = w->fleet[7].count = 0;
    deliver(w);
    assert_int_equal(count_selected(w, "app"), 4);
    free_world(w);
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
        w->bounds.disk_bytes = held_bytes(w) * 100 / (uint64_t)percent;
        hf_writer_set_bounds(w->writer, &w->bounds);
        retain(w);
        assert_int_equal(hf_writer_begin(w->writer, NULL), HF_OK);
        assert_int_equal(try_push(&(hf_ack){0}, w, 1, true), percent == 85 ? HF_ERR_LIMIT : HF_OK);
        assert_int_equal(try_push(&(hf_ack){0}, w, 0, true), HF_OK);
        hf_writer_abort(w->writer);
    }
    free_world(w);
}

static void test_a_deleted_service_starts_afresh_while_its_records_go(void **state) {
    (void)state;
    world *w = new_world(600, TIERS);
    live_through(w, 4);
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
    const size_t healed = count_selected(w, "app");
    assert_true(healed && w->asked_for_state >= healed);
    close_store(w);
    open_store(w);
    retain(w);
    assert_int_equal(records_in(w, HF_TABLE_PROGRESS), healed);
    assert_int_equal(records_in(w, HF_TABLE_INSTANCE_IDS), healed);
    check_range(w, (hf_range){w->now_ms - HOUR_MS, w->now_ms}, 0);
    free_world(w);
}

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
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_answers_stay_exact_as_detail_goes_and_at_last_nothing_is_left),
        cmocka_unit_test(test_totals_stay_exact_past_the_limit_on_stacks),
        cmocka_unit_test(test_a_full_disk_costs_the_finest_detail_of_the_largest_service),
        cmocka_unit_test(test_data_with_old_times_is_kept_from_its_arrival),
        cmocka_unit_test(test_a_backlog_that_comes_after_its_windows_were_closed_is_counted),
        cmocka_unit_test(test_an_agent_is_asked_for_a_stack_that_has_expired),
        cmocka_unit_test(test_a_stack_outlasts_the_push_that_counts_after_its_arrival),
        cmocka_unit_test(test_a_clock_that_is_set_back_between_two_runs_loses_no_push),
        cmocka_unit_test(test_new_instances_count_after_the_clock_was_further_ahead_than_all_tiers),
        cmocka_unit_test(test_a_crowded_service_loses_its_own_oldest_instances),
        cmocka_unit_test(test_a_service_that_fills_the_disk_at_once_waits_while_others_go_on),
        cmocka_unit_test(test_a_deleted_service_starts_afresh_while_its_records_go),
        cmocka_unit_test(test_a_busy_service_leaves_room_in_the_queue)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
