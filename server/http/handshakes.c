#include "http/handshakes.h"

#include <gnutls/gnutls.h>
#include <sys/epoll.h>
#include <unistd.h>

/* A few at a time, so that a fleet that reconnects does not hold up those that are connected. */
enum { MAX_WOKEN = 32 };

static int fd_of(struct MHD_Connection *connection) {
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}

void hf_handshakes_init(hf_handshakes *handshakes) {
    *handshakes =
        (hf_handshakes){epoll_create1(EPOLL_CLOEXEC), g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL)};
}

void hf_handshakes_fini(hf_handshakes *handshakes) {
    close(handshakes->epoll_fd);
    g_hash_table_unref(handshakes->running);
    g_hash_table_unref(handshakes->resting);
}

void hf_handshakes_add(hf_handshakes *handshakes, struct MHD_Connection *connection) {
    g_hash_table_add(handshakes->running, connection);
}

void hf_handshakes_remove(hf_handshakes *handshakes, struct MHD_Connection *connection) {
    g_hash_table_remove(handshakes->running, connection);
}

static gboolean wake(void *connection, void *unused, void *context) {
    (void)unused;
    hf_handshakes *handshakes = context;
    epoll_ctl(handshakes->epoll_fd, EPOLL_CTL_DEL, fd_of(connection), NULL);
    MHD_resume_connection(connection);
    hf_handshakes_add(handshakes, connection);
    return TRUE;
}

void hf_handshakes_wake_all(hf_handshakes *handshakes) {
    g_hash_table_foreach_remove(handshakes->resting, wake, handshakes);
}

void hf_handshakes_wake_ready(hf_handshakes *handshakes) {
    struct epoll_event events[MAX_WOKEN];
    const int count =
        g_hash_table_size(handshakes->resting) ? epoll_wait(handshakes->epoll_fd, events, MAX_WOKEN, 0) : 0;
    for (int i = 0; i < count; i++) {
        g_hash_table_remove(handshakes->resting, events[i].data.ptr);
        wake(events[i].data.ptr, NULL, handshakes);
    }
}

static gboolean rest(void *connection, void *unused, void *context) {
    (void)unused;
    hf_handshakes *handshakes = context;
    gnutls_session_t session = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_GNUTLS_SESSION)->tls_session;
    char *agreed = gnutls_session_get_desc(session); /* NULL until the handshake is over. */
    struct epoll_event wanted = {gnutls_record_get_direction(session) ? EPOLLOUT : EPOLLIN, {connection}};
    if (!agreed && epoll_ctl(handshakes->epoll_fd, EPOLL_CTL_ADD, fd_of(connection), &wanted) == 0) {
        MHD_suspend_connection(connection);
        g_hash_table_add(handshakes->resting, connection);
    }
    gnutls_free(agreed);
    return TRUE;
}

void hf_handshakes_rest(hf_handshakes *handshakes) {
    if (g_hash_table_size(handshakes->running)) g_hash_table_foreach_remove(handshakes->running, rest, handshakes);
}
