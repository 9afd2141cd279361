#include "query/history.h"

#include "base/clock.h"
#include "query/rows.h"
#include "store/live_state.h"

/* A visitor's way to end a scan early. No scan fails with it otherwise. */
#define STOP HF_ERR_NOT_FOUND

static hf_status scan(hf_query *query, const hf_instance *instance, hf_scan what, hf_error *error) {
    if (what.to_ms == HF_TIME_DEFAULT) what.to_ms = INT64_MAX;
    return hf_rows_scan(query, instance, HF_READ_RANGE, what, error);
}

typedef struct {
    hf_profile *rows;
    hf_span span;
} allocation_sum;

static hf_status add_allocated(void *context, const hf_block *block) {
    allocation_sum *sum = context;
    if (sum->rows) hf_profile_add(sum->rows, &block->allocated, 1);
    hf_span_append(&sum->span, &block->span);
    return HF_OK;
}

hf_status hf_history_allocated(hf_profile *out, hf_span *out_span, hf_query *query, const hf_instance *instance,
                               hf_range range, hf_error *error) {
    allocation_sum sum = {.rows = out};
    if (out) hf_profile_clear(out);
    const hf_scan what = {range.from_ms, range.to_ms,    HF_LEVEL_DAY, out ? HF_PART_ALLOCATED : 0,
                          add_allocated, .context = &sum};
    const hf_status status = scan(query, instance, what, error);
    *out_span = sum.span;
    return status;
}

/* Follows the live rows from block to block. */
typedef struct {
    hf_live_state state;
    hf_span last;
    uint64_t duration_ns;
    bool with_rows;
    hf_reading_fn visit; /* May be NULL. */
    void *context;
} follower;

static hf_status follow(void *context, const hf_block *block) {
    follower *f = context;
    hf_live_state_apply(&f->state, block);
    f->duration_ns += block->span.duration_ns;
    if (block->span.is_late) return HF_OK;
    f->last = block->span;
    if (!f->last.live_is_whole) f->last.live = f->state.total;
    if (f->visit) f->visit(f->context, &f->last, f->with_rows ? &f->state.rows : NULL);
    return HF_OK;
}

static hf_status seek(follower *f, hf_query *query, const hf_instance *instance, int64_t time_ms, hf_error *error) {
    return hf_rows_scan(query, instance, HF_READ_LIVE, (hf_scan){.to_ms = time_ms, .visit = follow, .context = f},
                        error);
}

static void replace(hf_profile *out, const hf_profile *rows, double weight) {
    hf_profile_clear(out);
    hf_profile_add(out, rows, weight);
    hf_profile_drop_empty(out);
}

hf_status hf_history_live(hf_profile *out, hf_span *out_span, hf_query *query, const hf_instance *instance,
                          int64_t time_ms, hf_error *error) {
    follower f = {0};
    const hf_status status = seek(&f, query, instance, time_ms, error);
    if (out) replace(out, &f.state.rows, 1);
    *out_span = (hf_span){.end_ms = f.last.end_ms,
                          .end_age_ns = f.last.end_age_ns,
                          .live = hf_profile_total(&f.state.rows),
                          .gauges = f.last.gauges};
    hf_live_state_fini(&f.state);
    return status;
}

typedef struct {
    const hf_progress *progress;
    int64_t *out_ms;
} next_reading;

static hf_status note_first_end(void *context, const hf_block *block) {
    const next_reading *next = context;
    const bool has_pushes = hf_progress_finest(next->progress, block->span.end_ms) == HF_LEVEL_PUSH;
    *next->out_ms = has_pushes ? block->span.first_end_ms : block->span.end_ms;
    return STOP;
}

hf_status hf_history_next_ms(int64_t *out_ms, hf_query *query, const hf_instance *instance, int64_t time_ms,
                             hf_error *error) {
    *out_ms = instance->progress.end_ms;
    next_reading next = {&instance->progress, out_ms};
    const hf_scan what = {time_ms, INT64_MAX, HF_LEVEL_MINUTE, 0, note_first_end, &next, .stops_at_first = true};
    const hf_status status = scan(query, instance, what, error);
    return status == STOP ? HF_OK : status;
}

