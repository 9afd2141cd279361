#include "http/clients.h"

#include <linux/tcp.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include "base/clock.h"

enum { SWEEP_MS = 250, EMPTY_SWEEP_MS = 1000 };
static const int64_t MAX_STEP_NS = HF_NS_PER_S, GIVES_WAY_AFTER_NS = HF_NS_PER_S;

typedef struct {
    GList link;
    GQueue *queue; /* NULL once it has been dropped. */
    struct MHD_Connection *connection;
    int fd;
    int64_t since_ns;
    uint64_t moved_bytes; /* At the last look. */
    void *certificate;
} client;

static void enqueue(hf_clients *clients, client *each, GQueue *queue) {
    if (each->queue) g_queue_unlink(each->queue, &each->link);
    each->queue = queue;
    each->since_ns = clients->now_ns;
    if (queue) g_queue_push_tail_link(queue, &each->link);
}

static void advance_clock(hf_clients *clients) {
    const int64_t mono_ns = hf_clock_mono_ns();
    clients->now_ns += MIN(mono_ns - clients->swept_mono_ns, MAX_STEP_NS);
    clients->swept_mono_ns = mono_ns;
}

void hf_clients_notify(void *context, struct MHD_Connection *connection, void **slot,
                       enum MHD_ConnectionNotificationCode what) {
    hf_clients *clients = context;
    client *each = *slot;
    if (what == MHD_CONNECTION_NOTIFY_STARTED) {
        *slot = each = g_new(client, 1);
        *each = (client){{.data = each},
                         .connection = connection,
                         .fd = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
                         .certificate = clients->tls ? hf_tls_attach(clients->tls, connection) : NULL};
        if (clients->tls) hf_handshakes_add(&clients->handshakes, connection);
        clients->open_count++;
        advance_clock(clients);
        enqueue(clients, each, &clients->queues[HF_CLIENT_ASKING]);
        return;
    }
    clients->has_new_room |= clients->open_count-- >= clients->limit;
    enqueue(clients, each, NULL);
    hf_handshakes_remove(&clients->handshakes, connection);
    hf_tls_release(each->certificate);
    g_free(each);
}

void hf_clients_enter(hf_clients *clients, struct MHD_Connection *connection, hf_client_phase phase) {
    client *each = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    advance_clock(clients);
    if (each->queue) enqueue(clients, each, &clients->queues[phase]);
}

/* libmicrohttpd sees the socket fail, and closes it. The kernel is not to keep an answer that nobody reads. */
static void drop(hf_clients *clients, client *each) {
    if (each->queue == &clients->queues[HF_CLIENT_TRANSFERRING])
        setsockopt(each->fd, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1}, sizeof(struct linger));
    shutdown(each->fd, SHUT_RDWR);
    enqueue(clients, each, NULL);
}

static bool has_kept_up(const hf_clients *clients, client *each) {
    struct tcp_info info = {0};
    getsockopt(each->fd, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info});
    const uint64_t before_bytes = each->moved_bytes;
    each->moved_bytes = info.tcpi_bytes_received + info.tcpi_bytes_acked;
    return each->moved_bytes - before_bytes >=
           (uint64_t)(clients->timeout_ns / HF_NS_PER_S) * HF_MIN_CLIENT_BYTES_PER_S;
}

/* The first that has waited this long for its client, and not for the server. */
static client *peek_overdue(hf_clients *clients, hf_client_phase phase, int64_t wait_ns) {
    GQueue *queue = &clients->queues[phase];
    for (client *each; (each = g_queue_peek_head(queue)) && clients->now_ns - each->since_ns >= wait_ns;) {
        if (phase != HF_CLIENT_TRANSFERRING ||
            !MHD_get_connection_info(each->connection, MHD_CONNECTION_INFO_CONNECTION_SUSPENDED)->suspended)
            return each;
        enqueue(clients, each, queue);
    }
    return NULL;
}

static unsigned count_kept(const hf_clients *clients) {
    unsigned count = 0;
    for (size_t phase = 0; phase < HF_CLIENT_PHASES; phase++) count += clients->queues[phase].length;
    return count;
}

int hf_clients_sweep(hf_clients *clients) {
    advance_clock(clients);
    for (hf_client_phase phase = 0; phase < HF_CLIENT_PHASES; phase++) {
        const int64_t wait_ns = clients->timeout_ns + (phase == HF_CLIENT_IDLE ? HF_IDLE_TIMEOUT_S * HF_NS_PER_S : 0);
        for (client *each; (each = peek_overdue(clients, phase, wait_ns));) {
            if (phase == HF_CLIENT_TRANSFERRING && has_kept_up(clients, each))
                enqueue(clients, each, each->queue);
            else
                drop(clients, each);
        }
        client *oldest =
            count_kept(clients) >= clients->limit ? peek_overdue(clients, phase, GIVES_WAY_AFTER_NS) : NULL;
        if (oldest) drop(clients, oldest);
    }
    /* libmicrohttpd listens again only in the run after the one that made room. */
    const bool has_new_room = clients->has_new_room;
    clients->has_new_room = false;
    return has_new_room ? 0 : clients->open_count ? SWEEP_MS : EMPTY_SWEEP_MS;
}
