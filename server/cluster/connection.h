/* The one connection to NATS. It reconnects until NATS refuses it, and says on stderr when it is lost and found. */
#pragma once

#include <nats/nats.h>

#include "cluster/options.h"

/* No message ever quotes a URL's user or password, or a file's content.
 * HF_ERR_IO: no server answers or accepts us, or a file cannot be read. HF_ERR_MALFORMED: a URL or a file is bad. */
hf_status hf_connection_open(natsConnection **out, const hf_cluster_options *options, hf_error *error);
/* Has the server stop with a failure. The caller has said why. */
void hf_connection_give_up(void);
/* Takes over a subscription that has been unsubscribed, and keeps it until the connection closes. Before 3.6.1, libnats
 * crashes if one is destroyed just as a message for it arrives. So make them once, and never for each request. */
void hf_connection_retire(natsSubscription *subscription);
/* Every subscription must have been retired. Waits for libnats's threads, so a process can do this only once. */
void hf_connection_close(natsConnection *connection);
