#include "world.h"

#include <glib/gstdio.h>

#include "base/clock.h"
#include "ingest/apply.h"

int64_t between(const world *w, int64_t least, int64_t most) {
    return least + (int64_t)(g_rand_double(w->random) * (double)(most - least));
}

static void count_squeeze(void *context, const char *service, hf_level level, int64_t due_ms, hf_drop_cause cause) {
    (void)due_ms;
    assert_int_not_equal(cause, HF_DROP_FOR_AGE);
    world *w = context;
    if (service) assert_true(g_strv_contains(w->may_be_squeezed, service));
    w->squeezes[level]++;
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

void reopen_store(world *w) {
    close_store(w);
    open_store(w);
}

void invent(process *p, const world *w, int64_t time_ms, int64_t longest_ms) {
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

world *new_world(guint32 seed, hf_bounds bounds) {
    print_message("seed %u\n", seed);
    world *w = g_new0(world, 1);
    w->directory = g_dir_make_tmp("heapfleet-XXXXXX", NULL);
    static const char *const APP_ALONE[] = {"app", NULL};
    w->may_be_squeezed = APP_ALONE;
    w->bounds = bounds;
    w->random = g_rand_new_with_seed(seed);
    w->now_ms = EPOCH_MS;
    for (size_t i = 0; i < INSTANCES; i++) invent(&w->fleet[i], w, EPOCH_MS + between(w, 0, 3 * DAY_MS), 12 * HOUR_MS);
    open_store(w);
    return w;
}

void free_world(world *w) {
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

hf_status try_reading(hf_ack *out, world *w, size_t number, size_t index, bool complete) {
    process *p = &w->fleet[number];
    const reading *r = &p->readings[index];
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
                    .first_sequence = index + 1,
                    .last_sequence = index + 1,
                    .start_age_ns = (uint64_t)((r->start_ms - p->readings->start_ms) * HF_NS_PER_MS),
                    .end_age_ns = (uint64_t)((r->end_ms - p->readings->start_ms) * HF_NS_PER_MS),
                    .complete = complete,
                    .final = p->exits && index + 1 == p->count,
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

hf_status try_push(hf_ack *out, world *w, size_t number, bool complete) {
    return try_reading(out, w, number, w->fleet[number].sent, complete);
}

void send_due(world *w, size_t number) {
    process *p = &w->fleet[number];
    for (; p->sent < p->count && p->readings[p->sent].end_ms <= w->now_ms; p->sent++) {
        hf_ack ack;
        assert_int_equal(try_push(&ack, w, number, !p->sent), HF_OK);
        w->asked_for_state += ack.result == HF_ACK_NEED_STATE;
        if (ack.result == HF_ACK_NEED_STATE) assert_int_equal(try_push(&ack, w, number, true), HF_OK);
        assert_int_equal(ack.result, HF_ACK_APPLIED);
    }
}

void deliver(world *w) {
    assert_int_equal(hf_writer_begin(w->writer, NULL), HF_OK);
    for (size_t i = 0; i < INSTANCES; i++) send_due(w, i);
    assert_int_equal(hf_writer_commit(w->writer, NULL), HF_OK);
}

void roll_up(world *w) {
    for (bool more = true; more;) assert_int_equal(hf_writer_roll_up(&more, w->writer, w->now_ms, NULL), HF_OK);
}

void retain(world *w) {
    hf_error error;
    for (bool more = true; more;)
        if (hf_retention_step(&more, w->retention, w->now_ms, &error)) fail_msg("%s", error.message);
}

uint64_t records_in(const world *w, hf_table table) {
    hf_view *view;
    hf_extent extent;
    assert_int_equal(hf_view_new(&view, w->store, NULL), HF_OK);
    assert_int_equal(hf_db_measure(&extent, view, table, NULL), HF_OK);
    hf_view_free(view);
    return extent.count;
}

uint64_t held_bytes(const world *w) {
    hf_store_size size;
    assert_int_equal(hf_store_read_size(&size, w->store, NULL), HF_OK);
    return size.held_bytes;
}
