#include "ingest/ingest.h"

#include <stdatomic.h>
#include <stdio.h>

#include "base/clock.h"
#include "ingest/apply.h"
#include "ingest/roller.h"
#include "ingest/shares.h"
#include "ingest/upkeep.h"
#include "ingest/waiter.h"
#include "wire/codec.h"

/* Counted as encoded; a decoded push takes about four times as much. */
enum { MAX_QUEUED_BYTES = 2 * HF_MAX_PUSH_BYTES, MIN_JOB_BYTES = 4096, MAX_GROUP_BYTES = 16 << 20 };
enum { MAX_CHANGED_IDS = 1 << 20 };
/* A commit costs as much CPU as several pushes, so after a group of this many the next is given time to grow. Fewer may
 * be clients that each wait for their answer, whom that would only slow down. Past an ample group there is little
 * left to save, and clients would wait for the writer while it could work beside them. */
enum { BUSY_GROUP = 16, AMPLE_GROUP = 64, GATHER_NS = 25000000, NAP_US = 2000 };
static const int64_t COMPLAIN_EVERY_NS = 60 * HF_NS_PER_S;

typedef struct {
    hf_push *push; /* NULL for other work. */
    hf_ingest_work work;
    void *work_context;
    bool deletes;
    size_t size_bytes;
    int64_t arrived_ms;
    hf_ingest_done done;
    void *context;
    hf_status status;
    hf_ack ack;
    hf_error error;
} job;

struct hf_ingest {
    hf_store *store;
    hf_bounds bounds;
    bool replays;
    _Atomic int64_t replayed_ms;
    hf_shares *shares;
    hf_upkeep *upkeep; /* These two are the thread's own. */
    hf_roller *roller;
    GThread *thread;
    GAsyncQueue *queue; /* Of jobs; the hf_ingest itself stands for "stop", and the roller for "collect". */
    hf_ingest_health health;
    int64_t complain_at_ns;
    GMutex changed_lock;
    GArray *changed; /* NULL while nobody asks for them. */
};

static bool is_refusal(const job *j) {
    if (!j->push) return false;
    return j->status == HF_ERR_MISMATCH || j->status == HF_ERR_MALFORMED || j->status == HF_ERR_LIMIT;
}

static hf_status apply_group(hf_writer *writer, const GPtrArray *group, GArray *changed, hf_error *error) {
    const hf_status status = hf_writer_begin(writer, error);
    if (status) return status;
    for (guint i = 0; i < group->len; i++) {
        job *j = group->pdata[i];
        j->status = j->push ? hf_ingest_apply(&j->ack, writer, j->push, j->arrived_ms, &j->error)
                            : j->work(j->work_context, writer, changed, &j->error);
        if (!j->status && j->push && j->ack.result == HF_ACK_APPLIED)
            g_array_append_vals(changed, j->push->identity.instance_id, 1);
        if (!j->status || is_refusal(j)) continue;
        hf_writer_abort(writer);
        *error = j->error;
        return j->status;
    }
    return hf_writer_commit(writer, error);
}

static void note_changed(hf_ingest *ingest, const GArray *changed) {
    g_mutex_lock(&ingest->changed_lock);
    if (ingest->changed && ingest->changed->len > MAX_CHANGED_IDS) g_clear_pointer(&ingest->changed, g_array_unref);
    if (ingest->changed) g_array_append_vals(ingest->changed, changed->data, changed->len);
    g_mutex_unlock(&ingest->changed_lock);
}

GArray *hf_ingest_take_changed(hf_ingest *ingest) {
    g_mutex_lock(&ingest->changed_lock);
    GArray *changed = ingest->changed;
    ingest->changed = g_array_new(false, false, HF_INSTANCE_ID_BYTES);
    g_mutex_unlock(&ingest->changed_lock);
    return changed;
}

const hf_ingest_health *hf_ingest_peek_health(const hf_ingest *ingest) { return &ingest->health; }

