/* libmicrohttpd 0.9.75 retries an unfinished TLS handshake without a pause, so one client that stalls, or is just far
 * away, takes a whole core. Such a connection is suspended here until its socket is ready. For the network thread. */
#pragma once

#include <glib.h>
#include <microhttpd.h>

typedef struct {
    int epoll_fd;                  /* Readable when one can go on. */
    GHashTable *running, *resting; /* Sets of connections. */
} hf_handshakes;

void hf_handshakes_init(hf_handshakes *handshakes);
/* Resumes them all, as stopping the daemon requires. */
void hf_handshakes_wake_all(hf_handshakes *handshakes);
/* After the daemon has stopped. */
void hf_handshakes_fini(hf_handshakes *handshakes);

/* When a connection opens, and when it closes. */
void hf_handshakes_add(hf_handshakes *handshakes, struct MHD_Connection *connection);
void hf_handshakes_remove(hf_handshakes *handshakes, struct MHD_Connection *connection);

/* Before each MHD_run, and after it. */
void hf_handshakes_wake_ready(hf_handshakes *handshakes);
void hf_handshakes_rest(hf_handshakes *handshakes);