hf_status hf_history_mean_live(hf_profile *out, hf_query *query, const hf_instance *instance, hf_range range,
                               hf_error *error) {
    follower f = {0};
    hf_status status = seek(&f, query, instance, range.from_ms, error);
    f.state.integrating = true;
    f.duration_ns = 0;
    const hf_scan what = {range.from_ms, range.to_ms, HF_LEVEL_DAY, HF_PART_LIVE | HF_PART_HELD, follow, .context = &f};
    if (!status) status = scan(query, instance, what, error);
    hf_profile held = {0};
    hf_live_state_take_held(&held, &f.state);
    if (f.duration_ns)
        replace(out, &held, HF_NS_PER_S / (double)f.duration_ns);
    else
        replace(out, &f.state.rows, 1);
    hf_profile_fini(&held);
    hf_live_state_fini(&f.state);
    return status;
}

hf_status hf_history_live_at_age(hf_profile *out, hf_query *query, const hf_instance *instance, uint64_t age_ns,
                                 hf_error *error) {
    const hf_progress *progress = &instance->progress;
    int64_t time_ms = age_ns >= progress->end_age_ns
                          ? progress->end_ms
                          : MAX(progress->first_end_ms, progress->birth_ms + (int64_t)(age_ns / HF_NS_PER_MS));
    hf_span before, after;
    hf_status status = hf_history_live(out, &before, query, instance, time_ms, error);
    if (!status && !before.end_ms) { /* Its first readings have been rolled into one. */
        status = hf_history_next_ms(&time_ms, query, instance, 0, error);
        return status ? status : hf_history_live(out, &before, query, instance, time_ms, error);
    }
    if (status || before.end_age_ns >= age_ns || before.end_ms == progress->end_ms) return status;

    hf_profile later = {0};
    status = hf_history_next_ms(&time_ms, query, instance, before.end_ms, error);
    if (!status) status = hf_history_live(&later, &after, query, instance, time_ms, error);
    if (!status && after.end_age_ns > before.end_age_ns) {
        const double part =
            MIN(1, (double)(age_ns - before.end_age_ns) / (double)(after.end_age_ns - before.end_age_ns));
        hf_profile mixed = {0};
        hf_profile_add(&mixed, out, 1 - part);
        hf_profile_add(&mixed, &later, part);
        replace(out, &mixed, 1);
        hf_profile_fini(&mixed);
    }
    hf_profile_fini(&later);
    return status;
}

hf_status hf_history_peak(hf_profile *out, uint64_t *out_age_ns, hf_query *query, const hf_instance *instance,
                          hf_error *error) {
    follower f = {0};
    const hf_status status =
        hf_rows_scan(query, instance, HF_READ_PEAK, (hf_scan){.visit = follow, .context = &f}, error);
    replace(out, &f.state.rows, 1);
    if (out_age_ns) *out_age_ns = f.last.end_age_ns;
    hf_live_state_fini(&f.state);
    return status;
}

/* With `parts` of 0, the range must hold only roll-ups, whose spans have their live totals. */
static hf_status replay(follower f, hf_query *query, const hf_instance *instance, hf_scan what, hf_error *error) {
    if (what.from_ms >= what.to_ms) return HF_OK;
    follower start = {0};
    hf_status status = what.parts ? seek(&start, query, instance, what.from_ms, error) : HF_OK;
    f.state = start.state;
    what.visit = follow;
    what.context = &f;
    if (!status) status = scan(query, instance, what, error);
    hf_live_state_fini(&f.state);
    return status;
}

hf_status hf_history_replay(hf_query *query, const hf_instance *instance, hf_range range, hf_level coarsest,
                            bool with_rows, hf_reading_fn visit, void *context, hf_error *error) {
    const follower f = {.with_rows = with_rows, .visit = visit, .context = context};
    const int64_t from_ms = MAX(range.from_ms, 0), minute_ms = hf_level_width_ms(HF_LEVEL_MINUTE);
    const int64_t to_ms = range.to_ms == HF_TIME_DEFAULT ? INT64_MAX : range.to_ms;
    int64_t cuts[] = {from_ms, hf_level_window_ms(HF_LEVEL_MINUTE, from_ms),
                      MIN(instance->progress.rolled_ms[HF_LEVEL_MINUTE], to_ms / minute_ms * minute_ms), to_ms};
    if (with_rows || coarsest == HF_LEVEL_PUSH || cuts[1] >= cuts[2]) cuts[1] = cuts[2] = from_ms;
    hf_status status = HF_OK;
    for (size_t i = 0; !status && i < 3; i++) {
        const hf_scan part = {cuts[i], cuts[i + 1], coarsest, .parts = i == 1 ? 0 : HF_PART_LIVE};
        status = replay(f, query, instance, part, error);
    }
    return status;
}
