/* Carrying a merged view's questions. Answers are pulled a piece at a time, so none outgrows a message or a buffer. */
#include "federation/loan.h"

#include "base/clock.h"
#include "cluster/packing.h"
#include "federation/roll_call.h"

/* A server that is at work says so each time it is asked again. One that misses this many in a row is given up. */
enum { MAX_UNANSWERED = 4, ASKS_IN_PATIENCE = 6 };

typedef struct {
    hf_loan *loan;
    const hf_bid *bid;
    uint64_t serial;
} line;

struct hf_loan {
    hf_inbox inbox;
    hf_roll_call call;
    hf_share *own_share;
    line lines[HF_MAX_SOURCES];
    hf_partitions cut; /* Those of a server that stopped answering. */
};

G_STATIC_ASSERT((int)HF_PARTITION_COUNT <= (int)HF_MAX_SOURCES);

hf_loan *hf_loan_new(const hf_federation *federation, hf_loan_terms terms) {
    hf_loan *loan = g_new0(hf_loan, 1);
    loan->inbox = hf_inbox_make(federation, terms);
    return loan;
}

void hf_loan_free(hf_loan *loan) {
    hf_roll_call_end(&loan->call, &loan->inbox);
    hf_inbox_fini(&loan->inbox);
    hf_share_free(loan->own_share);
    g_free(loan);
}

hf_shortfall hf_loan_shortfall(const hf_loan *loan) { return loan->call.shortfall; }

hf_status hf_loan_check(const hf_loan *loan, hf_error *error) {
    if (!loan->cut) return HF_OK;
    return hf_fail(error, HF_ERR_FULL, "the server of partitions %s stopped answering during the query",
                   hf_partitions_format(loan->cut).text);
}

/* Passes over replies to earlier letters. `out_is_alive` tells whether the server said that it is at work. */
static hf_status hear_reply(hf_heard *out, bool *out_is_alive, const line *to, const hf_letter *asked,
                            hf_error *error) {
    hf_inbox *inbox = &to->loan->inbox;
    const int64_t until_ns = hf_clock_mono_ns() + inbox->patience_ns / ASKS_IN_PATIENCE;
    for (*out_is_alive = false;; g_bytes_unref(out->body)) {
        const hf_status status = hf_inbox_hear(out, inbox, until_ns, error);
        const hf_letter *letter = &out->letter;
        if (status || out->what != HF_HEARD_LETTER) return status;
        if (letter->sender != to->bid->server || letter->serial != asked->serial || letter->offset != asked->offset)
            continue;
        if (letter->kind != HF_LETTER_WORKING) return HF_OK;
        *out_is_alive = true;
    }
}

static hf_status pull_piece(hf_letter *out, GByteArray *answer, const line *to, GBytes *question, hf_error *error) {
    hf_loan *loan = to->loan;
    const hf_subject subject = hf_subject_of_server(loan->inbox.federation->cluster, to->bid->server);
    const hf_letter letter = {
        .kind = HF_LETTER_ASK, .serial = to->serial, .partitions = to->bid->taken, .offset = answer->len};
    hf_heard heard = {HF_HEARD_NOTHING, .body = NULL};
    for (int unanswered = 0; !heard.what && unanswered < MAX_UNANSWERED;) {
        bool is_alive;
        hf_inbox_send(&loan->inbox, subject, letter, answer->len ? NULL : question);
        const hf_status status = hear_reply(&heard, &is_alive, to, &letter, error);
        if (status) return status;
        unanswered = is_alive ? 0 : unanswered + 1;
    }
    g_autoptr(GBytes) piece = heard.body;
    if (!piece || heard.letter.kind != HF_LETTER_PIECE || heard.letter.total_bytes > 2UL * HF_MAX_ANSWER_BYTES) {
        loan->cut = to->bid->taken;
        return hf_loan_check(loan, error);
    }
    g_byte_array_append(answer, g_bytes_get_data(piece, NULL), (guint)g_bytes_get_size(piece));
    *out = heard.letter;
    return HF_OK;
}

static hf_status ask_other(GBytes **out, void *context, GBytes *question, hf_error *error) {
    line *to = context;
    g_autoptr(GByteArray) answer = g_byte_array_new();
    hf_letter last = {.total_bytes = 1};
    to->serial++;
    hf_status status = hf_loan_check(to->loan, error);
    while (!status && answer->len < last.total_bytes) status = pull_piece(&last, answer, to, question, error);
    if (status || !last.status)
        return status ? status : hf_packing_unpack(out, answer, 2UL * HF_MAX_ANSWER_BYTES, error);
    return hf_fail(error, last.status == HF_ERR_LIMIT ? HF_ERR_LIMIT : HF_ERR_IO,
                   "on the server of partitions %s, %.*s", hf_partitions_format(to->bid->taken).text, (int)answer->len,
                   (const char *)answer->data);
}

static hf_status ask_own(GBytes **out, void *context, GBytes *question, hf_error *error) {
    const line *to = context;
    return hf_share_answer(out, to->loan->own_share, hf_partitions_filter(to->bid->taken), question, error);
}

hf_status hf_loan_open(hf_view **out, hf_loan *loan, hf_error *error) {
    const hf_federation *federation = loan->inbox.federation;
    hf_status status = hf_roll_call_take(&loan->call, &loan->inbox, error);
    if (status) return status;
    const hf_bid *bids = (const hf_bid *)loan->call.bids->data;
    if (bids[0].taken == HF_ALL_PARTITIONS) return hf_view_new(out, federation->store, error);
    if (bids[0].taken && (status = hf_share_new(&loan->own_share, federation->store, error))) return status;
    hf_source sources[HF_MAX_SOURCES];
    size_t count = 0;
    for (guint i = 0; i < loan->call.bids->len; i++) {
        if (!bids[i].taken) continue;
        loan->lines[count] = (line){loan, &bids[i], 0};
        sources[count] =
            (hf_source){i ? ask_other : ask_own, &loan->lines[count], hf_letter_max_body_bytes(federation->cluster)};
        count++;
    }
    return hf_view_merge(out, sources, count, error);
}
