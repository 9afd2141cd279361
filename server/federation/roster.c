/* Which partitions this server reports to monitors, so that a sum over all servers counts each once. Every server says
 * once a second where it is caught up, and gives way to those that have run longer. */
#include "federation/internal.h"

#include <stdatomic.h>

#include "base/clock.h"

/* A claim stands for a while before it is used, so that the others have heard it and it has heard them. */
static const int64_t CLAIM_NS = HF_NS_PER_S, SETTLE_NS = 3 * HF_NS_PER_S / 2, FORGET_NS = 4 * HF_NS_PER_S;
enum { LISTEN_MS = 100 };

struct hf_roster {
    const hf_federation *federation;
    natsSubscription *claims;
    GThread *thread;
    atomic_bool stopping;
    _Atomic int64_t echoed_ns; /* When its own last claim came back. */
    _Atomic int64_t yields_until_ns[HF_PARTITION_COUNT];
    _Atomic int64_t settled_ns[HF_PARTITION_COUNT]; /* Zero while it is not claimed. */
};

static void claim(hf_roster *roster) {
    hf_cluster *cluster = roster->federation->cluster;
    hf_letter letter = {.kind = HF_LETTER_CLAIM, .sender = roster->federation->id};
    for (unsigned i = 0; i < HF_PARTITION_COUNT; i++)
        letter.partitions |= (hf_partitions)hf_cluster_partition_state(cluster, i).is_caught_up << i;
    hf_letter_send(cluster, hf_subject_named(cluster, "claim").text, NULL, letter, NULL);
}

/* Its own claims count only when they come back, so a server that is cut off reports nothing. */
static void hear(hf_roster *roster, const hf_letter *letter) {
    const int64_t now_ns = hf_clock_mono_ns();
    const bool is_own = letter->sender == roster->federation->id;
    const bool has_lapsed = now_ns - roster->echoed_ns > FORGET_NS;
    for (unsigned i = 0; i < HF_PARTITION_COUNT; i++) {
        const bool is_claimed = hf_partitions_have(letter->partitions, i);
        if (is_claimed && letter->sender < roster->federation->id) roster->yields_until_ns[i] = now_ns + FORGET_NS;
        if (is_own && (!is_claimed || !roster->settled_ns[i] || has_lapsed))
            roster->settled_ns[i] = is_claimed ? now_ns + SETTLE_NS : 0;
    }
    if (is_own) roster->echoed_ns = now_ns;
}

static void *run(void *context) {
    hf_roster *roster = context;
    for (int64_t due_ns = 0; !roster->stopping;) {
        if (hf_clock_mono_ns() >= due_ns) {
            due_ns = hf_clock_mono_ns() + CLAIM_NS;
            claim(roster);
        }
        natsMsg *message;
        const natsStatus status = natsSubscription_NextMsg(&message, roster->claims, LISTEN_MS);
        if (status && status != NATS_TIMEOUT) g_usleep(LISTEN_MS * 1000UL);
        if (status) continue;
        hf_letter letter;
        g_autoptr(GBytes) body = hf_letter_read(&letter, message);
        natsMsg_Destroy(message);
        if (body) hear(roster, &letter);
    }
    return NULL;
}

hf_status hf_roster_start(hf_roster **out, const hf_federation *federation, hf_error *error) {
    natsSubscription *claims;
    const hf_status status =
        hf_nats_require(natsConnection_SubscribeSync(&claims, hf_cluster_peek_connection(federation->cluster),
                                                     hf_subject_named(federation->cluster, "claim").text),
                        error);
    if (status) return status;
    hf_roster *roster = *out = g_new0(hf_roster, 1);
    roster->federation = federation;
    roster->claims = claims;
    roster->thread = g_thread_new("roster", run, roster);
    return HF_OK;
}

void hf_roster_stop(hf_roster *roster) {
    if (!roster) return;
    roster->stopping = true;
    g_thread_join(roster->thread);
    natsSubscription_Destroy(roster->claims);
    g_free(roster);
}

hf_partitions hf_roster_reported(hf_roster *roster) {
    const int64_t now_ns = hf_clock_mono_ns();
    hf_partitions set = 0;
    for (unsigned i = 0; i < HF_PARTITION_COUNT && now_ns - roster->echoed_ns <= FORGET_NS; i++) {
        const int64_t settled_ns = roster->settled_ns[i];
        if (settled_ns && now_ns >= MAX(settled_ns, roster->yields_until_ns[i])) set |= (hf_partitions)1 << i;
    }
    return set;
}
