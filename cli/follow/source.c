#include "cli/follow/source.h"

#include <stdatomic.h>

#include "base/clock.h"
#include "cli/complaints.h"
#include "cli/follow/tail.h"
#include "formats/gc_log.h"

enum { LAST_PIECES = 16, FULL_WAIT_US = 20000, PATIENCE_US = 5000000, TRICKLE_BYTES = 4096 };

struct hf_source {
    GMutex lock;
    GQueue feeds; /* One for each log that the path has held, until it is delivered. The last is being read. */
    GThread *thread;
    atomic_bool must_stop, has_ended, has_failed;

    /* Only for the thread. */
    const hf_identity *identity;
    const char *path;
    hf_tail tail;
    hf_file_complaints bad;
    uint64_t told_bad_lines;
    hf_gc_log log;
    hf_feed *feed;
    int64_t first_record_ns;
};

/* A replay can outrun a sound server for a moment. Beyond that the pipe's writer must not wait. */
static void make_room(hf_source *source) {
    for (int waited_us = 0; !source->has_failed && waited_us < PATIENCE_US; waited_us += FULL_WAIT_US) {
        g_usleep(FULL_WAIT_US);
        if (!hf_feed_is_full(source->feed)) return;
    }
    if (!atomic_exchange(&source->has_failed, true))
        hf_say("%s: %d records wait for the server; the oldest are dropped", source->bad.name, HF_MAX_FEED_RECORDS);
    hf_feed_shed(source->feed);
}

static void add_record(void *context, const hf_gc_record *record, uint64_t digest) {
    hf_source *source = context;
    if (!source->first_record_ns) source->first_record_ns = hf_clock_mono_ns();
    if (source->tail.is_stream && hf_feed_is_full(source->feed)) make_room(source);
    hf_feed_add(source->feed, record, digest, source->bad.complaints.count - source->told_bad_lines);
    source->told_bad_lines = source->bad.complaints.count;
}

static void begin_log(hf_source *source, bool is_new) {
    hf_file_complaints_init(&source->bad, source->path);
    hf_gc_log_init(&source->log, HF_DIALECT_ANY, &source->bad.complaints, add_record, source);
    source->told_bad_lines = 0;
    source->feed = hf_feed_new(source->identity, is_new);
    g_mutex_lock(&source->lock);
    g_queue_push_tail(&source->feeds, source->feed);
    g_mutex_unlock(&source->lock);
}

static void end_log(hf_source *source, bool is_whole) {
    if (is_whole) hf_gc_log_finish(&source->log);
    hf_gc_log_fini(&source->log);
    hf_feed_catch_up(source->feed);
}

/* A busy pipe may never fall silent. Unlike a replay, it comes a few lines at a time. */
static bool is_live_stream(const hf_source *source) {
    return source->tail.is_stream && source->tail.size_bytes < TRICKLE_BYTES && source->first_record_ns &&
           (uint64_t)(hf_clock_mono_ns() - source->first_record_ns) > source->identity->push_interval_ns;
}

static void take_event(hf_source *source, hf_tail_event event) {
    if (event == HF_TAIL_DATA) hf_gc_log_feed(&source->log, source->tail.data, source->tail.size_bytes);
    if (event == HF_TAIL_IDLE || is_live_stream(source)) hf_feed_catch_up(source->feed);
    if (event != HF_TAIL_NEW_LOG && event != HF_TAIL_REPLACED) return;
    end_log(source, event == HF_TAIL_NEW_LOG);
    begin_log(source, event == HF_TAIL_NEW_LOG);
}

static void *read_logs(void *context) {
    hf_source *source = context;
    hf_tail_event event = HF_TAIL_IDLE;
    hf_status status = HF_OK;
    for (int left = LAST_PIECES; left && event != HF_TAIL_END;) {
        const bool must_stop = source->must_stop, was_failing = status;
        left -= must_stop;
        if (!source->tail.is_stream && hf_feed_is_full(source->feed)) {
            g_usleep(FULL_WAIT_US);
            continue;
        }
        hf_error error;
        status = hf_tail_next(&event, &source->tail, &error);
        if (status && !was_failing) hf_say("%s: %s", source->bad.name, error.message);
        if (!status) take_event(source, event);
        if ((status && source->tail.is_stream) || (must_stop && event == HF_TAIL_IDLE)) break;
    }
    end_log(source, event == HF_TAIL_END);
    if (!source->first_record_ns) hf_say("warning: %s had no collection of Mono's or OpenJ9's", source->bad.name);
    if (status) source->has_failed = true;
    source->has_ended = true;
    return NULL;
}

hf_status hf_source_start(hf_source **out, const hf_identity *identity, const char *path, hf_error *error) {
    g_autofree hf_source *source = g_new0(hf_source, 1);
    const hf_status status = hf_tail_open(&source->tail, path, error);
    if (status && status != HF_ERR_NOT_FOUND) return status;
    if (status) hf_say("%s does not exist yet; waiting for it", path);
    g_mutex_init(&source->lock);
    source->identity = identity;
    source->path = path;
    begin_log(source, false);
    source->thread = g_thread_new("follow", read_logs, source);
    *out = g_steal_pointer(&source);
    return HF_OK;
}

void hf_source_stop(hf_source *source) {
    source->must_stop = true;
    if (source->thread) g_thread_join(g_steal_pointer(&source->thread));
}

void hf_source_free(hf_source *source) {
    hf_source_stop(source);
    hf_tail_close(&source->tail);
    g_queue_clear_full(&source->feeds, (GDestroyNotify)hf_feed_free);
    g_mutex_clear(&source->lock);
    g_free(source);
}

bool hf_source_has_ended(hf_source *source) { return source->has_ended; }
bool hf_source_has_failed(hf_source *source) { return source->has_failed; }

hf_feed *hf_source_peek_news(hf_source *source) {
    g_mutex_lock(&source->lock);
    while (source->feeds.length > 1 && !hf_feed_has_news(g_queue_peek_head(&source->feeds)))
        hf_feed_free(g_queue_pop_head(&source->feeds));
    hf_feed *oldest = g_queue_peek_head(&source->feeds);
    g_mutex_unlock(&source->lock);
    return hf_feed_has_news(oldest) ? oldest : NULL;
}
