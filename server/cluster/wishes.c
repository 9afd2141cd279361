#include "cluster/wishes.h"

#include "cluster/subscription.h"

/* A wish that is dropped is made again after the next delta. */
enum { MAX_WISHES = 1 << 18 };
/* Beyond this many readings, the instance has been asked by another server. */
enum { STALE_READINGS = 4 };

typedef struct {
    uint8_t id[HF_INSTANCE_ID_BYTES];
    uint64_t last_sequence;
} wish;

struct hf_wishes {
    hf_subscription *subscription;
    GMutex lock;
    GHashTable *wished; /* A set of wishes, by id. */
};

static char *subject_of(const hf_streams *streams) { return g_strconcat(streams->name, ".want", NULL); }

static gboolean has_same_id(const void *left, const void *right) { return !memcmp(left, right, HF_INSTANCE_ID_BYTES); }

static guint hash_id(const void *id) {
    guint hash = 0;
    for (size_t i = 0; i < HF_INSTANCE_ID_BYTES; i++) hash = hash * 33 + ((const uint8_t *)id)[i];
    return hash;
}

static void on_wish(void *context, natsMsg *message) {
    hf_wishes *wishes = context;
    if (natsMsg_GetDataLength(message) != sizeof(wish)) return;
    g_mutex_lock(&wishes->lock);
    if (g_hash_table_size(wishes->wished) == MAX_WISHES) g_hash_table_remove_all(wishes->wished);
    g_hash_table_add(wishes->wished, g_memdup2(natsMsg_GetData(message), sizeof(wish)));
    g_mutex_unlock(&wishes->lock);
}

hf_wishes *hf_wishes_new(hf_streams *streams) {
    g_autofree char *subject = subject_of(streams);
    hf_wishes *wishes = g_new(hf_wishes, 1);
    *wishes = (hf_wishes){.wished = g_hash_table_new_full(hash_id, has_same_id, g_free, NULL)};
    g_mutex_init(&wishes->lock);
    wishes->subscription = hf_subscription_new(streams->connection, subject, NULL, on_wish, wishes);
    return wishes;
}

void hf_wishes_free(hf_wishes *wishes) {
    hf_subscription_free(wishes->subscription);
    g_hash_table_unref(wishes->wished);
    g_mutex_clear(&wishes->lock);
    g_free(wishes);
}

void hf_wish_for_state(hf_streams *streams, const hf_push *push) {
    if (push->final) return;
    g_autofree char *subject = subject_of(streams);
    wish made = {.last_sequence = push->last_sequence};
    memcpy(made.id, push->identity.instance_id, sizeof made.id);
    natsConnection_Publish(streams->connection, subject, &made, sizeof made);
}

bool hf_wishes_take(hf_wishes *wishes, const hf_push *push) {
    g_autofree void *taken = NULL;
    g_mutex_lock(&wishes->lock);
    g_hash_table_steal_extended(wishes->wished, push->identity.instance_id, &taken, NULL);
    g_mutex_unlock(&wishes->lock);
    return taken && !push->complete && push->first_sequence - ((wish *)taken)->last_sequence <= STALE_READINGS;
}
