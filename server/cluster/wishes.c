#include "cluster/wishes.h"

#include "base/clock.h"
#include "cluster/subscription.h"

/* A wish that is dropped is made again after the next delta. */
enum { MAX_WISHES = 1 << 18, REMEMBER_MS = 5000 };
/* Beyond this many readings, the instance has been asked by another server. */
enum { STALE_READINGS = 4 };

struct hf_wishes {
    hf_streams *streams;
    char *subject;
    hf_subscription *subscription;
    GMutex lock;
    GHashTable *wished;        /* A set of hf_delta, by id. */
    GHashTable *newer, *older; /* Token: hf_delta. */
    int64_t turn_at_ns;
};

static gboolean has_same_id(const void *left, const void *right) { return !memcmp(left, right, HF_INSTANCE_ID_BYTES); }

static guint hash_id(const void *id) {
    guint hash = 0;
    for (size_t i = 0; i < HF_INSTANCE_ID_BYTES; i++) hash = hash * 33 + ((const uint8_t *)id)[i];
    return hash;
}

static void *key_of(uint64_t token) { return GSIZE_TO_POINTER(token); } // NOLINT(performance-no-int-to-ptr)

static void on_wish(void *context, natsMsg *message) {
    hf_wishes *wishes = context;
    if (natsMsg_GetDataLength(message) != sizeof(hf_delta)) return;
    g_mutex_lock(&wishes->lock);
    if (g_hash_table_size(wishes->wished) == MAX_WISHES) g_hash_table_remove_all(wishes->wished);
    g_hash_table_add(wishes->wished, g_memdup2(natsMsg_GetData(message), sizeof(hf_delta)));
    g_mutex_unlock(&wishes->lock);
}

hf_wishes *hf_wishes_new(hf_streams *streams) {
    hf_wishes *wishes = g_new(hf_wishes, 1);
    *wishes = (hf_wishes){streams, g_strconcat(streams->name, ".want", NULL),
                          .wished = g_hash_table_new_full(hash_id, has_same_id, g_free, NULL),
                          .newer = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                          .older = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    g_mutex_init(&wishes->lock);
    wishes->subscription = hf_subscription_new(streams->connection, wishes->subject, NULL, on_wish, wishes);
    return wishes;
}

void hf_wishes_free(hf_wishes *wishes) {
    hf_subscription_free(wishes->subscription);
    g_hash_table_unref(wishes->wished);
    g_hash_table_unref(wishes->newer);
    g_hash_table_unref(wishes->older);
    g_mutex_clear(&wishes->lock);
    g_free(wishes->subject);
    g_free(wishes);
}

void hf_wishes_remember(hf_wishes *wishes, uint64_t token, const hf_delta *delta) {
    g_mutex_lock(&wishes->lock);
    if (hf_clock_mono_ns() >= wishes->turn_at_ns) {
        wishes->turn_at_ns = hf_clock_mono_ns() + REMEMBER_MS * HF_NS_PER_MS;
        GHashTable *emptied = wishes->older;
        g_hash_table_remove_all(emptied);
        wishes->older = wishes->newer;
        wishes->newer = emptied;
    }
    g_hash_table_insert(wishes->newer, key_of(token), g_memdup2(delta, sizeof *delta));
    g_mutex_unlock(&wishes->lock);
}

void hf_wishes_make(hf_wishes *wishes, uint64_t token) {
    g_autofree void *delta = NULL;
    g_mutex_lock(&wishes->lock);
    if (!g_hash_table_steal_extended(wishes->newer, key_of(token), NULL, &delta))
        g_hash_table_steal_extended(wishes->older, key_of(token), NULL, &delta);
    g_mutex_unlock(&wishes->lock);
    if (delta) natsConnection_Publish(wishes->streams->connection, wishes->subject, delta, sizeof(hf_delta));
}

bool hf_wishes_take(hf_wishes *wishes, const hf_push *push) {
    g_autofree void *wish = NULL;
    g_mutex_lock(&wishes->lock);
    g_hash_table_steal_extended(wishes->wished, push->identity.instance_id, &wish, NULL);
    g_mutex_unlock(&wishes->lock);
    return wish && !push->complete && push->first_sequence - ((hf_delta *)wish)->last_sequence <= STALE_READINGS;
}
