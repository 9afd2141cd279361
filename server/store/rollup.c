/* Scheduling roll-ups. An instance's window is rolled once the instance itself has moved past it or ended, so no push
 * can be late for it and its roll-up is written once. The same transaction adds that roll-up to its release's and moves
 * the instance's `rolled_ms`, so a crash leaves nothing half done. */
#include "store/internal.h"

#include "base/clock.h"

/* By then the whole fleet has pushed past the window, so its releases' roll-ups are written in few batches. */
enum { DUE_DELAY_MS = 15000 };
/* Each slice rewrites its releases' roll-ups, which takes milliseconds, and retention waits for it. */
enum { SLICE_NS = 200000000, SLICE_INSTANCES = 1024 };

/* The end of the last window at `level` that the instance can no longer add to. */
static int64_t closed_ms(const hf_progress *progress, hf_level level) {
    /* A push that fills a gap is placed at the instance's end, even after its last. */
    const bool finished = progress->exited && !progress->gap_count;
    return hf_level_window_ms(level, progress->end_ms) - (finished ? 0 : hf_level_width_ms(level));
}

/* The end of the first window at `level` that is yet to be rolled. */
static int64_t unrolled_ms(const hf_progress *progress, hf_level level) {
    return hf_level_window_ms(level, MAX(progress->first_end_ms, progress->rolled_ms[level] + 1));
}

static hf_key due_key(int64_t due_ms, uint32_t service, uint64_t number) {
    hf_key key;
    key.size_bytes = 0;
    hf_key_add_number(&key, (uint64_t)due_ms, 8);
    hf_key_add_number(&key, service, 4);
    hf_key_add_number(&key, number, 8);
    return key;
}

hf_status hf_rollup_unschedule(hf_writer *writer, const hf_instance *instance, hf_error *error) {
    const hf_key key = due_key(instance->progress.due_ms, instance->service, instance->number);
    return instance->progress.due_ms ? hf_db_delete(writer, HF_TABLE_DUE, &key, error) : HF_OK;
}

hf_status hf_rollup_schedule(hf_writer *writer, hf_instance *instance, hf_error *error) {
    hf_progress *progress = &instance->progress;
    int64_t due_ms = 0;
    for (hf_level level = HF_LEVEL_MINUTE; level < HF_LEVEL_COUNT; level++) {
        const int64_t window_ms = unrolled_ms(progress, level);
        if (window_ms <= closed_ms(progress, level) && (!due_ms || window_ms + DUE_DELAY_MS < due_ms))
            due_ms = window_ms + DUE_DELAY_MS;
    }
    if (due_ms == progress->due_ms) return HF_OK;
    const hf_key new_key = due_key(due_ms, instance->service, instance->number);
    const hf_status status = hf_rollup_unschedule(writer, instance, error);
    progress->due_ms = due_ms;
    return status || !due_ms ? status : hf_db_put_number(writer, HF_TABLE_DUE, &new_key, 0, error);
}

hf_status hf_rollup_close(hf_writer *writer, hf_rollup_sums *sums, hf_instance *instance, hf_level level,
                          int64_t until_ms, hf_error *error) {
    hf_status status = hf_view_identify(&writer->view, instance, error);
    if (!status) status = hf_rollup_sums_add(sums, &writer->view, instance, level, until_ms, error);
    return status ? status : hf_rollup_sums_put(writer, sums, error);
}

hf_status hf_rollup_write_sums(hf_writer *writer, hf_rollup_sums *sums, hf_error *error) {
    const hf_status status = hf_rollup_sums_finish(sums, &writer->view, error);
    return status ? status : hf_rollup_sums_put(writer, sums, error);
}

/* An instance that was due, and how far it has been rolled. */
typedef struct {
    uint32_t service;
    uint64_t number;
    hf_level level;
    int64_t from_ms, until_ms;
    uint64_t size_bytes;
} step;

struct hf_rollups {
    GArray *steps;
    hf_rollup_sums *sums;
    bool leaves_more;
};

static hf_status list_due(void *steps, const MDB_val *key, hf_bytes record) {
    const step due = {(uint32_t)hf_key_number_at(key, 8, 4), .number = hf_key_number_at(key, 12, 8)};
    (void)record;
    return g_array_append_vals(steps, &due, 1)->len < SLICE_INSTANCES ? HF_OK : HF_ERR_LIMIT;
}

