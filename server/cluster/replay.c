#include "cluster/replay.h"

#include <stdio.h>

#include "base/clock.h"
#include "cluster/batch.h"
#include "cluster/holder.h"
#include "cluster/wishes.h"

enum { MAX_BATCH_BYTES = 8 << 20, MAX_BATCH_ITEMS = 4096 };
enum {
    TICK_MS = 250,
    QUIET_MS = 3000,      /* A stream with no newer entry gets a mark, to tell silence from a broken link. */
    MARK_AGAIN_MS = 500,  /* A mark may be lost. */
    CAUGHT_UP_MS = 10000, /* Also how long the server that logged a push waits to hear of it. */
    SAVE_MS = 30000,      /* For bookmarks that only marks have moved. */
    ORPHANED_MS = 10000,  /* By then, a deletion that lacks an entry has lost the server that was logging it. */
};

typedef struct {
    hf_log_feed *feed; /* NULL if no partition of the stream is held. */
    int64_t mark_at_ns;
    uint64_t read_sequence, passed_token; /* Under the lock. The token is of this server's latest mark. */
} lane;

struct hf_replay {
    hf_holder holder;
    hf_partitions held;
    hf_ingest *ingest;
    lane lanes[HF_PUSH_STREAMS];
    hf_subscription *listening[HF_PARTITION_COUNT];
    GAsyncQueue *bell;
    GThread *thread;
    GArray *deletions; /* As last saved, or NULL. */
    int64_t save_at_ns, mend_at_ns;
    _Atomic uint64_t last_token;
    atomic_bool is_ending;

    GMutex lock;
    GCond advanced;
    hf_bookmarks bookmarks; /* Only the thread writes them. */
};

static bool holds(const hf_replay *replay, unsigned partition) { return hf_partitions_have(replay->held, partition); }

static int64_t complete_ms(const hf_replay *replay, hf_partitions among) {
    int64_t time_ms = INT64_MAX;
    for (unsigned partition = 0; partition < HF_PARTITION_COUNT; partition++)
        if (hf_partitions_have(replay->held & among, partition))
            time_ms = MIN(time_ms, replay->bookmarks.partitions[partition].complete_ms);
    return time_ms;
}

static void send_mark(hf_replay *replay, unsigned stream) {
    const hf_entry mark = hf_entry_make(replay->holder.streams, HF_ENTRY_MARK, ++replay->last_token);
    g_autoptr(GBytes) encoded = hf_entry_encode(&mark);
    hf_log_feed_send(replay->lanes[stream].feed, encoded);
}

static void mark_quiet_streams(hf_replay *replay) {
    for (unsigned stream = 0; stream < HF_PUSH_STREAMS; stream++) {
        lane *l = &replay->lanes[stream];
        if (!l->feed || hf_clock_mono_ns() < l->mark_at_ns) continue;
        if (l->passed_token && hf_clock_unix_ms() - complete_ms(replay, hf_stream_partitions(stream)) < QUIET_MS)
            continue;
        l->mark_at_ns = hf_clock_mono_ns() + MARK_AGAIN_MS * HF_NS_PER_MS;
        send_mark(replay, stream);
    }
}

static bool is_orphaned(const hf_replay *replay, const hf_deletion *deletion) {
    for (unsigned stream = 0; stream < HF_PUSH_STREAMS; stream++)
        if (replay->lanes[stream].passed_token && !deletion->sequences[stream] &&
            complete_ms(replay, hf_stream_partitions(stream)) > deletion->time_ms + ORPHANED_MS)
            return true;
    return false;
}

/* Or the service's pushes would be skipped for ever. */
static void finish_deletions(hf_replay *replay) {
    if (!replay->deletions || hf_clock_mono_ns() < replay->mend_at_ns) return;
    replay->mend_at_ns = hf_clock_mono_ns() + QUIET_MS * HF_NS_PER_MS;
    hf_streams *streams = replay->holder.streams;
    for (guint i = 0; i < replay->deletions->len; i++) {
        const hf_deletion *deletion = &g_array_index(replay->deletions, hf_deletion, i);
        if (!is_orphaned(replay, deletion)) continue;
        g_autoptr(GBytes) encoded = hf_deletion_encode(deletion);
        for (unsigned stream = 0; stream < HF_PUSH_STREAMS; stream++)
            hf_streams_send(streams, stream, encoded,
                            hf_outcome_subject(streams, streams->origin, HF_NEWS_RECEIPT, 0).text);
    }
}

