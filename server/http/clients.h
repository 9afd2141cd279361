/* The open connections, and how long each may keep the server waiting. libmicrohttpd's own timeout counts only silence,
 * which a client escapes with a byte now and then. For the network thread alone. */
#pragma once

#include <glib.h>
#include <microhttpd.h>
#include <stdbool.h>

#include "http/handshakes.h"
#include "http/tls.h"

enum { HF_CLIENT_TIMEOUT_S = 20, HF_IDLE_TIMEOUT_S = 60, HF_MIN_CLIENT_BYTES_PER_S = 1024 };

/* In the order in which they give way when all connections are taken. */
typedef enum {
    HF_CLIENT_ASKING,       /* Has one timeout for the handshake and the headers. */
    HF_CLIENT_IDLE,         /* Between requests. */
    HF_CLIENT_TRANSFERRING, /* A body or an answer must keep up the least rate over each timeout. */
    HF_CLIENT_PHASES,
} hf_client_phase;

typedef struct {
    int64_t timeout_ns;
    unsigned limit;
    hf_tls *tls; /* Or NULL. */
    hf_handshakes handshakes;

    /* Private, and zero at first. */
    GQueue queues[HF_CLIENT_PHASES]; /* Each has the longest wait first. */
    int64_t now_ns, swept_mono_ns;   /* The first stands still while the server itself does. */
    bool has_new_room;
    unsigned open_count;
} hf_clients;

/* For MHD_OPTION_NOTIFY_CONNECTION. */
void hf_clients_notify(void *clients, struct MHD_Connection *connection, void **slot,
                       enum MHD_ConnectionNotificationCode what);

/* Starts the connection's time anew. That of a suspended one does not run out. */
void hf_clients_enter(hf_clients *clients, struct MHD_Connection *connection, hf_client_phase phase);

/* Drops those whose time is up and, if no connection is free, the one that has waited longest. Gives how long the next
 * call may wait, in milliseconds. */
int hf_clients_sweep(hf_clients *clients);
