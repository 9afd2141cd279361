/* NATS picks one holder of the first partition that is still wanted, and that server offers all that it holds. A frozen
 * server stays in its queue groups, though, and so does one that is behind. After either, all servers are asked. */
#include "federation/roll_call.h"

#include "base/clock.h"

/* Parts of the inbox's patience. */
enum { WAITS_FOR_ONE = 12, CALLS_TO_ALL = 6 };

typedef enum { WHOLE, FRESH, HELD, GRADE_COUNT } grade;

static hf_partitions of_grade(const hf_offer *offer, grade least) {
    return least == WHOLE ? offer->fresh & ~offer->holed : least == FRESH ? offer->fresh : offer->held;
}

static hf_bid *bid_at(const hf_roll_call *call, guint index) { return &g_array_index(call->bids, hf_bid, index); }

static hf_partitions covered(const hf_roll_call *call, grade least) {
    hf_partitions set = 0;
    for (guint i = 0; i < call->bids->len; i++) set |= of_grade(&bid_at(call, i)->offer, least);
    return set;
}

static int64_t catch_up_ms(const hf_inbox *inbox) { return inbox->patience_ns / 2 / HF_NS_PER_MS; }

static void call_for(hf_inbox *inbox, hf_subject subject, hf_partitions wanted) {
    const hf_letter letter = {.kind = HF_LETTER_OPEN,
                              .partitions = wanted,
                              .wait_ms = catch_up_ms(inbox),
                              .lasts_ms = inbox->terms.time_ns / HF_NS_PER_MS};
    hf_inbox_send(inbox, subject, letter, NULL);
}

static hf_status hear_bid(hf_heard *out, hf_roll_call *call, hf_inbox *inbox, int64_t until_ns, hf_error *error) {
    const hf_status status = hf_inbox_hear(out, inbox, until_ns, error);
    g_clear_pointer(&out->body, g_bytes_unref);
    bool is_new = out->what == HF_HEARD_LETTER && out->letter.kind == HF_LETTER_OFFER;
    for (guint i = 0; is_new && i < call->bids->len; i++) is_new = bid_at(call, i)->server != out->letter.sender;
    if (is_new) g_array_append_vals(call->bids, &(hf_bid){out->letter.sender, out->letter.offer, 0}, 1);
    return status;
}

/* `out_unheld` gets those that no server listens for. It stops at the first partition for which it gets no good offer.
 */
static hf_status ask_each(hf_partitions *out_unheld, hf_roll_call *call, hf_inbox *inbox, hf_error *error) {
    hf_status status = HF_OK;
    for (unsigned i = 0; !status && i < HF_PARTITION_COUNT; i++) {
        if (hf_partitions_have(covered(call, WHOLE), i)) continue;
        if (hf_partitions_have(covered(call, HELD), i)) break;
        const hf_partitions one = (hf_partitions)1 << i;
        hf_heard heard;
        call_for(inbox, hf_subject_of_partitions(inbox->federation->cluster, i, 1), one);
        status = hear_bid(&heard, call, inbox, hf_clock_mono_ns() + inbox->patience_ns / WAITS_FOR_ONE, error);
        if (!status && heard.what == HF_HEARD_OF_NO_LISTENER) *out_unheld |= one;
        if (!((covered(call, WHOLE) | *out_unheld) & one)) break;
    }
    return status;
}

/* A hole may be there for good, so a server without one gets only the first call to come forward. */
static hf_status ask_all(hf_roll_call *call, hf_inbox *inbox, hf_partitions wanted, hf_error *error) {
    hf_status status = HF_OK;
    for (int calls = 0; !status && calls < CALLS_TO_ALL; calls++) {
        const grade least = calls ? FRESH : WHOLE;
        if (!(wanted & ~covered(call, least))) break;
        call->has_asked_all = true;
        const int64_t until_ns = hf_clock_mono_ns() + inbox->patience_ns / CALLS_TO_ALL;
        call_for(inbox, hf_subject_named(inbox->federation->cluster, "all"), ~covered(call, WHOLE));
        for (hf_heard heard = {.what = HF_HEARD_LETTER}; !status && heard.what && wanted & ~covered(call, least);)
            status = hear_bid(&heard, call, inbox, until_ns, error);
    }
    return status;
}

static void take(hf_shortfall *shortfall, hf_bid *bid, hf_partitions taken) {
    const hf_offer *offer = &bid->offer;
    bid->taken |= taken;
    shortfall->missing &= ~taken;
    shortfall->behind |= taken & ~offer->fresh;
    shortfall->lost |= taken & offer->holed;
    if (taken & ~offer->fresh) shortfall->complete_ms = MIN(shortfall->complete_ms, offer->complete_ms);
    if (!(taken & offer->holed)) return;
    shortfall->lost_from_ms = MIN(shortfall->lost_from_ms, offer->lost_from_ms);
    shortfall->lost_to_ms = MAX(shortfall->lost_to_ms, offer->lost_to_ms);
}

/* The largest offers go first, since only a store that is taken whole can answer from its releases' roll-ups. */
static void divide(hf_roll_call *call) {
    call->shortfall = (hf_shortfall){HF_ALL_PARTITIONS, .complete_ms = INT64_MAX, .lost_from_ms = INT64_MAX};
    for (grade least = WHOLE; least < GRADE_COUNT;) {
        hf_bid *best = NULL;
        hf_partitions most = 0;
        for (guint i = 0; i < call->bids->len; i++) {
            const hf_partitions useful = of_grade(&bid_at(call, i)->offer, least) & call->shortfall.missing;
            if (__builtin_popcountll(useful) <= __builtin_popcountll(most)) continue;
            best = bid_at(call, i);
            most = useful;
        }
        if (best)
            take(&call->shortfall, best, most);
        else
            least++;
    }
}

hf_status hf_roll_call_take(hf_roll_call *out, hf_inbox *inbox, hf_error *error) {
    const hf_bid own = {inbox->federation->id, hf_offer_make(inbox->federation->cluster, catch_up_ms(inbox)), 0};
    *out = (hf_roll_call){.bids = g_array_append_vals(g_array_new(false, false, sizeof own), &own, 1)};
    hf_partitions unheld = 0;
    hf_status status = ask_each(&unheld, out, inbox, error);
    if (!status) status = ask_all(out, inbox, ~unheld, error);
    divide(out);
    return status;
}

void hf_roll_call_end(hf_roll_call *call, hf_inbox *inbox) {
    if (!call->bids) return;
    const hf_cluster *cluster = inbox->federation->cluster;
    const hf_letter letter = {.kind = HF_LETTER_CLOSE, .loan = inbox->loan};
    if (call->has_asked_all) hf_letter_send(cluster, hf_subject_named(cluster, "all").text, NULL, letter, NULL);
    for (guint i = 1; !call->has_asked_all && i < call->bids->len; i++)
        hf_letter_send(cluster, hf_subject_of_server(cluster, bid_at(call, i)->server).text, NULL, letter, NULL);
    g_array_unref(call->bids);
}
