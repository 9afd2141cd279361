#include "federation/inbox.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/hash.h"
#include "cluster/subscription.h"

enum { SLICE_US = 10000, PATIENCE_S = 3, PATIENCES_OF_A_QUERY = 4 };

struct hf_sorter {
    char *address; /* A loan's replies come to this, a dot and its number. */
    hf_subscription *subscription;
    GMutex lock;
    GHashTable *queues; /* Loan: the `replies` of its inbox. */
};

static void free_heard(void *heard) {
    g_bytes_unref(((hf_heard *)heard)->body);
    g_free(heard);
}

static void sort_reply(void *context, natsMsg *message) {
    hf_sorter *sorter = context;
    hf_heard heard = {HF_HEARD_OF_NO_LISTENER, .body = NULL};
    if (!natsMsg_IsNoResponders(message)) {
        if (!(heard.body = hf_letter_read(&heard.letter, message))) return;
        heard.what = HF_HEARD_LETTER;
    }
    const uint64_t loan = g_ascii_strtoull(strrchr(natsMsg_GetSubject(message), '.') + 1, NULL, 10);
    g_mutex_lock(&sorter->lock);
    GAsyncQueue *replies = g_hash_table_lookup(sorter->queues, &loan);
    if (replies)
        g_async_queue_push(replies, g_memdup2(&heard, sizeof heard));
    else
        g_bytes_unref(heard.body);
    g_mutex_unlock(&sorter->lock);
}

hf_sorter *hf_sorter_start(const hf_federation *federation) {
    hf_sorter *sorter = g_new(hf_sorter, 1);
    *sorter = (hf_sorter){g_strdup_printf("_INBOX.%" PRIx64, federation->id),
                          .queues = g_hash_table_new_full(hf_hash_number_at, g_int64_equal, g_free, NULL)};
    g_mutex_init(&sorter->lock);
    g_autofree char *subject = g_strconcat(sorter->address, ".*", NULL);
    sorter->subscription =
        hf_subscription_new(hf_cluster_peek_connection(federation->cluster), subject, NULL, sort_reply, sorter);
    return sorter;
}

void hf_sorter_stop(hf_sorter *sorter) {
    hf_subscription_free(sorter->subscription);
    g_hash_table_unref(sorter->queues);
    g_mutex_clear(&sorter->lock);
    g_free(sorter->address);
    g_free(sorter);
}

hf_inbox hf_inbox_make(const hf_federation *federation, hf_loan_terms terms) {
    const hf_inbox inbox = {federation, terms, hf_random_name(),
                            MIN(PATIENCE_S * HF_NS_PER_S, terms.time_ns / PATIENCES_OF_A_QUERY),
                            g_async_queue_new_full(free_heard)};
    hf_sorter *sorter = federation->sorter;
    g_mutex_lock(&sorter->lock);
    g_hash_table_insert(sorter->queues, g_memdup2(&inbox.loan, sizeof inbox.loan), inbox.replies);
    g_mutex_unlock(&sorter->lock);
    return inbox;
}

void hf_inbox_fini(hf_inbox *inbox) {
    hf_sorter *sorter = inbox->federation->sorter;
    g_mutex_lock(&sorter->lock);
    g_hash_table_remove(sorter->queues, &inbox->loan);
    g_mutex_unlock(&sorter->lock);
    g_async_queue_unref(inbox->replies);
}

void hf_inbox_send(hf_inbox *inbox, hf_subject subject, hf_letter letter, GBytes *body) {
    const hf_federation *federation = inbox->federation;
    g_autofree char *reply_to = g_strdup_printf("%s.%" PRIu64, federation->sorter->address, inbox->loan);
    letter.sender = federation->id;
    letter.loan = inbox->loan;
    hf_letter_send(federation->cluster, subject.text, reply_to, letter, body);
}

hf_status hf_inbox_hear(hf_heard *out, hf_inbox *inbox, int64_t until_ns, hf_error *error) {
    *out = (hf_heard){HF_HEARD_NOTHING, .body = NULL};
    do {
        const hf_status status = inbox->terms.check(inbox->terms.context, error);
        if (status) return status;
        g_autofree hf_heard *heard = g_async_queue_timeout_pop(inbox->replies, SLICE_US);
        if (heard) *out = *heard;
    } while (!out->what && hf_clock_mono_ns() < until_ns);
    return HF_OK;
}
