/* Lending snapshots to other servers' queries. libnats's threads only sort the letters, so they can always say that
 * the server is alive; workers read the store. */
#include "federation/internal.h"

#include "base/clock.h"
#include "base/hash.h"
#include "cluster/packing.h"
#include "cluster/subscription.h"

/* Half of the store's readers. */
enum { MAX_LOANS = 256 };
enum { MAX_WAIT_MS = 10000, MAX_LASTS_MS = 3600000 };

typedef struct {
    uint64_t id; /* First, for hf_hash_number_at. */
    int64_t expires_ns;
    bool is_busy; /* A worker has it, and with it all that follows. */
    hf_share *share;
    hf_offer offer;
    uint64_t serial;
    hf_status status;
    GBytes *answer;
} loan;

typedef struct {
    loan *loan;
    hf_letter letter;
    GBytes *body;
    char *reply_to;
} job;

struct hf_lender {
    const hf_federation *federation;
    GPtrArray *subscriptions;
    GThreadPool *workers;
    GThread *sweeper;

    GMutex lock;
    GCond changed;
    GHashTable *loans; /* A set. */
    bool stopping;
};

static void free_loan(void *owned) {
    hf_share_free(((loan *)owned)->share);
    g_bytes_unref(((loan *)owned)->answer);
    g_free(owned);
}

typedef struct {
    hf_letter letter;
    GBytes *body;
} reply;

/* Needs the lock. */
static reply reply_of(const hf_lender *lender, const loan *own, const hf_letter *asked) {
    reply out = {.letter = {.sender = lender->federation->id, .serial = asked->serial, .offset = asked->offset}};
    if (!own || own->is_busy || !own->share) {
        out.letter.kind = own && own->is_busy ? HF_LETTER_WORKING : HF_LETTER_GONE;
    } else if (asked->kind == HF_LETTER_OPEN) {
        out.letter.kind = HF_LETTER_OFFER;
        out.letter.offer = own->offer;
    } else if (own->answer && asked->serial == own->serial && asked->offset <= g_bytes_get_size(own->answer)) {
        const size_t total_bytes = g_bytes_get_size(own->answer);
        const size_t max_bytes = hf_letter_max_body_bytes(lender->federation->cluster);
        out.letter.kind = HF_LETTER_PIECE;
        out.letter.total_bytes = total_bytes;
        out.letter.status = own->status;
        out.body = g_bytes_new_from_bytes(own->answer, asked->offset, MIN(total_bytes - asked->offset, max_bytes));
    } else {
        out.letter.kind = HF_LETTER_GONE;
    }
    return out;
}

static void send_reply(const hf_lender *lender, const char *subject, reply what) {
    hf_letter_send(lender->federation->cluster, subject, NULL, what.letter, what.body);
    g_bytes_unref(what.body);
}

static void answer(loan *own, const job *asked) {
    hf_error error;
    g_autoptr(GBytes) plain = NULL;
    g_bytes_unref(own->answer);
    own->serial = asked->letter.serial;
    own->status =
        hf_share_answer(&plain, own->share, hf_partitions_filter(asked->letter.partitions), asked->body, &error);
    own->answer = own->status ? g_bytes_new(error.message, strlen(error.message))
                              : hf_packing_pack(g_bytes_get_data(plain, NULL), g_bytes_get_size(plain));
}

static void work(void *item, void *context) {
    job *asked = item;
    hf_lender *lender = context;
    loan *own = asked->loan;
    if (asked->letter.kind == HF_LETTER_OPEN) {
        own->offer = hf_offer_make(lender->federation->cluster, CLAMP(asked->letter.wait_ms, 0, MAX_WAIT_MS));
        hf_share_new(&own->share, lender->federation->store, NULL);
    } else {
        answer(own, asked);
    }
    g_mutex_lock(&lender->lock);
    own->is_busy = false;
    const reply what = reply_of(lender, own, &asked->letter);
    if (!own->expires_ns) g_hash_table_remove(lender->loans, own);
    g_mutex_unlock(&lender->lock);
    send_reply(lender, asked->reply_to, what);
    g_bytes_unref(asked->body);
    g_free(asked->reply_to);
    g_free(asked);
}

/* These two need the lock. */
static loan *add_loan(hf_lender *lender, const hf_letter *letter) {
    if (g_hash_table_size(lender->loans) == MAX_LOANS) return NULL;
    loan *own = g_new(loan, 1);
    *own = (loan){letter->loan,
                  .expires_ns = hf_clock_mono_ns() + CLAMP(letter->lasts_ms, 0, MAX_LASTS_MS) * HF_NS_PER_MS};
    g_hash_table_add(lender->loans, own);
    return own;
}

