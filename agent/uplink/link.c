#include "uplink/link.h"

#include <jansson.h>

#include "endpoint/endpoint.h"
#include "present/fields.h"
#include "uplink/backoff.h"
#include "uplink/log.h"
#include "wire/codec.h"

enum { MAX_IN_FLIGHT = 8, MAX_ANSWER_BYTES = 64 << 10, STALL_S = 10, TIMEOUT_S = 300 };
/* While every connection is busy, answers gather for this long: waking for each would cost a sixth more CPU. */
static const int64_t GATHER_NS = 5 * HF_NS_PER_MS;

typedef struct {
    CURL *handle;     /* Made at first use. */
    GByteArray *body; /* NULL when the slot is free. */
    GByteArray *answer;
    char message[CURL_ERROR_SIZE];
    hf_link_done done;
    void *context;
} transfer;

struct hf_link {
    hf_endpoint endpoint;
    CURLM *multi;
    struct curl_slist *headers;
    transfer transfers[MAX_IN_FLIGHT];
    unsigned in_flight;
    hf_backoff backoff;
    int64_t asked_ns; /* The server wants nothing before then. */
};

hf_status hf_link_new(hf_link **out, const char *server_url, hf_error *error) {
    hf_endpoint endpoint;
    const hf_status status = hf_endpoint_init(&endpoint, server_url, error);
    if (status) return status;
    hf_link *link = *out = g_new0(hf_link, 1);
    link->endpoint = endpoint;
    link->multi = curl_multi_init();
    link->headers = curl_slist_append(NULL, "Content-Type: application/x-protobuf");
    return HF_OK;
}

void hf_link_free(hf_link *link) {
    for (transfer *each = link->transfers; each < link->transfers + MAX_IN_FLIGHT && each->handle; each++) {
        curl_multi_remove_handle(link->multi, each->handle);
        curl_easy_cleanup(each->handle);
        if (each->body) g_byte_array_unref(each->body);
        g_byte_array_unref(each->answer);
    }
    curl_multi_cleanup(link->multi);
    curl_slist_free_all(link->headers);
    hf_endpoint_fini(&link->endpoint);
    g_free(link);
}

/* After a failure, one push at a time finds out whether the server is back. */
int64_t hf_link_ready_ns(const hf_link *link) {
    return link->in_flight < (hf_link_is_down(link) ? 1 : MAX_IN_FLIGHT) ? MAX(link->backoff.retry_ns, link->asked_ns)
                                                                         : INT64_MAX;
}

void hf_link_hasten(hf_link *link) {
    const int64_t soon_ns = hf_clock_mono_ns() + g_random_int_range(500, 1000) * HF_NS_PER_MS;
    link->backoff.retry_ns = MIN(link->backoff.retry_ns, soon_ns);
}

void hf_link_forgive(hf_link *link) { link->backoff = (hf_backoff){0}; }

bool hf_link_is_down(const hf_link *link) { return link->backoff.ceiling_ns; }

static size_t take_answer(const char *data, size_t one, size_t size_bytes, void *context) {
    GByteArray *answer = context;
    (void)one;
    if (answer->len + size_bytes > MAX_ANSWER_BYTES) return 0;
    g_byte_array_append(answer, (const uint8_t *)data, (guint)size_bytes);
    return size_bytes;
}

static void prepare(transfer *slot, const hf_link *link) {
    g_autofree char *url = g_strconcat(link->endpoint.url, "/api/v1/push", NULL);
    CURL *handle = slot->handle = hf_endpoint_handle_new(&link->endpoint);
    slot->answer = g_byte_array_new();
    curl_easy_setopt(handle, CURLOPT_URL, url);
    curl_easy_setopt(handle, CURLOPT_HTTPHEADER, link->headers);
    curl_easy_setopt(handle, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(handle, CURLOPT_LOW_SPEED_TIME, (long)STALL_S);
    curl_easy_setopt(handle, CURLOPT_TIMEOUT, (long)TIMEOUT_S);
    curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, take_answer);
    curl_easy_setopt(handle, CURLOPT_WRITEDATA, slot->answer);
    curl_easy_setopt(handle, CURLOPT_ERRORBUFFER, slot->message);
    curl_easy_setopt(handle, CURLOPT_PRIVATE, slot);
}

static void conclude(hf_link *link, transfer *slot, hf_status status, const hf_ack *ack, const hf_error *error) {
    const int64_t now_ns = hf_clock_mono_ns();
    g_byte_array_unref(g_steal_pointer(&slot->body));
    link->in_flight--;
    /* Up to half as long again, so that a fleet does not come back in step. */
    const double pause_s = status ? (double)hf_endpoint_retry_after_s(slot->handle) * g_random_double_range(1, 1.5) : 0;
    const int64_t retry_ns = now_ns + (int64_t)(pause_s * HF_NS_PER_S);
    if (status == HF_ERR_IO) link->asked_ns = MAX(link->asked_ns, retry_ns);
    if (status) hf_log("cannot push to %s: %s", link->endpoint.shown_url, error->message);
    if (status != HF_ERR_IO) {
        if (hf_link_is_down(link)) hf_log("pushes reach %s again", link->endpoint.shown_url);
        hf_link_forgive(link);
    } else if (now_ns >= link->backoff.retry_ns) { /* Pushes that fail together count as one failure. */
        hf_backoff_fail(&link->backoff, now_ns);
    }
    slot->done(slot->context, status, ack, retry_ns);
}

