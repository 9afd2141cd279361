#include "cluster/subscription.h"

#include <glib.h>

#include "cluster/connection.h"

struct hf_subscription {
    natsSubscription *inner;
    hf_message_fn handle;
    void *context;
    GAsyncQueue *ended;
};

static void on_message(natsConnection *connection, natsSubscription *inner, natsMsg *message, void *context) {
    (void)connection;
    (void)inner;
    const hf_subscription *subscription = context;
    subscription->handle(subscription->context, message);
    natsMsg_Destroy(message);
}

static void on_ended(void *ended) {
    g_async_queue_push(ended, ended);
    g_async_queue_unref(ended);
}

hf_subscription *hf_subscription_new(natsConnection *connection, const char *subject, const char *queue,
                                     hf_message_fn handle, void *context) {
    hf_subscription *self = g_new(hf_subscription, 1);
    *self = (hf_subscription){NULL, handle, context, g_async_queue_new()};
    natsStatus status = queue
                            ? natsConnection_QueueSubscribe(&self->inner, connection, subject, queue, on_message, self)
                            : natsConnection_Subscribe(&self->inner, connection, subject, on_message, self);
    g_async_queue_ref(self->ended);
    if (!status) status = natsSubscription_SetOnCompleteCB(self->inner, on_ended, self->ended);
    if (status) on_ended(self->ended);
    return self;
}

void hf_subscription_free(hf_subscription *subscription) {
    if (!subscription) return;
    natsSubscription_Unsubscribe(subscription->inner);
    g_async_queue_pop(subscription->ended);
    hf_connection_retire(subscription->inner);
    g_async_queue_unref(subscription->ended);
    g_free(subscription);
}