/* False if an entry was taken and could not be added, after which the batch must be the last. */
static bool fill(hf_batch *batch, hf_replay *replay) {
    for (bool has_more = true;
         has_more && batch->size_bytes < MAX_BATCH_BYTES && batch->items->len < MAX_BATCH_ITEMS;) {
        has_more = false;
        for (unsigned stream = 0; stream < HF_PUSH_STREAMS; stream++) {
            hf_fed fed;
            if (!replay->lanes[stream].feed || !hf_log_feed_take(&fed, replay->lanes[stream].feed)) continue;
            if (!hf_batch_add(batch, replay->holder.streams, stream, fed)) return false;
            has_more = true;
        }
    }
    return true;
}

/* The writer says why it fails. Meanwhile the log keeps the pushes. */
static bool apply_patiently(hf_batch *batch, hf_replay *replay) {
    const bool must_save = hf_clock_mono_ns() >= replay->save_at_ns;
    while (hf_ingest_peek_health(replay->ingest)->is_full ||
           hf_batch_apply(batch, replay->ingest, &replay->bookmarks, must_save, &(hf_error){0})) {
        if (replay->is_ending) return false;
        g_usleep(TICK_MS * 1000UL);
    }
    if (!batch->deletions) return true;
    replay->save_at_ns = hf_clock_mono_ns() + SAVE_MS * HF_NS_PER_MS;
    g_clear_pointer(&replay->deletions, g_array_unref);
    replay->deletions = g_steal_pointer(&batch->deletions);
    return true;
}

static bool is_own_mark(const hf_replay *replay, const hf_entry *entry) {
    return entry->kind == HF_ENTRY_MARK && entry->token && g_str_equal(entry->origin, replay->holder.streams->origin);
}

static void listen_for(hf_replay *replay, unsigned stream) {
    for (unsigned partition = stream * HF_STREAM_PARTITIONS; hf_stream_of(partition) == stream; partition++)
        if (holds(replay, partition) && !replay->listening[partition])
            replay->listening[partition] = hf_holder_listen(&replay->holder, partition);
}

static void announce(hf_replay *replay, const hf_batch *batch) {
    const hf_batch_item *first = (const hf_batch_item *)batch->items->data, *end = first + batch->items->len;
    if (batch->lost & replay->held)
        fprintf(stderr,
                "heapfleet: some of the log is gone unread, so answers will say that partitions %s have a gap\n",
                hf_partitions_format(batch->lost & replay->held).text);
    for (const hf_batch_item *item = first; item < end; item++)
        if (is_own_mark(replay, &item->entry)) listen_for(replay, item->stream);

    g_mutex_lock(&replay->lock);
    replay->bookmarks = batch->bookmarks;
    for (const hf_batch_item *item = first; item < end; item++) {
        lane *l = &replay->lanes[item->stream];
        l->read_sequence = item->fed.position.sequence;
        if (is_own_mark(replay, &item->entry)) l->passed_token = MAX(l->passed_token, item->entry.token);
    }
    g_cond_broadcast(&replay->advanced);
    g_mutex_unlock(&replay->lock);

    hf_ingest_set_replayed(replay->ingest, complete_ms(replay, HF_ALL_PARTITIONS));
    for (const hf_batch_item *item = first; item < end; item++)
        if (item->wants_state) hf_wish_for_state(replay->holder.streams, item->push);
    const int64_t awaited_ms = hf_clock_unix_ms() - CAUGHT_UP_MS;
    for (const hf_batch_item *item = first; item < end; item++)
        if (item->outcome && (replay->lanes[item->stream].passed_token || item->entry.time_ms > awaited_ms))
            hf_outcome_send(replay->holder.streams, item->entry.origin, item->entry.token, item->outcome);
}

/* If this fails, the next start reads some marks again. */
static void save_bookmarks(hf_replay *replay) {
    hf_batch empty;
    hf_batch_init(&empty, replay->held);
    hf_batch_apply(&empty, replay->ingest, &replay->bookmarks, true, &(hf_error){0});
    hf_batch_fini(&empty);
}

static gpointer run(gpointer context) {
    hf_replay *replay = context;
    for (bool going = true; going && !replay->is_ending;) {
        mark_quiet_streams(replay);
        finish_deletions(replay);
        hf_batch batch;
        hf_batch_init(&batch, replay->held);
        going = fill(&batch, replay);
        if (!batch.items->len)
            g_async_queue_timeout_pop(replay->bell, TICK_MS * 1000UL);
        else if (apply_patiently(&batch, replay))
            announce(replay, &batch);
        hf_batch_fini(&batch);
    }
    save_bookmarks(replay);
    return NULL;
}

