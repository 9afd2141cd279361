#include "federation/inbox.h"

#include "base/clock.h"

enum { SLICE_MS = 10, PATIENCE_S = 3, PATIENCES_OF_A_QUERY = 4 };

hf_inbox hf_inbox_make(const hf_federation *federation, hf_loan_terms terms) {
    return (hf_inbox){federation, terms, (uint64_t)g_random_int() << 32 | g_random_int(),
                      .patience_ns = MIN(PATIENCE_S * HF_NS_PER_S, terms.time_ns / PATIENCES_OF_A_QUERY)};
}

void hf_inbox_fini(hf_inbox *inbox) {
    natsSubscription_Destroy(inbox->replies);
    natsInbox_Destroy(inbox->address);
}

hf_status hf_inbox_send(hf_inbox *inbox, hf_subject subject, hf_letter letter, GBytes *body, hf_error *error) {
    const hf_cluster *cluster = inbox->federation->cluster;
    natsStatus status = inbox->address ? NATS_OK : natsInbox_Create(&inbox->address);
    if (!status && !inbox->replies)
        status = natsConnection_SubscribeSync(&inbox->replies, hf_cluster_peek_connection(cluster), inbox->address);
    letter.sender = inbox->federation->id;
    letter.loan = inbox->loan;
    if (!status) hf_letter_send(cluster, subject.text, inbox->address, letter, body);
    return hf_nats_require(status, error);
}

hf_status hf_inbox_hear(hf_heard *out, hf_inbox *inbox, int64_t until_ns, hf_error *error) {
    *out = (hf_heard){HF_HEARD_NOTHING, .body = NULL};
    do {
        const hf_status status = inbox->terms.check(inbox->terms.context, error);
        if (status) return status;
        natsMsg *message;
        const natsStatus got = natsSubscription_NextMsg(&message, inbox->replies, SLICE_MS);
        if (got == NATS_TIMEOUT) continue;
        if (got == NATS_NO_RESPONDERS) {
            out->what = HF_HEARD_OF_NO_LISTENER;
            break;
        }
        if (got) return hf_nats_require(got, error);
        if ((out->body = hf_letter_read(&out->letter, message))) out->what = HF_HEARD_LETTER;
        natsMsg_Destroy(message);
    } while (!out->body && hf_clock_mono_ns() < until_ns);
    return HF_OK;
}
