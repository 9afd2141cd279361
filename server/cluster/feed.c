#include "cluster/feed.h"

#include <inttypes.h>
#include <xxhash.h>

#include "base/clock.h"
#include "cluster/entry.h"
#include "cluster/subscription.h"

enum { MAX_ASKED = 16, MAX_HELD_BYTES = 4 << 20, HELD_OVERHEAD_BYTES = 256 };
/* A question may go to a leader that is frozen, or find none. */
enum { RETRY_MS = 100, TICK_MS = 50, POLL_MS = 5000 };

struct hf_log_feed {
    hf_streams *streams;
    unsigned stream;
    GAsyncQueue *bell;
    char *inbox;
    hf_subscription *tail, *answers, *receipts;
    GThread *thread;

    GMutex lock;
    GCond changed;
    GHashTable *held; /* Sequence: GBytes. */
    size_t held_bytes;
    uint64_t next, head, expired;
    uint64_t asked;      /* All from `next` to this are held, or have been asked for. */
    unsigned open_count; /* Of questions. */
    int64_t advanced_ns; /* When the wait for `next` began. */
    hf_position furthest;
    bool is_doubted; /* It may not be the stream that `furthest` is of, so nothing is yielded. */
    bool was_denied; /* The leader has said that it lacks an entry. */
    bool starts_over, is_ending;
};

static uint64_t digest_of(GBytes *bytes) { return XXH3_64bits(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes)); }

static void *key_of(uint64_t sequence) { return GSIZE_TO_POINTER(sequence); } // NOLINT(performance-no-int-to-ptr)

static bool holds(const hf_log_feed *feed, uint64_t sequence) {
    return g_hash_table_contains(feed->held, key_of(sequence));
}

static bool is_waiting(const hf_log_feed *feed) { return feed->next <= feed->head && !holds(feed, feed->next); }

static void ask_next(hf_log_feed *feed) {
    if (holds(feed, ++feed->asked)) return;
    feed->open_count++;
    hf_streams_ask(feed->streams, feed->stream, feed->asked, feed->inbox);
}

static void ask_more(hf_log_feed *feed) {
    while (!feed->is_doubted && feed->asked < feed->head && feed->open_count < MAX_ASKED &&
           (feed->held_bytes < MAX_HELD_BYTES || feed->asked < feed->next))
        ask_next(feed);
}

static void ask_again(hf_log_feed *feed) {
    const uint64_t asked = feed->asked;
    feed->open_count = 0;
    feed->advanced_ns = hf_clock_mono_ns();
    for (feed->asked = feed->next - 1; feed->asked < asked && feed->open_count < MAX_ASKED;) ask_next(feed);
    ask_more(feed);
}

static void learn_head(hf_log_feed *feed, uint64_t sequence) {
    if (sequence <= feed->head) return;
    if (feed->next > feed->head) feed->advanced_ns = hf_clock_mono_ns();
    feed->head = sequence;
}

static void hold(hf_log_feed *feed, uint64_t sequence, GBytes *entry) {
    if (feed->is_doubted || sequence < feed->next || holds(feed, sequence)) return;
    g_hash_table_insert(feed->held, key_of(sequence), g_bytes_ref(entry));
    feed->held_bytes += g_bytes_get_size(entry) + HELD_OVERHEAD_BYTES;
    if (sequence == feed->next) hf_log_feed_ring(feed->bell);
}

static void carry_on(hf_log_feed *feed) {
    ask_more(feed);
    if (is_waiting(feed) || feed->is_doubted) g_cond_signal(&feed->changed);
}

static void on_tail(void *context, natsMsg *message) {
    hf_log_feed *feed = context;
    const uint64_t sequence = hf_streams_sequence_in(message);
    g_autoptr(GBytes) entry = g_bytes_new(natsMsg_GetData(message), (size_t)natsMsg_GetDataLength(message));
    g_mutex_lock(&feed->lock);
    learn_head(feed, sequence);
    if (sequence <= feed->asked + 1 && feed->held_bytes < MAX_HELD_BYTES) hold(feed, sequence, entry);
    carry_on(feed);
    g_mutex_unlock(&feed->lock);
}

