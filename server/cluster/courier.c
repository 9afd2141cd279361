#include "cluster/courier.h"

#include "base/clock.h"
#include "base/hash.h"
#include "cluster/holder.h"

/* An uplink gives up after ten silent seconds. */
enum { RECEIPT_MS = 4000, OUTCOME_MS = 8000, STOPPING_MS = 1000 };
enum { TICK_MS = 25, FIRST_PROBE_MS = 50, NEXT_PROBE_MS = 500 };

typedef struct {
    uint64_t token;
    unsigned partition;
    hf_delivered_fn done;
    void *context;
    int64_t sent_ns;
    int64_t probe_at_ns; /* Zero until JetStream has acknowledged it. */
} parcel;

struct hf_courier {
    hf_streams *streams;
    hf_straggler_fn on_straggler;
    void *context;
    size_t prefix_length;
    hf_subscription *news;
    GThread *thread;
    GMutex lock;
    GCond changed;
    GHashTable *parcels; /* A set, by token. Whoever takes one out finishes it. */
    bool is_idle, is_ending;
};

static bool finish(hf_courier *courier, uint64_t token, const hf_outcome *outcome) {
    g_autofree void *taken = NULL;
    g_mutex_lock(&courier->lock);
    g_hash_table_steal_extended(courier->parcels, &token, &taken, NULL);
    g_mutex_unlock(&courier->lock);
    const parcel *p = taken;
    if (p) p->done(p->context, outcome);
    return p;
}

static void note_receipt(hf_courier *courier, uint64_t token, natsMsg *receipt) {
    hf_outcome refusal = {.status = HF_ERR_FULL};
    if (!hf_streams_read_receipt(receipt, &refusal.error)) {
        finish(courier, token, &refusal);
        return;
    }
    g_mutex_lock(&courier->lock);
    parcel *p = g_hash_table_lookup(courier->parcels, &token);
    if (p) p->probe_at_ns = hf_clock_mono_ns() + FIRST_PROBE_MS * HF_NS_PER_MS;
    g_mutex_unlock(&courier->lock);
}

static void on_news(void *context, natsMsg *message) {
    hf_courier *courier = context;
    const char *news = natsMsg_GetSubject(message) + courier->prefix_length;
    const uint64_t token = g_ascii_strtoull(news + 2, NULL, 10);
    if (*news == HF_NEWS_RECEIPT) note_receipt(courier, token, message);
    if (*news == HF_NEWS_NO_HOLDER) finish(courier, token, NULL);
    if (*news != HF_NEWS_OUTCOME) return;
    const hf_outcome outcome = hf_outcome_read(message);
    if (!finish(courier, token, &outcome)) courier->on_straggler(courier->context, token, &outcome);
}

static bool is_overdue(const hf_courier *courier, const parcel *p, int64_t now_ns) {
    const int64_t patience_ms = courier->streams->is_stopping ? STOPPING_MS : p->probe_at_ns ? OUTCOME_MS : RECEIPT_MS;
    return now_ns > p->sent_ns + patience_ms * HF_NS_PER_MS;
}

/* Copies the parcels that are overdue, or due for a probe. */
static void list_due(GArray *out, hf_courier *courier, int64_t now_ns) {
    GHashTableIter each;
    g_hash_table_iter_init(&each, courier->parcels);
    for (void *key; g_hash_table_iter_next(&each, &key, NULL);) {
        parcel *p = key;
        const bool needs_probe = p->probe_at_ns && now_ns >= p->probe_at_ns;
        if (needs_probe) p->probe_at_ns = now_ns + NEXT_PROBE_MS * HF_NS_PER_MS;
        if (needs_probe || is_overdue(courier, p, now_ns)) g_array_append_vals(out, p, 1);
    }
}

static void chase(hf_courier *courier, const parcel *p, int64_t now_ns) {
    hf_streams *streams = courier->streams;
    if (!is_overdue(courier, p, now_ns)) {
        hf_holder_probe(streams, p->partition,
                        hf_outcome_subject(streams, streams->origin, HF_NEWS_NO_HOLDER, p->token).text);
        return;
    }
    hf_outcome late = {.status = HF_ERR_FULL};
    if (p->probe_at_ns)
        hf_error_set(&late.error, "the servers that hold partition %u are behind", p->partition);
    else
        hf_error_set(&late.error, "the cluster's log cannot be written now: NATS does not answer");
    finish(courier, p->token, &late);
}

static gpointer run(gpointer context) {
    hf_courier *courier = context;
    g_autoptr(GArray) due = g_array_new(false, false, sizeof(parcel));
    g_mutex_lock(&courier->lock);
    while (!courier->is_ending) {
        courier->is_idle = !g_hash_table_size(courier->parcels);
        if (courier->is_idle) g_cond_wait(&courier->changed, &courier->lock);
        courier->is_idle = false;
        const int64_t now_ns = hf_clock_mono_ns();
        list_due(due, courier, now_ns);
        g_mutex_unlock(&courier->lock);
        for (guint i = 0; i < due->len; i++) chase(courier, &g_array_index(due, parcel, i), now_ns);
        g_array_set_size(due, 0);
        g_usleep(TICK_MS * 1000UL);
        g_mutex_lock(&courier->lock);
    }
    g_mutex_unlock(&courier->lock);
    return NULL;
}

hf_courier *hf_courier_new(hf_streams *streams, hf_straggler_fn on_straggler, void *context) {
    g_autofree char *subject = g_strdup_printf("%s.verdict.%s.*.*", streams->name, streams->origin);
    hf_courier *courier = g_new(hf_courier, 1);
    *courier = (hf_courier){streams, on_straggler, context, strlen(subject) - strlen("*.*"),
                            .parcels = g_hash_table_new(hf_hash_number_at, g_int64_equal)};
    g_mutex_init(&courier->lock);
    g_cond_init(&courier->changed);
    courier->news = hf_subscription_new(streams->connection, subject, NULL, on_news, courier);
    courier->thread = g_thread_new("courier", run, courier);
    return courier;
}

void hf_courier_free(hf_courier *courier) {
    g_mutex_lock(&courier->lock);
    courier->is_ending = true;
    g_cond_signal(&courier->changed);
    g_mutex_unlock(&courier->lock);
    g_thread_join(courier->thread);
    hf_subscription_free(courier->news);
    g_hash_table_unref(courier->parcels);
    g_cond_clear(&courier->changed);
    g_mutex_clear(&courier->lock);
    g_free(courier);
}

void hf_courier_send(hf_courier *courier, unsigned partition, uint64_t token, GBytes *entry, hf_delivered_fn done,
                     void *context) {
    hf_streams *streams = courier->streams;
    const parcel made = {token, partition, done, context, .sent_ns = hf_clock_mono_ns()};
    g_mutex_lock(&courier->lock);
    g_hash_table_add(courier->parcels, g_memdup2(&made, sizeof made));
    if (courier->is_idle) g_cond_signal(&courier->changed);
    g_mutex_unlock(&courier->lock);
    const hf_subject reply = hf_outcome_subject(streams, streams->origin, HF_NEWS_RECEIPT, token);
    if (!hf_streams_send(streams, hf_stream_of(partition), entry, reply.text))
        finish(courier, token,
               &(hf_outcome){HF_ERR_FULL, .error = {"the cluster's log cannot be written now: NATS is out of reach"}});
}
