#include "fuzz/inputs.h"

#include <math.h>

#include "ingest/apply.h"
#include "query/measure.h"
#include "query/top.h"
#include "wire/codec.h"

enum { MAX_PUSHES = 8, PUSH_EVERY_MS = 40000 };
static const int64_t START_MS = 1700000000000, ROLLED_UP_MS = START_MS + INT64_C(3) * 86400000;
static const char SEPARATOR[] = "\n--\n";

static void require(hf_status status, const char *step, const hf_error *error) {
    if (status) g_error("%s failed: %s", step, error->message);
}

/* Any failure but a refusal would also sink the other pushes of its commit. */
static bool apply(hf_writer *writer, const hf_push *push, int64_t now_ms) {
    hf_error error = {""};
    hf_ack ack;
    require(hf_writer_begin(writer, &error), "beginning", &error);
    const hf_status status = hf_ingest_apply(&ack, writer, push, now_ms, &error);
    if (status != HF_ERR_MISMATCH && status != HF_ERR_MALFORMED && status != HF_ERR_LIMIT)
        require(status, "applying", &error);
    const bool is_applied = !status && ack.result == HF_ACK_APPLIED;
    if (is_applied) require(hf_ingest_apply(&ack, writer, push, now_ms, &error), "applying again", &error);
    if (is_applied && ack.result != HF_ACK_DUPLICATE) g_error("a push counted twice");
    require(hf_writer_commit(writer, &error), "committing", &error);
    return is_applied;
}

static void read_back(hf_store *store, int64_t now_ms) {
    hf_error error = {""};
    g_autoptr(hf_query) query = NULL;
    const hf_selection *selection;
    require(hf_query_new(&query, store, now_ms, &error), "opening a query", &error);
    require(hf_select(&selection, query, "", (hf_range){HF_TIME_DEFAULT, HF_TIME_DEFAULT}, &error), "selecting",
            &error);
    hf_sites *sites = hf_sites_new(query, &(hf_site_options){0});
    for (hf_at at = HF_AT_END; at <= HF_AT_MEAN; at++) {
        for (hf_metric metric = 0; metric <= HF_PEAK_BYTES; metric++) {
            const hf_measurement *measured;
            hf_top top;
            require(hf_measurement_take(&measured, selection, metric, at, &error), "measuring", &error);
            require(hf_top_rank(&top, query, sites, &measured->rows, (hf_top_options){.metric = metric}, &error),
                    "ranking", &error);
            if (!isfinite(top.total.bytes + top.total.objects)) g_error("a total is no number");
        }
    }
}

bool hf_fuzz_push(const uint8_t *data, size_t size_bytes) {
    hf_error error = {""};
    hf_store *store = NULL;
    hf_writer *writer = NULL;
    bool all_applied = size_bytes;
    int64_t now_ms = START_MS;
    for (size_t count = 0, at = 0; at < size_bytes && count < MAX_PUSHES; count++) {
        const uint8_t *end = memmem(data + at, size_bytes - at, SEPARATOR, strlen(SEPARATOR));
        const size_t length = end ? (size_t)(end - data) - at : size_bytes - at;
        g_autofree uint8_t *body = g_memdup2(data + at, length);
        at += length + strlen(SEPARATOR);
        hf_push *push = NULL;
        if (hf_push_decode(&push, body, length, &error) && !*error.message) g_error("a refusal has no cause");
        if (push && !store) require(hf_store_open(&store, hf_fuzz_scratch(), &error), "opening the store", &error);
        if (push && !writer) writer = hf_writer_new(store);
        now_ms += PUSH_EVERY_MS;
        all_applied &= push && apply(writer, push, now_ms);
        hf_push_free(push);
    }
    if (!store) return false;
    read_back(store, now_ms);
    for (bool more = true; more;) require(hf_writer_roll_up(&more, writer, ROLLED_UP_MS, &error), "rolling up", &error);
    read_back(store, ROLLED_UP_MS);
    hf_writer_free(writer);
    hf_store_close(store);
    return all_applied;
}