static void on_answer(void *context, natsMsg *message) {
    hf_log_feed *feed = context;
    g_autoptr(GBytes) entry = NULL;
    const uint64_t sequence = hf_streams_read_answer(&entry, message);
    g_mutex_lock(&feed->lock);
    feed->was_denied |= !sequence;
    /* A denial leaves its question open, or a run of expired entries would be asked for to its end. */
    if (sequence && feed->open_count) feed->open_count--;
    if (sequence <= feed->head) hold(feed, sequence, entry);
    carry_on(feed);
    g_mutex_unlock(&feed->lock);
}

/* The subject ends with the last sequence that had been read when the entry was sent. */
static void on_receipt(void *context, natsMsg *message) {
    hf_log_feed *feed = context;
    const uint64_t sequence = hf_streams_read_receipt(message, NULL);
    const uint64_t read = g_ascii_strtoull(natsMsg_GetSubject(message) + strlen(feed->inbox) + 1, NULL, 10);
    g_mutex_lock(&feed->lock);
    feed->is_doubted |= sequence <= read;
    learn_head(feed, sequence);
    /* The entry itself is most likely on its way, so it is not asked for at once. */
    if (is_waiting(feed) || feed->is_doubted) g_cond_signal(&feed->changed);
    g_mutex_unlock(&feed->lock);
}

static void move_to(hf_log_feed *feed, uint64_t next) {
    g_hash_table_remove_all(feed->held);
    feed->held_bytes = 0;
    feed->next = next;
    feed->asked = next - 1;
    ask_again(feed);
}

/* A leader that was cut off may tell of an old end, so only a new entry's sequence proves that the stream has shrunk.
 */
static hf_status check_stream(bool *out_is_same, hf_log_feed *feed, hf_position furthest) {
    hf_error error;
    *out_is_same = true;
    if (!furthest.sequence) return hf_streams_inspect(&(hf_stream_extent){0}, feed->streams, feed->stream, &error);
    g_autoptr(GBytes) found = NULL;
    const hf_status status = hf_streams_read(&found, feed->streams, feed->stream, furthest.sequence, &error);
    if (!status) *out_is_same = digest_of(found) == furthest.digest;
    if (status != HF_ERR_FULL) return HF_OK;
    const hf_entry mark = hf_entry_make(feed->streams, HF_ENTRY_MARK, 0);
    g_autoptr(GBytes) encoded = hf_entry_encode(&mark);
    uint64_t sequence;
    if (feed->streams->is_stopping || hf_streams_append(&sequence, feed->streams, feed->stream, encoded, 0, &error))
        return HF_ERR_FULL;
    *out_is_same = false;
    return sequence <= furthest.sequence ? HF_OK : HF_ERR_FULL;
}

/* This and the next let go of the lock while they wait for NATS. */
static void settle_doubt(hf_log_feed *feed) {
    const hf_position furthest = feed->furthest;
    bool is_same;
    g_mutex_unlock(&feed->lock);
    const hf_status status = check_stream(&is_same, feed, furthest);
    if (status) g_usleep(RETRY_MS * 1000UL);
    g_mutex_lock(&feed->lock);
    if (status) return;
    feed->is_doubted = false;
    if (!is_same) {
        feed->starts_over = true;
        feed->furthest = (hf_position){0};
        feed->head = 1;
        feed->expired = 0;
    }
    move_to(feed, is_same ? feed->next : 1);
}

static void inspect(hf_log_feed *feed) {
    hf_stream_extent extent;
    g_mutex_unlock(&feed->lock);
    const hf_status status = hf_streams_inspect(&extent, feed->streams, feed->stream, &(hf_error){0});
    g_mutex_lock(&feed->lock);
    feed->was_denied = false;
    if (status) return;
    feed->is_doubted |= extent.last < feed->furthest.sequence;
    learn_head(feed, extent.last);
    feed->expired = MAX(extent.first, 1) - 1;
    if (extent.first > feed->next && !holds(feed, feed->next)) move_to(feed, extent.first);
    ask_more(feed);
}

