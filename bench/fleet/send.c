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
    GPtrArray *prepared; /* Bodies in order of time, if they are made first. */
    atomic_uint taken;
    atomic_bool failed;
    hf_error *error;
} sender;

static size_t take_answer(char *data, size_t size, size_t count, void *answer) {
    g_string_append_len(answer, data, (gssize)(size * count));
    return size * count;
}

/* HF_ERR_FULL: worth another attempt. */
static hf_status attempt(hf_ack *out, sender *s, CURL *curl, const GByteArray *body, hf_error *error) {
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
    const int64_t early_ms = fleet_process_due_ms(process) - hf_clock_unix_ms();
    if (early_ms > 0) g_usleep((gulong)early_ms * 1000);
    hf_push *push = fleet_process_advance(process);
    const int64_t deadline_ns = hf_clock_mono_ns() + s->link->patience_s * HF_NS_PER_S;
    for (;; s->fleet->resent++) {
        hf_ack ack;
        g_autoptr(GByteArray) body = hf_push_encode(push);
        const hf_status status = attempt(&ack, s, curl, body, error);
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

/* As when they are sent, a push is acknowledged only after `in_flight` others have been made, which therefore define
 * the same new stacks again. */
static GPtrArray *prepare(fleet *f, int in_flight) {
    const int count = f->options.instances, lag = MIN(in_flight, count - 1);
    GPtrArray *bodies = g_ptr_array_new_with_free_func((GDestroyNotify)g_byte_array_unref);
    g_autofree hf_push **pending = g_new0(hf_push *, (size_t)count);
    for (int turn = 0, idle = 0; idle < 2 * count; turn = (turn + 1) % count) {
        const bool is_due = fleet_process_due_ms(f->processes[turn]) != INT64_MAX;
        if (is_due) g_ptr_array_add(bodies, hf_push_encode(pending[turn] = fleet_process_advance(f->processes[turn])));
        idle = is_due ? 0 : idle + 1;
        const int oldest = (turn + count - lag) % count;
        if (pending[oldest]) fleet_process_acknowledge(f->processes[oldest], g_steal_pointer(&pending[oldest]));
    }
    return bodies;
}

/* What the server lacks is in an earlier body, which another connection is sending. */
static hf_status deliver_prepared(sender *s, CURL *curl, const GByteArray *body, hf_error *error) {
    const int64_t deadline_ns = hf_clock_mono_ns() + s->link->patience_s * HF_NS_PER_S;
    for (;; s->fleet->resent++) {
        hf_ack ack;
        hf_status status = attempt(&ack, s, curl, body, error);
        if (!status && ack.result == HF_ACK_NEED_STATE) status = hf_fail(error, HF_ERR_FULL, "the server lacks state");
        if (status != HF_ERR_FULL || hf_clock_mono_ns() > deadline_ns) return status;
        g_usleep(RETRY_US);
    }
}

static void send_prepared(sender *s, CURL *curl) {
    for (guint i; !s->failed && (i = s->taken++) < s->prepared->len;) {
        hf_error error;
        if (deliver_prepared(s, curl, s->prepared->pdata[i], &error) && !atomic_exchange(&s->failed, true))
            *s->error = error;
    }
}

static void take_turns(sender *s, CURL *curl) {
    for (void *process; (process = g_async_queue_pop(s->turns)) != s;) {
        hf_error error;
        if (!s->failed && deliver(s, curl, process, &error) && !atomic_exchange(&s->failed, true)) *s->error = error;
        if (!s->failed && fleet_process_due_ms(process) != INT64_MAX)
            g_async_queue_push(s->turns, process);
        else if (!--s->unfinished)
            for (int i = 0; i < s->link->connections; i++) g_async_queue_push(s->turns, s);
    }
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
    (s->prepared ? send_prepared : take_turns)(s, curl);
    curl_easy_cleanup(curl);
    curl_slist_free_all(headers);
    return NULL;
}

hf_status fleet_send(fleet *f, const fleet_link *link, hf_error *error) {
    curl_global_init(CURL_GLOBAL_DEFAULT);
    g_autoptr(GAsyncQueue) turns = g_async_queue_new();
    sender s = {f, link, turns, f->options.instances, .error = error};
    if (link->prepares) s.prepared = prepare(f, link->connections);
    f->first_sent_ms = hf_clock_unix_ms();
    for (int i = 0; i < f->options.instances; i++) g_async_queue_push(turns, f->processes[i]);
    g_autofree GThread **threads = g_new(GThread *, (size_t)link->connections);
    for (int i = 0; i < link->connections; i++) threads[i] = g_thread_new("connection", run_connection, &s);
    for (int i = 0; i < link->connections; i++) g_thread_join(threads[i]);
    g_clear_pointer(&s.prepared, g_ptr_array_unref);
    curl_global_cleanup();
    return s.failed ? HF_ERR_IO : HF_OK;
}