static void report_failure(hf_ingest *ingest, const hf_error *error) {
    if (hf_clock_mono_ns() < ingest->complain_at_ns) return;
    ingest->complain_at_ns = hf_clock_mono_ns() + COMPLAIN_EVERY_NS;
    fprintf(stderr, "heapfleet: cannot store pushes, so agents keep them for now: %s\n", error->message);
}

/* Even a duplicate is answered only after the commit, since its original may be in the same group. */
static void commit_group(hf_ingest *ingest, hf_writer *writer, GPtrArray *group) {
    hf_error error;
    const int64_t began_ns = hf_clock_mono_ns();
    g_autoptr(GArray) changed = g_array_new(false, false, HF_INSTANCE_ID_BYTES);
    const hf_status status = apply_group(writer, group, changed, &error);
    hf_latency_add(&ingest->health.commits, hf_clock_mono_ns() - began_ns);
    if (status) report_failure(ingest, &error);
    if (status)
        ingest->health.failed_commits++;
    else
        note_changed(ingest, changed);
    for (guint i = 0; i < group->len; i++) {
        job *j = group->pdata[i];
        atomic_fetch_sub(&ingest->health.queued_bytes, j->size_bytes);
        if (j->push) hf_shares_return(ingest->shares, j->push->identity.service, j->size_bytes);
        if (j->deletes || j->status == HF_ERR_LIMIT) hf_upkeep_hasten(ingest->upkeep);
        j->done(j->context, status ? status : j->status, &j->ack, status ? &error : &j->error);
        hf_push_free(j->push);
    }
    g_ptr_array_set_size(group, 0);
}

/* Takes what arrived during the last commit, or waits for one push. Until `gather_until_ns` it then takes more, for as
 * long as they keep coming. It naps meanwhile, which spares each of them a wake-up. Returns false when told to stop. */
static bool take_group(GPtrArray *group, hf_ingest *ingest, int64_t wait_ns, int64_t gather_until_ns) {
    size_t group_bytes = 0;
    void *next = g_async_queue_timeout_pop(ingest->queue, (guint64)MAX(wait_ns, 0) / 1000);
    while (next && next != ingest && next != ingest->roller) {
        g_ptr_array_add(group, next);
        group_bytes += ((job *)next)->size_bytes;
        if (group_bytes >= MAX_GROUP_BYTES) return true;
        next = g_async_queue_try_pop(ingest->queue);
        if (next || group->len >= AMPLE_GROUP || hf_clock_mono_ns() >= gather_until_ns) continue;
        g_usleep(NAP_US);
        next = g_async_queue_try_pop(ingest->queue);
    }
    return next != ingest;
}

static gpointer run(gpointer context) {
    hf_ingest *ingest = context;
    hf_writer *writer = hf_writer_new(ingest->store);
    if (ingest->replays) hf_writer_admit_all(writer);
    hf_upkeep *upkeep = ingest->upkeep = hf_upkeep_new(ingest->store, writer, &ingest->bounds, &ingest->health);
    hf_roller *roller = ingest->roller = hf_roller_new(ingest->store, ingest->queue, &ingest->health);
    g_autoptr(GPtrArray) group = g_ptr_array_new_with_free_func(g_free);
    int64_t gather_until_ns = 0;
    for (bool going = true; going;) {
        if (!hf_roller_is_busy(roller))
            hf_upkeep_run(upkeep, ingest->replays ? MIN(ingest->replayed_ms, hf_clock_unix_ms()) : hf_clock_unix_ms());
        hf_upkeep_measure(upkeep);
        hf_roller_start_if_due(roller);
        const int64_t due_ns = hf_roller_is_busy(roller) ? hf_clock_mono_ns() + HF_NS_PER_S
                                                         : MIN(hf_roller_due_ns(roller), hf_upkeep_due_ns(upkeep));
        going = take_group(group, ingest, due_ns - hf_clock_mono_ns(), MIN(due_ns, gather_until_ns));
        gather_until_ns = group->len >= BUSY_GROUP ? hf_clock_mono_ns() + GATHER_NS : 0;
        if (group->len) commit_group(ingest, writer, group);
        hf_roller_collect(roller, writer);
    }
    hf_roller_free(roller, writer);
    hf_upkeep_free(upkeep);
    hf_writer_free(writer);
    return NULL;
}