void hf_link_send(hf_link *link, GByteArray *body, hf_link_done done, void *context) {
    transfer *slot = link->transfers;
    while (slot->body) slot++;
    if (!slot->handle) prepare(slot, link);
    slot->body = body;
    slot->done = done;
    slot->context = context;
    link->in_flight++;
    /* Each time, so that a token's file can be replaced. */
    hf_error error;
    if (hf_endpoint_authorize(slot->handle, &error)) {
        conclude(link, slot, HF_ERR_IO, NULL, &error);
        return;
    }
    g_byte_array_set_size(slot->answer, 0);
    curl_easy_setopt(slot->handle, CURLOPT_POSTFIELDSIZE, (long)body->len);
    curl_easy_setopt(slot->handle, CURLOPT_POSTFIELDS, body->data);
    curl_multi_add_handle(link->multi, slot->handle);
}

static const char *advice_for(long code, const char *detail) {
    if (code == 401 || code == 403) return hf_endpoint_access_advice(code, detail);
    if (code == 413) return "; a proxy must let bodies of 32 MiB through";
    return code < 400 || code == 404 ? "; is this the URL of a heapfleet server?" : "";
}

/* Only the server's own 409 is final. Any other refusal may be a proxy's or a setting's fault, and be mended. */
static hf_status judge(hf_ack *out, const hf_link *link, const transfer *slot, CURLcode result, hf_error *error) {
    /* libcurl's own sentence for this has a duration in it, which would make every line of the log a new one. */
    const bool is_plain = !*slot->message || result == CURLE_COULDNT_CONNECT || result == CURLE_OPERATION_TIMEDOUT;
    if (result != CURLE_OK)
        return hf_fail(error, HF_ERR_IO, "%s%s", is_plain ? curl_easy_strerror(result) : slot->message,
                       hf_endpoint_tls_advice(&link->endpoint, result));
    long code = 0;
    curl_easy_getinfo(slot->handle, CURLINFO_RESPONSE_CODE, &code);
    if (code == 200 && !hf_ack_decode(out, slot->answer->data, slot->answer->len)) return HF_OK;
    json_auto_t *problem = json_loadb((const char *)slot->answer->data, slot->answer->len, 0, NULL);
    const char *detail = hf_field_text(problem, "detail");
    const hf_status status = !*detail      ? HF_ERR_IO
                             : code == 409 ? HF_ERR_MISMATCH
                             : code == 429 ? HF_ERR_FULL
                                           : HF_ERR_IO;
    return hf_fail(error, status, "HTTP %ld%s%.300s%s", code, *detail ? ": " : "", detail, advice_for(code, detail));
}

/* True if a push was concluded. */
static bool perform(hf_link *link) {
    int count;
    bool concluded = false;
    if (link->in_flight) curl_multi_perform(link->multi, &count);
    for (const CURLMsg *message; (message = curl_multi_info_read(link->multi, &count)); concluded = true) {
        transfer *slot;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, (char **)&slot);
        hf_ack ack;
        hf_error error;
        const hf_status status = judge(&ack, link, slot, message->data.result, &error);
        curl_multi_remove_handle(link->multi, slot->handle);
        conclude(link, slot, status, &ack, &error);
    }
    return concluded;
}

unsigned hf_link_wait(hf_link *link, const int fds[HF_LINK_WAIT_FDS], int64_t until_ns) {
    struct curl_waitfd waited[HF_LINK_WAIT_FDS];
    for (size_t i = 0; i < HF_LINK_WAIT_FDS; i++) waited[i] = (struct curl_waitfd){fds[i], CURL_WAIT_POLLIN, 0};
    if (perform(link)) until_ns = 0;
    if (link->in_flight == MAX_IN_FLIGHT && until_ns - GATHER_NS > hf_clock_mono_ns()) g_usleep(GATHER_NS / 1000);
    const int64_t wait_ns = until_ns - hf_clock_mono_ns();
    const int64_t wait_ms = wait_ns <= 0 ? 0 : wait_ns / HF_NS_PER_MS + 1;
    curl_multi_poll(link->multi, waited, HF_LINK_WAIT_FDS, (int)MIN(wait_ms, INT_MAX), NULL);
    perform(link);
    unsigned readable = 0;
    for (size_t i = 0; i < HF_LINK_WAIT_FDS; i++) readable |= (waited[i].revents != 0) << i;
    return readable;
}
