/* Running a read route over all of a cluster, and saying what its answer lacks. */
#include "http/exchange.h"

#include "base/clock.h"
#include "federation/loan.h"
#include "http/page.h"

/* Snapshots cannot be swapped under a query, so one that loses a server starts again. */
enum { MAX_ATTEMPTS = 4 };

static hf_status check_query(void *query, hf_error *error) { return hf_query_check(query, error); }

static char *describe(void *loan, int64_t from_ms) {
    return hf_shortfall_describe(hf_shortfall_after(hf_loan_shortfall(loan), from_ms));
}

static json_t *partitions_json(hf_partitions set) {
    json_t *out = json_array();
    for (unsigned i = 0; i < HF_PARTITION_COUNT; i++)
        if (hf_partitions_have(set, i)) json_array_append_new(out, json_integer(i));
    return out;
}

/* What was not found may be in the partitions that were not read. */
static hf_status tell_of_shortfall(hf_reply *out, hf_status status, const hf_route *route, hf_query *query,
                                   const hf_loan *loan, hf_error *error) {
    const char *note = hf_query_shortfall_note(query);
    if (!note) return status;
    const hf_shortfall shortfall = hf_shortfall_after(hf_loan_shortfall(loan), hf_query_earliest_ms(query));
    hf_error_set(&out->incomplete, "%s", note);
    if (status == HF_ERR_NOT_FOUND) {
        const hf_error cause = *error;
        return hf_fail(error, shortfall.missing || shortfall.behind ? HF_ERR_FULL : status, "%s; in the rest, %s", note,
                       cause.message);
    }
    if (out->json)
        json_object_set_new(out->json, "incomplete",
                            json_pack("{so so so ss}", "missing", partitions_json(shortfall.missing), "behind",
                                      partitions_json(shortfall.behind), "lost", partitions_json(shortfall.lost),
                                      "text", note));
    if (out->body && route->is_page) hf_page_warn(out->body, note);
    return status;
}

static void discard(hf_reply *reply) {
    json_decref(reply->json);
    g_bytes_unref(reply->bytes);
    if (reply->body) g_string_free(reply->body, true);
    *reply = (hf_reply){0};
}

hf_status hf_answer_from_cluster(hf_reply *out, hf_request *request, const hf_exchange *exchange, hf_error *error) {
    const int64_t began_ns = hf_clock_mono_ns();
    for (int attempt = 1;; attempt++) {
        hf_query *query = request->query = hf_query_begin(began_ns);
        hf_exchange_equip(exchange, query);
        hf_loan *loan =
            hf_loan_new(exchange->server->federation, (hf_loan_terms){hf_query_time_ns(query), check_query, query});
        hf_query_own(query, loan, (GDestroyNotify)hf_loan_free);
        hf_view *view;
        hf_status status = hf_loan_open(&view, loan, error);
        if (!status) {
            hf_query_look(query, view, describe, loan);
            status = exchange->route->answer(out, request, error);
            status = tell_of_shortfall(out, status, exchange->route, query, loan, error);
        }
        const hf_status cut = hf_loan_check(loan, error);
        if (!cut || attempt == MAX_ATTEMPTS) return cut ? cut : status;
        discard(out);
        hf_query_free(query);
    }
}
