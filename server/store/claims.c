/* What each service has taken of the disk in the current minute. Retention cannot drop that minute's pushes, nor
 * the current hour's minutes, so only refusing them keeps a burst from filling the store for everyone. */
#include "store/internal.h"

/* A push's rows can come back twice: in its instance's minute, and in its release's. */
enum { ROLLUPS_PER_PUSH = 2 };

static hf_status measure(uint64_t *out_bytes, hf_writer *writer, hf_error *error) {
    const hf_status status = hf_view_used_bytes(out_bytes, &writer->view, error);
    *out_bytes += writer->segment->len;
    return status;
}

static uint64_t claim_of(const hf_claims *claims, uint32_t service) {
    return GPOINTER_TO_SIZE(g_hash_table_lookup(claims->by_service, GUINT_TO_POINTER(service)));
}

void hf_claims_set_time(hf_claims *claims, int64_t now_ms) {
    const int64_t minute_ms = hf_level_window_ms(HF_LEVEL_MINUTE, now_ms);
    if (minute_ms != claims->minute_ms) g_hash_table_remove_all(claims->by_service);
    claims->minute_ms = minute_ms;
}

hf_status hf_claims_admit(hf_writer *writer, const hf_instance *instance, hf_error *error) {
    hf_claims *claims = &writer->claims;
    if (!writer->bounds.disk_bytes) return HF_OK;
    const hf_status status = measure(&claims->used_bytes, writer, error);
    const uint64_t claim_bytes = claim_of(claims, instance->service);
    if (status || !claim_bytes ||
        claims->used_bytes + claim_bytes <= writer->bounds.disk_bytes / 100 * HF_DISK_FULL_PERCENT)
        return status;
    return hf_fail(error, HF_ERR_LIMIT,
                   "the service \"%s\" has taken its share of the server's --max-disk for this minute",
                   instance->identity.service);
}

hf_status hf_claims_charge(hf_writer *writer, uint32_t service, int64_t end_ms, size_t block_bytes, hf_error *error) {
    hf_claims *claims = &writer->claims;
    const uint64_t before_bytes = claims->used_bytes;
    claims->used_bytes = 0;
    if (!before_bytes || hf_level_window_ms(HF_LEVEL_HOUR, end_ms) < claims->minute_ms) return HF_OK;
    const bool is_backlog = hf_level_window_ms(HF_LEVEL_MINUTE, end_ms) < claims->minute_ms;
    uint64_t used_bytes = before_bytes;
    const hf_status status = is_backlog ? HF_OK : measure(&used_bytes, writer, error);
    const uint64_t claim_bytes =
        claim_of(claims, service) + MAX(used_bytes, before_bytes) - before_bytes + ROLLUPS_PER_PUSH * block_bytes;
    g_hash_table_insert(claims->by_service, GUINT_TO_POINTER(service), GSIZE_TO_POINTER(claim_bytes));
    return status;
}