static gpointer watch(gpointer context) {
    hf_log_feed *feed = context;
    int64_t poll_at_ns = 0;
    g_mutex_lock(&feed->lock);
    while (!feed->is_ending) {
        const int64_t now_ns = hf_clock_mono_ns();
        if (feed->is_doubted) {
            settle_doubt(feed);
        } else if (feed->stream == HF_NAMES_STREAM && now_ns >= poll_at_ns) {
            /* Marks show where the other streams end. This one keeps its entries too long for that. */
            poll_at_ns = now_ns + POLL_MS * HF_NS_PER_MS;
            inspect(feed);
        } else if (is_waiting(feed) && now_ns >= feed->advanced_ns + RETRY_MS * HF_NS_PER_MS) {
            if (feed->was_denied) inspect(feed);
            ask_again(feed);
        } else {
            const int64_t wait_ms = is_waiting(feed) ? TICK_MS : POLL_MS;
            g_cond_wait_until(&feed->changed, &feed->lock, g_get_monotonic_time() + wait_ms * 1000);
        }
    }
    g_mutex_unlock(&feed->lock);
    return NULL;
}

hf_log_feed *hf_log_feed_new(hf_streams *streams, unsigned stream, uint64_t after, hf_position furthest,
                             GAsyncQueue *bell) {
    hf_log_feed *feed = g_new(hf_log_feed, 1);
    *feed = (hf_log_feed){streams,
                          stream,
                          bell,
                          g_strdup_printf("_INBOX.%s.%u", streams->origin, stream),
                          .held = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_bytes_unref),
                          .next = after + 1,
                          .head = after,
                          .asked = after,
                          .furthest = furthest,
                          .is_doubted = furthest.sequence};
    g_mutex_init(&feed->lock);
    g_cond_init(&feed->changed);
    g_autofree char *receipts = g_strconcat(feed->inbox, ".*", NULL);
    natsConnection *connection = streams->connection;
    feed->answers = hf_subscription_new(connection, feed->inbox, NULL, on_answer, feed);
    feed->receipts = hf_subscription_new(connection, receipts, NULL, on_receipt, feed);
    feed->tail = hf_subscription_new(connection, hf_streams_subject(streams, "tail", stream).text, NULL, on_tail, feed);
    feed->thread = g_thread_new("feed", watch, feed);
    return feed;
}

void hf_log_feed_free(hf_log_feed *feed) {
    if (!feed) return;
    g_mutex_lock(&feed->lock);
    feed->is_ending = true;
    g_cond_signal(&feed->changed);
    g_mutex_unlock(&feed->lock);
    g_thread_join(feed->thread);
    hf_subscription_free(feed->tail);
    hf_subscription_free(feed->receipts);
    hf_subscription_free(feed->answers);
    g_hash_table_unref(feed->held);
    g_cond_clear(&feed->changed);
    g_mutex_clear(&feed->lock);
    g_free(feed->inbox);
    g_free(feed);
}

bool hf_log_feed_take(hf_fed *out, hf_log_feed *feed) {
    void *bytes;
    g_mutex_lock(&feed->lock);
    const bool is_here = !feed->is_doubted && g_hash_table_steal_extended(feed->held, key_of(feed->next), NULL, &bytes);
    if (is_here) {
        *out = (hf_fed){bytes, {feed->next, digest_of(bytes)}, feed->starts_over};
        if (feed->next > feed->furthest.sequence) feed->furthest = out->position;
        feed->starts_over = false;
        feed->held_bytes -= g_bytes_get_size(bytes) + HELD_OVERHEAD_BYTES;
        feed->asked = MAX(feed->asked, feed->next);
        feed->next++;
        feed->advanced_ns = hf_clock_mono_ns();
        carry_on(feed);
    }
    g_mutex_unlock(&feed->lock);
    return is_here;
}

void hf_log_feed_send(hf_log_feed *feed, GBytes *entry) {
    g_mutex_lock(&feed->lock);
    g_autofree char *reply = g_strdup_printf("%s.%" PRIu64, feed->inbox, feed->furthest.sequence);
    g_mutex_unlock(&feed->lock);
    if (hf_streams_send(feed->streams, feed->stream, entry, reply)) return;
    g_mutex_lock(&feed->lock);
    feed->is_doubted = true;
    g_cond_signal(&feed->changed);
    g_mutex_unlock(&feed->lock);
}

uint64_t hf_log_feed_head(hf_log_feed *feed) {
    g_mutex_lock(&feed->lock);
    const uint64_t head = feed->expired >= feed->head ? 0 : feed->head;
    g_mutex_unlock(&feed->lock);
    return head;
}
