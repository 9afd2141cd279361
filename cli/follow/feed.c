#include "cli/follow/feed.h"

#include <inttypes.h>

#include "base/clock.h"
#include "formats/import.h"

/* Delivered records are kept a while, in case the slot turns out to be another log's. */
enum { KEPT_RECORDS = 1024, MAX_SLOTS = 100000, MAX_MARKS = 64 };

/* A cursor's words. Mark i is the digest of the first 2^i records, by which a reader that is behind knows the log. */
enum { CURSOR_BIRTH_UNIX_NS, CURSOR_AGE_NS, CURSOR_DIGEST, CURSOR_MARKS };

typedef struct {
    hf_sgen_record record;
    uint64_t digest, bad_lines;
} entry;

struct hf_feed {
    GMutex lock;
    GArray *entries; /* The last of `count`. */
    uint64_t count;
    uint64_t marks[MAX_MARKS];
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

static unsigned marks_in(uint64_t count) { return count ? g_bit_storage(count) : 0; }
static uint64_t dropped(const hf_feed *feed) { return feed->count - feed->entries->len; }
static bool is_full(const hf_feed *feed) { return feed->entries->len >= HF_MAX_FEED_RECORDS; }

static const entry *entry_at(const hf_feed *feed, uint64_t sequence) {
    return &g_array_index(feed->entries, entry, sequence - dropped(feed) - 1);
}

void hf_feed_add(hf_feed *feed, const hf_sgen_record *record, uint64_t digest, uint64_t bad_lines) {
    LOCKED(feed);
    const entry added = {*record, digest, bad_lines};
    g_array_append_val(feed->entries, added);
    if (!(feed->count & (feed->count + 1))) feed->marks[marks_in(feed->count)] = digest;
    feed->count++;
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
    return feed->count > feed->settled;
}

bool hf_feed_is_ready(hf_feed *feed) {
    LOCKED(feed);
    return feed->count > feed->settled && (feed->is_caught_up || is_full(feed));
}

/* A push past a gap that is not complete is never applied. */
hf_status hf_feed_ask(hf_ack *out, hf_client *client, const hf_identity *identity, hf_error *error) {
    const hf_push question = {.identity = *identity, .first_sequence = INT64_MAX, .last_sequence = INT64_MAX};
    return hf_client_push(out, client, &question, error);
}

static void name_slot(hf_feed *feed, unsigned slot) {
    g_autofree char *key = g_strdup_printf("followed sgen %016" PRIx64 " %u", feed->marks[0], slot);
    hf_import_derive_id(&feed->identity, key);
}

static tenant tenant_of(hf_feed *feed, const hf_ack *ack) {
    LOCKED(feed);
    const uint64_t theirs = ack->last_sequence;
    if (!theirs) return FREE;
    if (feed->is_new || ack->cursor.count != CURSOR_MARKS + marks_in(theirs)) return OTHER_LOG;
    if (theirs > dropped(feed) && theirs <= feed->count)
        return entry_at(feed, theirs)->digest == ack->cursor.words[CURSOR_DIGEST] ? THIS_LOG : OTHER_LOG;
    const unsigned mark = marks_in(MIN(theirs, feed->count)) - 1;
    return feed->marks[mark] == ack->cursor.words[CURSOR_MARKS + mark] ? THIS_LOG : OTHER_LOG;
}

/* Keeps the slot that it has. Else it takes the latest that has this log, or the first that is free. */
static hf_status find_slot(hf_ack *out, hf_feed *feed, hf_client *client, hf_error *error) {
    unsigned chosen = MAX_SLOTS;
    for (unsigned slot = feed->slot; slot < MAX_SLOTS; slot++) {
        hf_ack ack;
        name_slot(feed, slot);
        const hf_status status = hf_feed_ask(&ack, client, &feed->identity, error);
        if (status) return status;
        const tenant found = tenant_of(feed, &ack);
        if (found == THIS_LOG || (found == FREE && chosen == MAX_SLOTS)) {
            chosen = slot;
            *out = ack;
        }
        if (found == FREE || (found == THIS_LOG && feed->has_slot && slot == feed->slot)) break;
    }
    if (chosen == MAX_SLOTS)
        return hf_fail(error, HF_ERR_LIMIT, "%d logs with these labels begin with the same collection", MAX_SLOTS);
    name_slot(feed, feed->slot = chosen);
    feed->has_slot = true;
    feed->is_new = false;
    return HF_OK;
}

static void settle(hf_feed *feed, uint64_t sequence) {
    feed->settled = sequence;
    if (sequence > dropped(feed) + 2 * (uint64_t)KEPT_RECORDS)
        g_array_remove_range(feed->entries, 0, (guint)(sequence - dropped(feed) - KEPT_RECORDS));
}

/* The instance is born at its first push. A log has no clock, so all that it held until then is at age zero. */
static void set_span(hf_push *push, hf_cursor *cursor, hf_feed *feed, const hf_ack *had) {
    if (!had->last_sequence) feed->is_in_backlog = true;
    const uint64_t birth_ns =
        had->last_sequence ? had->cursor.words[CURSOR_BIRTH_UNIX_NS] : (uint64_t)hf_clock_unix_ns();
    push->start_age_ns = push->end_age_ns = had->last_sequence ? had->cursor.words[CURSOR_AGE_NS] : 0;
    if (!feed->is_in_backlog)
        push->end_age_ns =
            MAX(push->start_age_ns + HF_NS_PER_MS, MAX((uint64_t)feed->added_unix_ns, birth_ns) - birth_ns);
    if (feed->is_caught_up) feed->is_in_backlog = false;
    cursor->words[CURSOR_BIRTH_UNIX_NS] = birth_ns;
    cursor->words[CURSOR_AGE_NS] = push->end_age_ns;
}

/* False if the server has all that has been read. */
static bool gather(hf_push *push, hf_sgen_sum *sum, hf_cursor *cursor, hf_feed *feed, const hf_ack *had) {
    LOCKED(feed);
    if (had->last_sequence >= feed->count) {
        settle(feed, feed->count);
        return false;
    }
    *push = (hf_push){.identity = feed->identity,
                      .first_sequence = MAX(had->last_sequence, dropped(feed)) + 1,
                      .last_sequence = feed->count,
                      .complete = true,
                      .gc = &sum->gc,
                      .cursor = cursor};
    uint64_t sequence = MAX(push->first_sequence, dropped(feed) + KEPT_RECORDS + 1) - KEPT_RECORDS;
    for (; sequence < push->first_sequence; sequence++) hf_sgen_sum_follow(sum, &entry_at(feed, sequence)->record);
    for (; sequence <= feed->count; sequence++) {
        hf_sgen_sum_add(sum, &entry_at(feed, sequence)->record);
        push->loss.bad_calls += entry_at(feed, sequence)->bad_lines;
    }
    hf_sgen_sum_finish(sum);
    set_span(push, cursor, feed, had);
    cursor->count = CURSOR_MARKS + marks_in(feed->count);
    cursor->words[CURSOR_DIGEST] = entry_at(feed, feed->count)->digest;
    memcpy(&cursor->words[CURSOR_MARKS], feed->marks, marks_in(feed->count) * sizeof *feed->marks);
    return true;
}

/* Asking first also tells the fate of a push whose answer was lost. */
hf_status hf_feed_deliver(hf_feed *feed, hf_client *client, hf_error *error) {
    hf_ack ack = {0};
    hf_push push;
    hf_sgen_sum sum = {0};
    hf_cursor cursor;
    hf_status status = find_slot(&ack, feed, client, error);
    if (status || !gather(&push, &sum, &cursor, feed, &ack)) return status;
    status = hf_client_push(&ack, client, &push, error);
    LOCKED(feed);
    if (!status && ack.result == HF_ACK_APPLIED) settle(feed, push.last_sequence);
    return status;
}