/* Only the finest level that is ripe, since the next is made of its records, which the view does not have yet. */
static hf_status take_step(step *s, hf_rollups *rollups, hf_view *view, int64_t now_ms, hf_error *error) {
    hf_instance instance;
    hf_status status = hf_instance_load(&instance, view, s->service, s->number, error);
    for (hf_level level = HF_LEVEL_MINUTE; !status && level < HF_LEVEL_COUNT; level++) {
        const hf_progress *progress = &instance.progress;
        const int64_t ripe_ms = MIN(closed_ms(progress, level), hf_level_floor_ms(level, now_ms - DUE_DELAY_MS));
        if (ripe_ms < unrolled_ms(progress, level)) continue;
        rollups->leaves_more |= s->level != HF_LEVEL_PUSH;
        if (s->level != HF_LEVEL_PUSH) break;
        *s = (step){s->service, s->number, level, progress->rolled_ms[level], ripe_ms, progress->rollup_bytes};
        status = hf_rollup_sums_add(rollups->sums, view, &instance, level, ripe_ms, error);
        s->size_bytes = progress->rollup_bytes - s->size_bytes;
    }
    return status;
}

static hf_status build(hf_rollups *rollups, hf_view *view, int64_t now_ms, hf_error *error) {
    GArray *steps = rollups->steps;
    const hf_key first = due_key(0, 0, 0), last = due_key(now_ms, UINT32_MAX, UINT64_MAX);
    hf_status status = hf_db_each(view, HF_TABLE_DUE, &first, &last, list_due, steps, error);
    if (status == HF_ERR_LIMIT) status = HF_OK;
    const int64_t deadline_ns = hf_clock_mono_ns() + SLICE_NS;
    guint done = 0;
    for (; !status && done < steps->len && (!done || hf_clock_mono_ns() < deadline_ns); done++)
        status = take_step(&g_array_index(steps, step, done), rollups, view, now_ms, error);
    rollups->leaves_more |= done < steps->len || done == SLICE_INSTANCES;
    g_array_set_size(steps, done);
    return status ? status : hf_rollup_sums_finish(rollups->sums, view, error);
}

static void free_rollups(hf_rollups *rollups) {
    g_array_unref(rollups->steps);
    hf_rollup_sums_free(rollups->sums);
    g_free(rollups);
}

hf_status hf_rollups_build(hf_rollups **out, hf_store *store, int64_t now_ms, hf_error *error) {
    hf_view *view;
    hf_status status = hf_view_new(&view, store, error);
    if (status) return status;
    hf_rollups *rollups = g_new(hf_rollups, 1);
    *rollups = (hf_rollups){g_array_new(false, false, sizeof(step)), hf_rollup_sums_new(), false};
    status = build(rollups, view, now_ms, error);
    hf_view_free(view);
    if (status)
        free_rollups(rollups);
    else
        *out = rollups;
    return status;
}

/* Pushes may have moved the instance on since the step was taken. */
static hf_status record_step(hf_writer *writer, const step *s, hf_error *error) {
    hf_instance instance;
    hf_status status = hf_instance_load(&instance, &writer->view, s->service, s->number, error);
    if (status) return status;
    if (instance.progress.rolled_ms[s->level] != s->from_ms)
        return hf_fail(error, HF_ERR_MISMATCH, "an instance was rolled up twice at once");
    instance.progress.rolled_ms[s->level] = s->until_ms;
    instance.progress.rollup_bytes += s->size_bytes;
    status = hf_rollup_schedule(writer, &instance, error);
    return status ? status : hf_instance_save_progress(writer, &instance, error);
}

hf_status hf_writer_commit_rollups(bool *out_more, hf_writer *writer, hf_rollups *rollups, hf_error *error) {
    hf_status status = hf_writer_begin(writer, error);
    for (guint i = 0; !status && i < rollups->steps->len; i++)
        status = record_step(writer, &g_array_index(rollups->steps, step, i), error);
    if (!status) status = hf_rollup_sums_put(writer, rollups->sums, error);
    *out_more = rollups->leaves_more;
    free_rollups(rollups);
    if (!status) return hf_writer_commit(writer, error); /* LMDB writes nothing if nothing changed. */
    hf_writer_abort(writer);
    return status;
}

hf_status hf_writer_roll_up(bool *out_more, hf_writer *writer, int64_t now_ms, hf_error *error) {
    hf_rollups *rollups;
    const hf_status status = hf_rollups_build(&rollups, writer->view.store, now_ms, error);
    return status ? status : hf_writer_commit_rollups(out_more, writer, rollups, error);
}