hf_ingest *hf_ingest_start(hf_store *store, const hf_bounds *bounds, bool replays) {
    hf_ingest *ingest = g_new0(hf_ingest, 1);
    ingest->store = store;
    ingest->bounds = *bounds;
    ingest->replays = replays;
    ingest->shares = hf_shares_new(MAX_QUEUED_BYTES);
    g_mutex_init(&ingest->changed_lock);
    ingest->queue = g_async_queue_new();
    ingest->thread = g_thread_new("writer", run, ingest);
    return ingest;
}

static hf_status submit(void *self, hf_push *push, const uint8_t *body, size_t size_bytes, hf_ingest_done done,
                        void *context, hf_error *error) {
    hf_ingest *ingest = self;
    (void)body;
    size_bytes = MAX(size_bytes, MIN_JOB_BYTES);
    const hf_status status = ingest->health.is_full
                                 ? hf_fail(error, HF_ERR_FULL, "the store is at the server's --max-disk")
                                 : hf_shares_take(ingest->shares, push->identity.service, size_bytes, error);
    if (status) {
        hf_push_free(push);
        return status;
    }
    atomic_fetch_add(&ingest->health.queued_bytes, size_bytes);
    job *j = g_new(job, 1);
    *j = (job){
        .push = push, .size_bytes = size_bytes, .arrived_ms = hf_clock_unix_ms(), .done = done, .context = context};
    g_async_queue_push(ingest->queue, j);
    return HF_OK;
}

hf_status hf_ingest_run(hf_ingest *ingest, hf_ingest_work work, void *context, size_t size_bytes, bool deletes,
                        hf_error *error) {
    g_autoptr(GAsyncQueue) done = g_async_queue_new();
    hf_waiter waiter = {done, .ack = &(hf_ack){0}, .error = error};
    atomic_fetch_add(&ingest->health.queued_bytes, size_bytes);
    job *j = g_new(job, 1);
    *j = (job){NULL, work, context, deletes, size_bytes, .done = hf_waiter_wake, .context = &waiter};
    g_async_queue_push(ingest->queue, j);
    g_async_queue_pop(done);
    return waiter.status;
}

typedef struct {
    const char *name;
    uint64_t instances;
    bool is_unknown;
    hf_error *error;
} deletion;

static hf_status apply_deletion(void *context, hf_writer *writer, GArray *changed, hf_error *error) {
    deletion *d = context;
    (void)changed;
    const hf_status status = hf_writer_delete_service(&d->instances, writer, d->name, error);
    d->is_unknown = status == HF_ERR_NOT_FOUND;
    if (d->is_unknown) *d->error = *error;
    return d->is_unknown ? HF_OK : status;
}

static hf_status delete_service(uint64_t *out_instances, void *self, const char *name, hf_error *error) {
    deletion d = {name, .error = error};
    const hf_status status = hf_ingest_run(self, apply_deletion, &d, 0, true, error);
    *out_instances = d.instances;
    return !status && d.is_unknown ? HF_ERR_NOT_FOUND : status;
}

static hf_status find(hf_standing *out, void *self, const char *service, const uint8_t id[HF_INSTANCE_ID_BYTES],
                      hf_error *error) {
    (void)service;
    return hf_standing_read(out, ((hf_ingest *)self)->store, id, error);
}

hf_intake hf_ingest_intake(hf_ingest *ingest) { return (hf_intake){ingest, submit, find, delete_service}; }

void hf_ingest_set_replayed(hf_ingest *ingest, int64_t time_ms) { ingest->replayed_ms = time_ms; }

void hf_ingest_stop(hf_ingest *ingest) {
    g_async_queue_push(ingest->queue, ingest);
    g_thread_join(ingest->thread);
    g_async_queue_unref(ingest->queue);
    g_clear_pointer(&ingest->changed, g_array_unref);
    g_mutex_clear(&ingest->changed_lock);
    hf_shares_free(ingest->shares);
    g_free(ingest);
}
