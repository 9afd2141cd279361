/* The sender shares the server's cores, so it does as little as it can while the clock runs: every body is encoded
 * before, and a request is one write and one read of a plain socket. Through libcurl it would cost three times as much.
 */
#include "fleet.h"

#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "wire/codec.h"

enum { RETRY_US = 20000, MAX_ANSWER_BYTES = 4096, WAVE_INSTANCES = 500 };

typedef struct {
    fleet *fleet;
    const fleet_link *link;
    const char *authority;
    const struct addrinfo *address;
    GPtrArray *bodies; /* Each instance's in order. */
    atomic_uint taken;
    atomic_bool failed;
    hf_error *error;
} flood;

/* As when they are sent, a push is acknowledged only after `in_flight` others have been made, which therefore define
 * the same new stacks again. */
static void prepare_wave(GPtrArray *bodies, fleet_process **processes, int count, int in_flight) {
    const int lag = MIN(in_flight, count - 1);
    g_autofree hf_push **pending = g_new0(hf_push *, (size_t)count);
    for (int turn = 0, idle = 0; idle < 2 * count; turn = (turn + 1) % count) {
        const bool is_due = fleet_process_due_ms(processes[turn]) != INT64_MAX;
        if (is_due) g_ptr_array_add(bodies, hf_push_encode(pending[turn] = fleet_process_advance(processes[turn])));
        idle = is_due ? 0 : idle + 1;
        const int oldest = (turn + count - lag) % count;
        if (pending[oldest]) fleet_process_acknowledge(processes[oldest], g_steal_pointer(&pending[oldest]));
    }
}

/* One wave of instances goes through the whole run before the next begins. So its last roll-ups are built beside the
 * next one's pushes, as an hour's are in a fleet that goes on. */
static GPtrArray *prepare(fleet *f, int in_flight) {
    GPtrArray *bodies = g_ptr_array_new_with_free_func((GDestroyNotify)g_byte_array_unref);
    for (int first = 0; first < f->options.instances; first += WAVE_INSTANCES)
        prepare_wave(bodies, f->processes + first, MIN(f->options.instances - first, WAVE_INSTANCES), in_flight);
    return bodies;
}

/* HF_ERR_FULL: worth another attempt. What the server lacks is in an earlier body, on another connection. */
static hf_status read_answer(int fd, hf_error *error) {
    static const char LENGTH[] = "Content-Length: ", GAP[] = "\r\n\r\n";
    char answer[MAX_ANSWER_BYTES];
    const char *body = NULL;
    size_t got_bytes = 0, body_bytes = 0;
    while (!body || answer + got_bytes < body + body_bytes) {
        const ssize_t more_bytes = recv(fd, answer + got_bytes, sizeof answer - 1 - got_bytes, 0);
        if (more_bytes <= 0) return hf_fail(error, HF_ERR_IO, "the server gave no whole answer");
        answer[got_bytes += (size_t)more_bytes] = 0;
        const char *gap = strstr(answer, GAP), *length = strstr(answer, LENGTH);
        if (!gap || !length) continue;
        body = gap + strlen(GAP);
        body_bytes = MIN(strtoul(length + strlen(LENGTH), NULL, 10), sizeof answer);
    }
    const long code = strtol(answer + strlen("HTTP/1.1"), NULL, 10);
    hf_ack ack;
    if (code != 200 || hf_ack_decode(&ack, (const uint8_t *)body, body_bytes))
        return hf_fail(error, code == 429 || code == 503 ? HF_ERR_FULL : HF_ERR_IO, "HTTP %ld: %s", code, body);
    return ack.result == HF_ACK_NEED_STATE ? hf_fail(error, HF_ERR_FULL, "the server lacks earlier pushes") : HF_OK;
}

static hf_status deliver(const flood *f, int fd, const GByteArray *body, hf_error *error) {
    g_autofree char *head = g_strdup_printf(
        "POST /api/v1/push HTTP/1.1\r\nHost: %s\r\nContent-Type: application/x-protobuf\r\nContent-Length: %u\r\n\r\n",
        f->authority, body->len);
    const struct msghdr request = {.msg_iov = (struct iovec[]){{head, strlen(head)}, {body->data, body->len}},
                                   .msg_iovlen = 2};
    const int64_t deadline_ns = hf_clock_mono_ns() + f->link->patience_s * HF_NS_PER_S;
    for (;; f->fleet->resent++) {
        if (sendmsg(fd, &request, MSG_NOSIGNAL) != (ssize_t)(strlen(head) + body->len))
            return hf_fail(error, HF_ERR_IO, "the server took no whole request");
        f->fleet->body_bytes += body->len;
        const hf_status status = read_answer(fd, error);
        if (status != HF_ERR_FULL || hf_clock_mono_ns() > deadline_ns) return status;
        g_usleep(RETRY_US);
    }
}

static void *run_connection(void *context) {
    flood *f = context;
    hf_error error;
    hf_status status = HF_OK;
    const struct timeval patience = {.tv_sec = f->link->patience_s};
    const int fd = socket(f->address->ai_family, SOCK_STREAM, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) ||
        setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) ||
        connect(fd, f->address->ai_addr, f->address->ai_addrlen))
        status = hf_fail(&error, HF_ERR_IO, "cannot connect to %s: %s", f->authority, g_strerror(errno));
    for (guint i; !status && !f->failed && (i = f->taken++) < f->bodies->len;)
        status = deliver(f, fd, f->bodies->pdata[i], &error);
    if (status && !atomic_exchange(&f->failed, true)) *f->error = error;
    if (fd >= 0) close(fd);
    return NULL;
}

hf_status fleet_flood(fleet *whole, const fleet_link *link, hf_error *error) {
    g_autoptr(GUri) url = g_uri_parse(link->url, G_URI_FLAGS_NONE, NULL);
    if (!url || !g_str_equal(g_uri_get_scheme(url), "http") || g_uri_get_port(url) < 0 || link->token)
        return hf_fail(error, HF_ERR_MALFORMED, "--flood takes a server at http://HOST:PORT, and no token");
    g_autofree char *port = g_strdup_printf("%d", g_uri_get_port(url));
    struct addrinfo *address;
    const int result = getaddrinfo(g_uri_get_host(url), port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &address);
    if (result) return hf_fail(error, HF_ERR_IO, "cannot find %s: %s", link->url, gai_strerror(result));
    flood f = {whole, link, link->url + strlen("http://"), address, prepare(whole, link->connections), .error = error};
    whole->flooded_ms = hf_clock_unix_ms();
    g_autofree GThread **threads = g_new(GThread *, (size_t)link->connections);
    for (int i = 0; i < link->connections; i++) threads[i] = g_thread_new("connection", run_connection, &f);
    for (int i = 0; i < link->connections; i++) g_thread_join(threads[i]);
    g_ptr_array_unref(f.bodies);
    freeaddrinfo(address);
    return f.failed ? HF_ERR_IO : HF_OK;
}
