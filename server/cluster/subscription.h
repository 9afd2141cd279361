/* A subscription whose handler runs on a thread of its own, and can be waited for. Its memory lasts until the
 * connection closes (hf_connection_retire). */
#pragma once

#include <nats/nats.h>

typedef struct hf_subscription hf_subscription;

/* The message lasts only for the call. */
typedef void (*hf_message_fn)(void *context, natsMsg *message);

/* `queue` may be NULL. On a connection that has closed for good, it receives nothing. */
hf_subscription *hf_subscription_new(natsConnection *connection, const char *subject, const char *queue,
                                     hf_message_fn handle, void *context);
/* The handler has returned for the last time when this does. Takes NULL. */
void hf_subscription_free(hf_subscription *subscription);
