#include "cli/follow/feed.h"

#include "base/clock.h"
#include "formats/gc_slot.h"

/* Delivered records are kept a while, in case the slot turns out to be another log's. */
enum { KEPT_RECORDS = 1024 };

typedef struct {
    hf_gc_record record;
    uint64_t digest, bad_lines;
} entry;

struct hf_feed {
    GMutex lock;
    GArray *entries; /* The last of the trail's. */
    hf_gc_trail trail;
    int64_t added_unix_ns;
    bool is_caught_up;

    /* Only for the thread that delivers. */
    hf_identity identity;
    uint64_t settled; /* Records that need no delivery. */
    unsigned slot;
    bool is_new, has_slot;
    bool is_in_backlog; /* What is still to be sent was in the log from the start. */
};

typedef enum { FREE, OTHER_LOG, THIS_LOG } tenant;

hf_feed *hf_feed_new(const hf_identity *identity, bool is_new) {
    hf_feed *feed = g_new(hf_feed, 1);
    *feed = (hf_feed){.entries = g_array_new(false, false, sizeof(entry)), .identity = *identity, .is_new = is_new};
    g_mutex_init(&feed->lock);
    return feed;
}

void hf_feed_free(hf_feed *feed) {
    g_mutex_clear(&feed->lock);
    g_array_unref(feed->entries);
    g_free(feed);
}

#define LOCKED(feed) G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&(feed)->lock)

static uint64_t dropped(const hf_feed *feed) { return feed->trail.count - feed->entries->len; }
static bool is_full(const hf_feed *feed) { return feed->entries->len >= HF_MAX_FEED_RECORDS; }

static const entry *entry_at(const hf_feed *feed, uint64_t sequence) {
    return &g_array_index(feed->entries, entry, sequence - dropped(feed) - 1);
}

void hf_feed_add(hf_feed *feed, const hf_gc_record *record, uint64_t digest, uint64_t bad_lines) {
    LOCKED(feed);
    const entry added = {*record, digest, bad_lines};
    g_array_append_val(feed->entries, added);
    hf_gc_trail_add(&feed->trail, digest);
    feed->added_unix_ns = hf_clock_unix_ns();
}

bool hf_feed_is_full(hf_feed *feed) {
    LOCKED(feed);
    return is_full(feed);
}

void hf_feed_shed(hf_feed *feed) {
    LOCKED(feed);
    g_array_remove_range(feed->entries, 0, feed->entries->len / 10);
}

void hf_feed_catch_up(hf_feed *feed) {
    LOCKED(feed);
    feed->is_caught_up = true;
}

bool hf_feed_has_news(hf_feed *feed) {
    LOCKED(feed);
    return feed->trail.count > feed->settled;
}

bool hf_feed_is_ready(hf_feed *feed) {
    LOCKED(feed);
    return feed->trail.count > feed->settled && (feed->is_caught_up || is_full(feed));
}

hf_status hf_feed_ask(hf_ack *out, hf_client *client, const hf_identity *identity, hf_error *error) {
    const hf_push question = hf_gc_slot_question(identity);
    return hf_client_push_once(out, client, &question, error);
}

static tenant tenant_of(hf_feed *feed, const hf_ack *ack) {
    LOCKED(feed);
    const uint64_t theirs = ack->last_sequence;
    if (!theirs) return FREE;
    if (feed->is_new) return OTHER_LOG;
    if (theirs > dropped(feed) && theirs <= feed->trail.count)
        return entry_at(feed, theirs)->digest == hf_gc_slot_digest(ack) ? THIS_LOG : OTHER_LOG;
    return hf_gc_slot_agrees(ack, &feed->trail) ? THIS_LOG : OTHER_LOG;
}

/* Keeps the slot that it has. Else it takes the latest that has this log, or the first that is free. */
static hf_status find_slot(hf_ack *out, hf_feed *feed, hf_client *client, hf_error *error) {
    unsigned chosen = HF_MAX_GC_SLOTS;
    for (unsigned slot = feed->slot; slot < HF_MAX_GC_SLOTS; slot++) {
        hf_ack ack;
        hf_status status = hf_gc_slot_name(&feed->identity, &feed->trail, slot, error);
        if (!status) status = hf_feed_ask(&ack, client, &feed->identity, error);
        if (status) return status;
        const tenant found = tenant_of(feed, &ack);
        if (found == THIS_LOG || (found == FREE && chosen == HF_MAX_GC_SLOTS)) {
            chosen = slot;
            *out = ack;
        }
        if (found == FREE || (found == THIS_LOG && feed->has_slot && slot == feed->slot)) break;
    }
    const hf_status status = hf_gc_slot_name(&feed->identity, &feed->trail, chosen, error);
    if (status) return status;
    feed->slot = chosen;
    feed->has_slot = true;
    feed->is_new = false;
    return HF_OK;
}

static void settle(hf_feed *feed, uint64_t sequence) {
    feed->settled = sequence;
    if (sequence > dropped(feed) + 2 * (uint64_t)KEPT_RECORDS)
        g_array_remove_range(feed->entries, 0, (guint)(sequence - dropped(feed) - KEPT_RECORDS));
}

/* False if the server has all that has been read. */
static bool gather(hf_push *push, hf_gc_sum *sum, hf_cursor *cursor, hf_feed *feed, const hf_ack *had) {
    LOCKED(feed);
    if (had->last_sequence >= feed->trail.count) {
        settle(feed, feed->trail.count);
        return false;
    }
    *push = (hf_push){.identity = feed->identity, .first_sequence = MAX(had->last_sequence, dropped(feed)) + 1};
    uint64_t sequence = MAX(push->first_sequence, dropped(feed) + KEPT_RECORDS + 1) - KEPT_RECORDS;
    for (; sequence < push->first_sequence; sequence++) hf_gc_sum_follow(sum, &entry_at(feed, sequence)->record);
    for (; sequence <= feed->trail.count; sequence++) {
        hf_gc_sum_add(sum, &entry_at(feed, sequence)->record);
        push->loss.bad_calls += entry_at(feed, sequence)->bad_lines;
    }
    hf_gc_sum_finish(sum);
    if (!had->last_sequence) feed->is_in_backlog = true;
    hf_gc_slot_compose(push, cursor, sum, &feed->trail, had, feed->is_in_backlog ? HF_GC_UNDATED : HF_GC_SINCE,
                       feed->added_unix_ns);
    if (feed->is_caught_up) feed->is_in_backlog = false;
    return true;
}

/* Asking first also tells the fate of a push whose answer was lost. */
hf_status hf_feed_deliver(hf_feed *feed, hf_client *client, hf_error *error) {
    hf_ack ack = {0};
    hf_push push;
    hf_gc_sum sum = {0};
    hf_cursor cursor;
    hf_status status = find_slot(&ack, feed, client, error);
    if (status || !gather(&push, &sum, &cursor, feed, &ack)) return status;
    status = hf_client_push_once(&ack, client, &push, error);
    LOCKED(feed);
    if (!status && ack.result == HF_ACK_APPLIED) settle(feed, push.last_sequence);
    return status;
}
