/* Random fleets go through ingest and the store, and every answer is checked against a plain list of their pushes, at
 * each stage of rolling up. */
#include "unit.h"

#include <glib/gstdio.h>

#include "base/clock.h"
#include "ingest/apply.h"
#include "query/history.h"
#include "query/measure.h"
#include "query/series.h"

enum { INSTANCES = 9, STACKS = 5, MAX_PUSHES = 150, HOUR_MS = 3600000, DAY_MS = 24 * HOUR_MS };
static const int64_t EPOCH_MS = INT64_C(20000) * DAY_MS;

typedef struct {
    int64_t start_ms, end_ms;
    double allocated[STACKS], live[STACKS];
} reading;

typedef struct {
    reading readings[MAX_PUSHES];
    size_t count, sent;
    bool exits;
} process;

typedef struct {
    char *directory;
    hf_store *store;
    hf_writer *writer;
    GRand *random;
    process fleet[INSTANCES];
    int64_t now_ms;
} world;

static int64_t between(const world *w, int64_t least, int64_t most) {
    return least + (int64_t)(g_rand_double(w->random) * (double)(most - least));
}

/* Pushes are from a millisecond to hours apart, and some end just on a window's edge. */
static void invent(process *p, const world *w, bool exits) {
    *p = (process){.count = (size_t)between(w, 1, MAX_PUSHES), .exits = exits};
    int64_t time_ms = EPOCH_MS + between(w, 0, DAY_MS);
    for (size_t i = 0; i < p->count; i++) {
        reading *r = &p->readings[i];
        r->start_ms = time_ms;
        time_ms += (int64_t)pow(4 * HOUR_MS, sqrt(g_rand_double(w->random)));
        if (between(w, 0, 8) == 0) time_ms = hf_level_window_ms((hf_level)between(w, 1, 3), time_ms);
        r->end_ms = time_ms;
        for (int k = 0; k < STACKS; k++) {
            r->allocated[k] = (double)(between(w, 0, 2) * between(w, 1, 1000));
            r->live[k] = i && between(w, 0, 3) ? r[-1].live[k] : (double)(between(w, 0, 2) * between(w, 1, 1000));
        }
    }
}

static hf_ack_result send_push(world *w, size_t number, size_t index) {
    const process *p = &w->fleet[number];
    const reading *r = &p->readings[index];
    static const hf_location PLACE = {.module_path = "app"};
    static const hf_location *const PLACES[STACKS] = {&PLACE, &PLACE, &PLACE, &PLACE, &PLACE};
    hf_stack stacks[STACKS];
    hf_push push = {.identity = {.instance_id = {(uint8_t)(number + 1)},
                                 .service = "app",
                                 .version = number % 2 ? "odd" : "even",
                                 .allocator = "",
                                 .warning = "",
                                 .labels = {{"third", number % 3 ? "no" : "yes"}},
                                 .label_count = 1,
                                 .sample_bytes = 1,
                                 .start_unix_ns = p->readings->start_ms * HF_NS_PER_MS},
                    .first_sequence = index + 1,
                    .last_sequence = index + 1,
                    .start_age_ns = (uint64_t)((r->start_ms - p->readings->start_ms) * HF_NS_PER_MS),
                    .end_age_ns = (uint64_t)((r->end_ms - p->readings->start_ms) * HF_NS_PER_MS),
                    .final = p->exits && index + 1 == p->count,
                    .stacks = stacks,
                    .stack_count = index ? 0 : STACKS};
    for (size_t k = 0; k < STACKS; k++) {
        stacks[k] = (hf_stack){k + 1, 0, PLACES, .depth = k + 1};
        if (r->allocated[k] > 0)
            *hf_profile_at(&push.allocated, k + 1, 1) =
                (hf_tally){r->allocated[k], r->allocated[k], .samples = r->allocated[k]};
        if (r->live[k] != (index ? r[-1].live[k] : 0))
            *hf_profile_at(&push.live, k + 1, 1) = (hf_tally){r->live[k], r->live[k], .samples = r->live[k]};
    }
    hf_ack ack;
    assert_int_equal(hf_ingest_apply(&ack, w->writer, &push, w->now_ms, NULL), HF_OK);
    hf_profile_fini(&push.allocated);
    hf_profile_fini(&push.live);
    return ack.result;
}

