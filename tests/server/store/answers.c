#include "answers.h"

#include "query/history.h"
#include "query/series.h"

const char *const SELECTORS[3] = {"app", "{service=\"app\",version=\"\"}", "{service=\"app\",third=\"yes\"}"};

double weigh(const world *w, const double *by_stack) {
    double sum = 0;
    for (int k = 0; k < STACKS; k++) sum += by_stack[k] * (w->bounds.new_stacks ? 1 : k + 1);
    return sum;
}

double weigh_rows(const world *w, hf_query *query, const hf_profile *rows) {
    hf_sites *sites = hf_sites_new(query, &(hf_site_options){0});
    double sum = 0;
    for (size_t i = 0; i < rows->count; i++) {
        const hf_site *site;
        assert_int_equal(hf_sites_get(&site, sites, rows->rows[i].stack, NULL), HF_OK);
        sum += rows->rows[i].tally.bytes * (w->bounds.new_stacks ? 1 : (double)site->depth);
    }
    return sum;
}

double weigh_allocated(const world *w, hf_range range, size_t kind) {
    double allocated = 0;
    for (size_t i = 0; i < INSTANCES; i += kind + 1)
        for (const reading *r = w->fleet[i].readings; r < w->fleet[i].readings + w->fleet[i].sent; r++)
            if (r->end_ms > range.from_ms && r->end_ms <= range.to_ms && g_str_equal(w->fleet[i].service, "app"))
                allocated += weigh(w, r->allocated);
    return allocated;
}

static const reading *reading_at(const process *p, int64_t time_ms) {
    static const reading NONE;
    const reading *last = &NONE;
    for (size_t i = 0; i < p->sent && p->readings[i].end_ms <= time_ms; i++) last = &p->readings[i];
    return last;
}

const process *process_of(const world *w, const hf_instance *instance) {
    return &w->fleet[instance->identity.instance_id[0] - 1];
}

size_t count_selected(const world *w, const char *selector) {
    g_autoptr(hf_query) query = NULL;
    const hf_selection *selection;
    assert_int_equal(hf_query_new(&query, w->store, w->now_ms, NULL), HF_OK);
    assert_int_equal(hf_select(&selection, query, selector, (hf_range){HF_TIME_DEFAULT, HF_TIME_DEFAULT}, NULL), HF_OK);
    return selection->count;
}

void check_live(const world *w, hf_query *query, const hf_instance *instance, hf_range range, double slack) {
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
    assert_int_equal(hf_history_mean_live(&rows, query, instance, range, NULL), HF_OK);
    assert_near(weigh_rows(w, query, &rows), duration_ms > 0 ? held / duration_ms : last, slack);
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

void check_range(world *w, hf_range asked, size_t kind) {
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
    assert_near(weigh_rows(w, query, &measured->rows), weigh_allocated(w, range, kind), 0);
    if (range.to_ms <= selection->expired_ms) assert_false(measured->is_known);
    for (size_t i = 0; i < selection->count; i++) check_live(w, query, selection->instances[i], range, 0.05);
    if (selection->count) check_series(w, selection);
}

void check(world *w) {
    for (size_t trial = 0; trial < 9; trial++) {
        const int64_t back_ms = (int64_t)pow(10.0 * DAY_MS, pow(g_rand_double(w->random), 0.15)) + 2;
        hf_range range = {w->now_ms - back_ms, w->now_ms};
        if (trial % 2) range.to_ms = between(w, range.from_ms + 1, w->now_ms);
        if (trial % 4 == 0) range.from_ms = HF_TIME_DEFAULT;
        check_range(w, range, trial % 3);
    }
}

void live_through(world *w, int days) {
    for (const int64_t end_ms = w->now_ms + (int64_t)days * DAY_MS; w->now_ms < end_ms;) {
        w->now_ms += between(w, HOUR_MS, DAY_MS);
        deliver(w);
        if (between(w, 0, 4)) roll_up(w);
        retain(w);
        check(w);
        if (between(w, 0, 5)) continue;
        reopen_store(w);
    }
}