static void open_lane(hf_replay *replay, unsigned stream) {
    uint64_t after = UINT64_MAX;
    hf_position furthest = {0};
    for (unsigned partition = stream * HF_STREAM_PARTITIONS; hf_stream_of(partition) == stream; partition++) {
        const hf_position position = replay->bookmarks.partitions[partition].position;
        if (holds(replay, partition)) after = MIN(after, position.sequence);
        if (position.sequence > furthest.sequence) furthest = position;
    }
    replay->lanes[stream] =
        (lane){hf_log_feed_new(replay->holder.streams, stream, after, furthest, replay->bell), .read_sequence = after};
}

hf_replay *hf_replay_start(hf_streams *streams, hf_partitions held, const hf_bookmarks *bookmarks, hf_store *store,
                           hf_ingest *ingest) {
    hf_replay *replay = g_new(hf_replay, 1);
    *replay = (hf_replay){{streams, store}, held, ingest, .bell = g_async_queue_new(), .bookmarks = *bookmarks};
    g_mutex_init(&replay->lock);
    g_cond_init(&replay->advanced);
    hf_ingest_set_replayed(ingest, complete_ms(replay, HF_ALL_PARTITIONS));
    for (unsigned stream = 0; stream < HF_PUSH_STREAMS; stream++)
        if (held & hf_stream_partitions(stream)) open_lane(replay, stream);
    replay->thread = g_thread_new("replay", run, replay);
    return replay;
}

void hf_replay_stop(hf_replay *replay) {
    replay->is_ending = true;
    hf_log_feed_ring(replay->bell);
    g_thread_join(replay->thread);
    for (unsigned partition = 0; partition < HF_PARTITION_COUNT; partition++)
        hf_subscription_free(replay->listening[partition]);
    for (unsigned stream = 0; stream < HF_PUSH_STREAMS; stream++) hf_log_feed_free(replay->lanes[stream].feed);
    g_clear_pointer(&replay->deletions, g_array_unref);
    g_async_queue_unref(replay->bell);
    g_cond_clear(&replay->advanced);
    g_mutex_clear(&replay->lock);
    g_free(replay);
}

hf_partition_state hf_replay_state(hf_replay *replay, unsigned partition) {
    if (!holds(replay, partition)) return (hf_partition_state){0};
    const lane *l = &replay->lanes[hf_stream_of(partition)];
    const uint64_t head = hf_log_feed_head(l->feed);
    g_mutex_lock(&replay->lock);
    const hf_bookmark *bookmark = &replay->bookmarks.partitions[partition];
    const hf_partition_state state = {.is_held = true,
                                      .is_caught_up =
                                          l->passed_token && hf_clock_unix_ms() - bookmark->complete_ms < CAUGHT_UP_MS,
                                      .complete_ms = bookmark->complete_ms,
                                      .behind_messages = head - MIN(head, l->read_sequence),
                                      .lost_from_ms = bookmark->lost_from_ms,
                                      .lost_to_ms = bookmark->lost_to_ms};
    g_mutex_unlock(&replay->lock);
    return state;
}

/* Only a write proves where a stream ends: a leader that was cut off still answers questions for a while. */
hf_partitions hf_replay_catch_up(hf_replay *replay, hf_partitions wanted, int64_t timeout_ms) {
    const uint64_t earlier_token = replay->last_token;
    const int64_t deadline_us = g_get_monotonic_time() + timeout_ms * 1000;
    hf_partitions behind = wanted & replay->held;
    do {
        for (unsigned stream = 0; stream < HF_PUSH_STREAMS; stream++)
            if (behind & hf_stream_partitions(stream)) send_mark(replay, stream);
        const int64_t until_us = MIN(deadline_us, g_get_monotonic_time() + MARK_AGAIN_MS * 1000L);
        g_mutex_lock(&replay->lock);
        do {
            for (unsigned stream = 0; stream < HF_PUSH_STREAMS; stream++)
                if (replay->lanes[stream].passed_token > earlier_token) behind &= ~hf_stream_partitions(stream);
        } while (behind && g_cond_wait_until(&replay->advanced, &replay->lock, until_us));
        g_mutex_unlock(&replay->lock);
    } while (behind && g_get_monotonic_time() < deadline_us && !replay->holder.streams->is_stopping);
    return wanted & replay->held & ~behind;
}