/* Some instances lag, as after an outage, so their pushes land in windows that the others have rolled. */
static void deliver(world *w, bool with_laggards) {
    assert_int_equal(hf_writer_begin(w->writer, NULL), HF_OK);
    for (size_t i = 0; i < INSTANCES; i++) {
        process *p = &w->fleet[i];
        if (with_laggards && between(w, 0, 3) == 0) continue;
        for (; p->sent < p->count && p->readings[p->sent].end_ms <= w->now_ms; p->sent++)
            assert_int_equal(send_push(w, i, p->sent), HF_ACK_APPLIED);
        if (p->sent) assert_int_equal(send_push(w, i, (size_t)between(w, 0, (int64_t)p->sent)), HF_ACK_DUPLICATE);
    }
    assert_int_equal(hf_writer_commit(w->writer, NULL), HF_OK);
}

/* Stack k has a depth of k + 1, and a weight that tells it from the others. */
static double weigh(const double *by_stack) {
    double sum = 0;
    for (int k = 0; k < STACKS; k++) sum += by_stack[k] * (k + 1);
    return sum;
}

static double weigh_rows(hf_query *query, const hf_profile *rows) {
    hf_sites *sites = hf_sites_new(query, &(hf_site_options){0});
    double sum = 0;
    for (size_t i = 0; i < rows->count; i++) {
        const hf_site *site;
        assert_int_equal(hf_sites_get(&site, sites, rows->rows[i].stack, NULL), HF_OK);
        sum += rows->rows[i].tally.bytes * (double)site->depth;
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

static void check_history(const world *w, hf_query *query, const hf_instance *instance, hf_range range) {
    const process *p = process_of(w, instance);
    double held = 0, duration_ms = 0;
    for (const reading *r = p->readings; r < p->readings + p->sent; r++) {
        if (r->end_ms <= range.from_ms || r->end_ms > range.to_ms) continue;
        held += weigh(r->live) * (double)(r->end_ms - r->start_ms);
        duration_ms += (double)(r->end_ms - r->start_ms);
    }
    hf_profile rows = {0};
    const double last = weigh(reading_at(p, range.to_ms)->live);
    assert_int_equal(hf_history_live(&rows, &(hf_span){0}, query, instance, range.to_ms, NULL), HF_OK);
    assert_near(weigh_rows(query, &rows), last, 0);
    /* Roll-ups keep fractions in single precision. */
    assert_int_equal(hf_history_mean_live(&rows, query, instance, range, NULL), HF_OK);
    assert_near(weigh_rows(query, &rows), duration_ms > 0 ? held / duration_ms : last, 0.01);

    const reading *before = &p->readings[between(w, 0, (int64_t)p->sent)];
    const reading *after = MIN(before + 1, p->readings + p->sent - 1);
    const int64_t age_ns = ((3 * before->end_ms + after->end_ms) - 4 * p->readings->start_ms) * (HF_NS_PER_MS / 4);
    assert_int_equal(hf_history_live_at_age(&rows, query, instance, (uint64_t)age_ns, NULL), HF_OK);
    assert_near(weigh_rows(query, &rows), (3 * weigh(before->live) + weigh(after->live)) / 4, 1e-6);
    hf_profile_fini(&rows);
}

/* Each point is what /top says of its step. */
static void check_series(const world *w, const hf_selection *selection) {
    static const int64_t STEPS_MS[] = {1777777, 1800000, 2 * HOUR_MS, DAY_MS};
    const hf_series_options options = {
        .metric = HF_LIVE_BYTES, .step_ms = STEPS_MS[between(w, 0, 4)], .labels = (const char *const[]){NULL}};
    hf_series_set set;
    assert_int_equal(hf_series_gather(&set, selection, &options, NULL), HF_OK);
    for (size_t step = 0; set.count && step < set.steps; step += 1 + set.steps / 4) {
        const int64_t end_ms = set.first_end_ms + (int64_t)step * set.step_ms;
        const hf_range range = {MAX(end_ms - set.step_ms, selection->range.from_ms),
                                MIN(end_ms, selection->range.to_ms)};
        const hf_selection *part;
        const hf_measurement *measured;
        assert_int_equal(hf_select(&part, selection->query, selection->selector, range, NULL), HF_OK);
        assert_int_equal(hf_measurement_take(&measured, part, HF_LIVE_BYTES, HF_AT_END, NULL), HF_OK);
        if (part->count)
            assert_near(set.series->values[step], hf_profile_total(&measured->rows).bytes, 0);
        else
            assert_true(isnan(set.series->values[step]));
    }
}

static void check_range(const world *w, hf_range range, size_t kind) {
    static const char *const SELECTORS[] = {"app", "{version=\"even\"}", "{third=\"yes\"}"};
    g_autoptr(hf_query) query = NULL;
    const hf_selection *selection;
    const hf_measurement *measured;
    assert_int_equal(hf_query_new(&query, w->store, w->now_ms, NULL), HF_OK);
    assert_int_equal(hf_select(&selection, query, SELECTORS[kind], range, NULL), HF_OK);
    assert_int_equal(hf_measurement_take(&measured, selection, HF_ALLOC_BYTES, HF_AT_END, NULL), HF_OK);
    double allocated = 0;
    for (size_t i = 0; i < INSTANCES; i += kind + 1)
        for (const reading *r = w->fleet[i].readings; r < w->fleet[i].readings + w->fleet[i].sent; r++)
            if (r->end_ms > range.from_ms && r->end_ms <= range.to_ms) allocated += weigh(r->allocated);
    assert_near(weigh_rows(query, &measured->rows), allocated, 0);
    for (size_t i = 0; i < selection->count; i++) check_history(w, query, selection->instances[i], selection->range);
    check_series(w, selection);
}

static void check(const world *w) {
    for (size_t trial = 0; trial < 12; trial++) {
        hf_range range = {between(w, EPOCH_MS - HOUR_MS, w->now_ms - 1), w->now_ms};
        if (trial % 2) range.to_ms = between(w, range.from_ms + 1, w->now_ms);
        if (trial % 4 == 0) range.from_ms = HF_TIME_DEFAULT;
        if (trial % 4 == 1) range.from_ms = range.from_ms / HOUR_MS * HOUR_MS;
        check_range(w, range, trial % 3);
    }
}

static void open_store(world *w) {
    assert_int_equal(hf_store_open(&w->store, w->directory, NULL), HF_OK);
    w->writer = hf_writer_new(w->store);
}

static void close_store(world *w) {
    hf_writer_free(w->writer);
    hf_store_close(w->store);
}

static void remove_store(const world *w) {
    g_autoptr(GDir) directory = g_dir_open(w->directory, 0, NULL);
    for (const char *name; (name = g_dir_read_name(directory));) {
        g_autofree char *path = g_build_filename(w->directory, name, NULL);
        g_unlink(path);
    }
    g_rmdir(w->directory);
}

static void test_answers_do_not_depend_on_rolling_up_resends_or_restarts(void **state) {
    (void)state;
    for (guint32 seed = 0; seed < 6; seed++) {
        print_message("seed %u\n", seed);
        g_autofree world *w = g_new0(world, 1);
        w->directory = g_dir_make_tmp("heapfleet-XXXXXX", NULL);
        w->random = g_rand_new_with_seed(seed);
        for (size_t i = 0; i < INSTANCES; i++) invent(&w->fleet[i], w, i % 4);
        w->now_ms = EPOCH_MS;
        for (int round = 0; round < 8; round++) {
            open_store(w);
            w->now_ms += between(w, HOUR_MS, DAY_MS);
            deliver(w, round < 7);
            check(w);
            for (bool more = true; more;) assert_int_equal(hf_writer_roll_up(&more, w->writer, w->now_ms, NULL), HF_OK);
            check(w);
            close_store(w);
        }
        remove_store(w);
        g_free(w->directory);
        g_rand_free(w->random);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_answers_do_not_depend_on_rolling_up_resends_or_restarts)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