/* Returns whether the letter needs a reply now. */
static bool sort_letter(reply *out, hf_lender *lender, const hf_letter *letter, GBytes *body, const char *reply_to) {
    loan *own = g_hash_table_lookup(lender->loans, &letter->loan);
    if (own && letter->kind == HF_LETTER_CLOSE) {
        own->expires_ns = 0;
        if (!own->is_busy) g_hash_table_remove(lender->loans, own);
    }
    const bool opens = letter->kind == HF_LETTER_OPEN && letter->sender != lender->federation->id &&
                       letter->partitions & hf_cluster_held(lender->federation->cluster);
    if (!reply_to || (!opens && letter->kind != HF_LETTER_ASK)) return false;
    const bool is_new = opens ? !own && (own = add_loan(lender, letter))
                              : own && !own->is_busy && own->share && letter->serial > own->serial;
    if (!is_new) {
        *out = reply_of(lender, own, letter);
        return true;
    }
    own->is_busy = true;
    const job asked = {own, *letter, g_bytes_ref(body), g_strdup(reply_to)};
    g_thread_pool_push(lender->workers, g_memdup2(&asked, sizeof asked), NULL);
    return false;
}

static void on_message(void *context, natsMsg *message) {
    hf_lender *lender = context;
    hf_letter letter;
    g_autoptr(GBytes) body = hf_letter_read(&letter, message);
    reply what;
    g_mutex_lock(&lender->lock);
    const bool replies = body && sort_letter(&what, lender, &letter, body, natsMsg_GetReply(message));
    g_mutex_unlock(&lender->lock);
    if (replies) send_reply(lender, natsMsg_GetReply(message), what);
}

static gboolean has_expired(void *item, void *value, void *context) {
    (void)value;
    (void)context;
    const loan *own = item;
    return !own->is_busy && own->expires_ns < hf_clock_mono_ns();
}

/* A borrower that dies closes nothing, and an open snapshot keeps the store from reusing space. */
static void *sweep(void *context) {
    hf_lender *lender = context;
    g_mutex_lock(&lender->lock);
    while (!lender->stopping) {
        g_hash_table_foreach_remove(lender->loans, has_expired, NULL);
        g_cond_wait_until(&lender->changed, &lender->lock, g_get_monotonic_time() + G_TIME_SPAN_SECOND);
    }
    g_mutex_unlock(&lender->lock);
    return NULL;
}

/* Of the servers that listen to a subject in the one queue group, NATS gives a letter to one. */
static void listen_to(hf_lender *lender, hf_subject subject, const char *queue) {
    natsConnection *connection = hf_cluster_peek_connection(lender->federation->cluster);
    g_ptr_array_add(lender->subscriptions, hf_subscription_new(connection, subject.text, queue, on_message, lender));
}

/* With few subscriptions, since libnats gives each a thread. */
static void listen_to_partitions(hf_lender *lender, unsigned first, unsigned count) {
    const hf_cluster *cluster = lender->federation->cluster;
    const hf_partitions all = HF_ALL_PARTITIONS >> (HF_PARTITION_COUNT - count) << first;
    const hf_partitions held = hf_cluster_held(cluster) & all;
    if (held == all) {
        listen_to(lender, hf_subject_of_partitions(cluster, first, count), "holders");
    } else if (held) {
        listen_to_partitions(lender, first, count / 2);
        listen_to_partitions(lender, first + count / 2, count / 2);
    }
}

hf_lender *hf_lender_start(const hf_federation *federation) {
    hf_lender *lender = g_new(hf_lender, 1);
    *lender = (hf_lender){federation, g_ptr_array_new_with_free_func((GDestroyNotify)hf_subscription_free),
                          g_thread_pool_new(work, lender, MAX_LOANS, FALSE, NULL),
                          .loans = g_hash_table_new_full(hf_hash_number_at, g_int64_equal, free_loan, NULL)};
    g_mutex_init(&lender->lock);
    g_cond_init(&lender->changed);
    lender->sweeper = g_thread_new("loans", sweep, lender);
    listen_to(lender, hf_subject_of_server(federation->cluster, federation->id), NULL);
    listen_to(lender, hf_subject_named(federation->cluster, "all"), NULL);
    listen_to_partitions(lender, 0, HF_PARTITION_COUNT);
    return lender;
}

void hf_lender_stop(hf_lender *lender) {
    g_ptr_array_unref(lender->subscriptions);
    g_mutex_lock(&lender->lock);
    lender->stopping = true;
    g_cond_signal(&lender->changed);
    g_mutex_unlock(&lender->lock);
    g_thread_pool_free(lender->workers, FALSE, TRUE);
    g_thread_join(lender->sweeper);
    g_hash_table_unref(lender->loans);
    g_cond_clear(&lender->changed);
    g_mutex_clear(&lender->lock);
    g_free(lender);
}
