/* Each connection has a thread, which takes the fleet's processes in turn. */
#include "fleet.h"

#include <curl/curl.h>

#include "base/clock.h"
#include "wire/codec.h"

enum { RETRY_US = 20000 };

typedef struct {
    fleet *fleet;
    const fleet_link *link;
    GAsyncQueue *turns; /* Of processes; the sender itself stands for "stop". */
    atomic_int unfinished;
    atomic_bool failed;
    hf_error *error;
} sender;

static size_t take_answer(char *data, size_t size, size_t count, void *answer) {
    g_string_append_len(answer, data, (gssize)(size * count));
    return size * count;
}

/* HF_ERR_FULL: worth another attempt. */
static hf_status attempt(hf_ack *out, sender *s, CURL *curl, const hf_push *push, hf_error *error) {
    g_autoptr(GByteArray) body = hf_push_encode(push);
    g_autoptr(GString) answer = g_string_new(NULL);
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, body->data);
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE, (long)body->len);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, answer);
    const CURLcode result = curl_easy_perform(curl);
    if (result) return hf_fail(error, HF_ERR_FULL, "%s", curl_easy_strerror(result));
    long code;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &code);
    if (code != 200 || hf_ack_decode(out, (const uint8_t *)answer->str, answer->len))
        return hf_fail(error, code == 429 || code == 503 ? HF_ERR_FULL : HF_ERR_IO, "HTTP %ld: %s", code, answer->str);
    s->fleet->body_bytes += body->len;
    return HF_OK;
}

static hf_status deliver(sender *s, CURL *curl, fleet_process *process, hf_error *error) {
    const int64_t early_ms = fleet_process_due_ms(process) + s->link->lag_ms - hf_clock_unix_ms();
    if (early_ms > 0) g_usleep((gulong)early_ms * 1000);
    hf_push *push = fleet_process_advance(process);
    const int64_t deadline_ns = hf_clock_mono_ns() + s->link->patience_s * HF_NS_PER_S;
    for (;; s->fleet->resent++) {
        hf_ack ack;
        const hf_status status = attempt(&ack, s, curl, push, error);
        if (!status && ack.result != HF_ACK_NEED_STATE) break;
        if (!status)
            fleet_process_complete(process, push);
        else if (status != HF_ERR_FULL || hf_clock_mono_ns() > deadline_ns)
            return status;
        else
            g_usleep(RETRY_US);
    }
    fleet_process_acknowledge(process, push);
    return HF_OK;
}

static void *run_connection(void *context) {
    sender *s = context;
    g_autofree char *url = g_strconcat(s->link->url, "/api/v1/push", NULL);
    struct curl_slist *headers = curl_slist_append(NULL, "Content-Type: application/x-protobuf");
    CURL *curl = curl_easy_init();
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, (long)s->link->patience_s);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_answer);
    if (s->link->token) curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, s->link->token);
    for (void *process; (process = g_async_queue_pop(s->turns)) != s;) {
        hf_error error;
        if (!s->failed && deliver(s, curl, process, &error) && !atomic_exchange(&s->failed, true)) *s->error = error;
        if (!s->failed && fleet_process_due_ms(process) != INT64_MAX)
            g_async_queue_push(s->turns, process);
        else if (!--s->unfinished)
            for (int i = 0; i < s->link->connections; i++) g_async_queue_push(s->turns, s);
    }
    curl_easy_cleanup(curl);
    curl_slist_free_all(headers);
    return NULL;
}

hf_status fleet_send(fleet *f, const fleet_link *link, hf_error *error) {
    curl_global_init(CURL_GLOBAL_DEFAULT);
    g_autoptr(GAsyncQueue) turns = g_async_queue_new();
    sender s = {f, link, turns, f->options.instances, false, error};
    for (int i = 0; i < f->options.instances; i++) g_async_queue_push(turns, f->processes[i]);
    g_autofree GThread **threads = g_new(GThread *, (size_t)link->connections);
    for (int i = 0; i < link->connections; i++) threads[i] = g_thread_new("connection", run_connection, &s);
    for (int i = 0; i < link->connections; i++) g_thread_join(threads[i]);
    curl_global_cleanup();
    return s.failed ? HF_ERR_IO : HF_OK;
}
