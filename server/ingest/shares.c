#include "ingest/shares.h"

#include <glib.h>

struct hf_shares {
    GMutex lock;
    size_t free_bytes;
    GHashTable *held; /* By name: a size_t that is not zero. */
};

hf_shares *hf_shares_new(size_t capacity_bytes) {
    hf_shares *shares = g_new(hf_shares, 1);
    *shares = (hf_shares){.free_bytes = capacity_bytes,
                          .held = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    g_mutex_init(&shares->lock);
    return shares;
}

void hf_shares_free(hf_shares *shares) {
    g_hash_table_unref(shares->held);
    g_mutex_clear(&shares->lock);
    g_free(shares);
}

hf_status hf_shares_take(hf_shares *shares, const char *service, size_t size_bytes, hf_error *error) {
    g_mutex_lock(&shares->lock);
    size_t *held = g_hash_table_lookup(shares->held, service);
    hf_status status = HF_OK;
    if (held && *held + 2 * size_bytes > shares->free_bytes) {
        status =
            hf_fail(error, HF_ERR_LIMIT, "too many pushes of the service \"%s\" are waiting to be written", service);
    } else if (size_bytes > shares->free_bytes) {
        status = hf_fail(error, HF_ERR_FULL, "too many pushes are waiting to be written");
    } else {
        if (!held) g_hash_table_insert(shares->held, g_strdup(service), held = g_new0(size_t, 1));
        *held += size_bytes;
        shares->free_bytes -= size_bytes;
    }
    g_mutex_unlock(&shares->lock);
    return status;
}

void hf_shares_return(hf_shares *shares, const char *service, size_t size_bytes) {
    g_mutex_lock(&shares->lock);
    size_t *held = g_hash_table_lookup(shares->held, service);
    shares->free_bytes += size_bytes;
    if (!(*held -= size_bytes)) g_hash_table_remove(shares->held, service);
    g_mutex_unlock(&shares->lock);
}
