#include "store/tending.h"

#include "store/expire.h"
#include "store/internal.h"
#include "store/sweep.h"

enum { DELETES_PER_STEP = 256 };
/* What an identity and its progress, and a stack with its share of locations, typically take with their indexes. */
enum { INSTANCE_BYTES = 600, STACK_BYTES = 250 };

struct hf_tending {
    hf_writer *writer;
    const char *name;
    enum { OPENING, RELEASES, STACKS, CLOSING } phase;
    hf_horizons horizons;
    hf_holdings holdings;
    hf_key instance_key, release_key; /* The last that were done. */
    hf_sweep *sweep;                  /* Only when more has expired since the last one. */
    GHashTable *used_releases;        /* With a sweep. */
};

hf_tending *hf_tending_new(hf_writer *writer, uint32_t service, const char *name) {
    hf_tending *t = g_new(hf_tending, 1);
    *t = (hf_tending){
        writer, name,
        .holdings = {service, .oldest_ms = {INT64_MAX, INT64_MAX, INT64_MAX, INT64_MAX}, .oldest_end_ms = INT64_MAX},
        .instance_key = hf_key_in_service(service, 0), .used_releases = g_hash_table_new(NULL, NULL)};
    /* Just before the key of the version "". */
    hf_key_add_number(&t->release_key, service - 1, HF_SERVICE_KEY_BYTES);
    hf_key_add_number(&t->release_key, UINT8_MAX, 1);
    return t;
}

void hf_tending_free(hf_tending *t) {
    g_clear_pointer(&t->sweep, hf_sweep_free);
    g_hash_table_unref(t->used_releases);
    g_free(t);
}

const hf_holdings *hf_tending_peek_holdings(const hf_tending *t) { return &t->holdings; }

static hf_status add_size(void *size_bytes, const MDB_val *key, hf_bytes record) {
    *(uint64_t *)size_bytes += key->mv_size + record.left_bytes;
    return HF_OK;
}

static hf_status take_stock(hf_tending *t, const hf_progress *progress, hf_error *error) {
    hf_holdings *held = &t->holdings;
    held->instances++;
    held->size_bytes += INSTANCE_BYTES + progress->rollup_bytes;
    for (hf_level level = 0; level < HF_LEVEL_COUNT; level++) {
        const int64_t first_ms = MAX(progress->gone_ms[level] + 1, progress->first_end_ms);
        const int64_t due_ms = hf_level_window_ms(level == HF_LEVEL_DAY ? HF_LEVEL_HOUR : level + 1, first_ms);
        const int64_t arrived_ms = level && due_ms >= progress->end_ms ? progress->heard_ms : progress->met_ms;
        if (first_ms <= progress->end_ms) held->oldest_ms[level] = MIN(held->oldest_ms[level], MAX(due_ms, arrived_ms));
    }
    held->oldest_end_ms =
        MIN(held->oldest_end_ms, MAX(hf_level_window_ms(HF_LEVEL_HOUR, progress->end_ms), progress->met_ms));
    if (!t->writer->bounds.disk_bytes) return HF_OK;
    hf_view *view = &t->writer->view;
    hf_key last = t->instance_key;
    hf_key_add_number(&last, UINT8_MAX, 1);
    const hf_status status =
        hf_db_each(view, HF_TABLE_PEAKS, &t->instance_key, &last, add_size, &held->size_bytes, error);
    return status ? status
                  : hf_db_each(view, HF_TABLE_DETAILS, &t->instance_key, &last, add_size, &held->size_bytes, error);
}

static hf_status note_expiry(hf_tending *t, hf_error *error) {
    t->horizons.has_expired = true;
    return hf_horizons_save(t->writer, t->holdings.service, &t->horizons, error);
}

static hf_status tend_instance(hf_tending *t, hf_rollup_sums *release_sums, hf_error *error) {
    hf_instance instance;
    hf_status status = hf_instance_load_next(&instance, &t->instance_key, &t->writer->view, error);
    if (status) return status;
    if (!t->name) return hf_remove_instance(t->writer, &instance, error);
    hf_expired expired;
    status = hf_expire_instance(&expired, t->writer, &instance, &t->horizons, release_sums, error);
    if (!status && expired && !t->horizons.has_expired) status = note_expiry(t, error);
    if (status || expired == HF_EXPIRED_ALL) return status;
    status = take_stock(t, &instance.progress, error);
    if (status || !t->sweep) return status;
    if ((status = hf_view_identify(&t->writer->view, &instance, error))) return status;
    g_hash_table_add(t->used_releases, GUINT_TO_POINTER(instance.release));
    return hf_sweep_keep(t->sweep, &instance, error);
}

static hf_status tend_release(hf_tending *t, hf_error *error) {
    hf_key key = t->release_key;
    hf_bytes record;
    hf_status status = hf_db_get_next(&record, &key, &t->writer->view, HF_TABLE_RELEASES, 0, error);
    if (status) return status;
    if (hf_key_number(&key, 0, HF_SERVICE_KEY_BYTES) != t->holdings.service) return HF_ERR_NOT_FOUND;
    const uint32_t release = (uint32_t)hf_take_varint(&record);
    const bool is_unused =
        !t->name || (t->sweep && !g_hash_table_contains(t->used_releases, GUINT_TO_POINTER(release)));
    for (hf_level level = HF_LEVEL_MINUTE; level < HF_LEVEL_COUNT; level++) {
        const hf_key first = hf_key_of_release_rollup(level, release, 0);
        const hf_key last =
            hf_key_of_release_rollup(level, release, is_unused ? INT64_MAX : hf_horizons_cut_ms(&t->horizons, level));
        hf_extent gone;
        status = hf_db_delete_range(&gone, t->writer, HF_TABLE_RELEASE_ROLLUPS, &first, &last, DELETES_PER_STEP, error);
        if (status || gone.count == DELETES_PER_STEP) return status;
    }
    t->release_key = key;
    return is_unused ? hf_db_delete(t->writer, HF_TABLE_RELEASES, &key, error) : HF_OK;
}

/* Its mark as deleted goes last, so that a restart finishes the work. */
static hf_status purge(bool *out_done, hf_tending *t, hf_error *error) {
    static const hf_table TABLES[] = {HF_TABLE_STACK_KEYS, HF_TABLE_STACKS,     HF_TABLE_LOCATION_KEYS,
                                      HF_TABLE_LOCATIONS,  HF_TABLE_ROW_LABELS, HF_TABLE_COUNTERS,
                                      HF_TABLE_HORIZONS,   HF_TABLE_DELETED};
    const hf_key first = hf_key_of_name(t->holdings.service, "");
    const hf_key last = hf_key_in_service(t->holdings.service, UINT64_MAX);
    for (size_t i = 0; i < G_N_ELEMENTS(TABLES); i++) {
        hf_extent gone;
        const hf_status status =
            hf_db_delete_range(&gone, t->writer, TABLES[i], &first, &last, DELETES_PER_STEP, error);
        if (status || gone.count == DELETES_PER_STEP) return status;
    }
    *out_done = true;
    return HF_OK;
}

static hf_status open_visit(hf_tending *t, hf_error *error) {
    const hf_status status = hf_view_horizons(&t->horizons, &t->writer->view, t->holdings.service, error);
    if (t->name && t->horizons.swept_ms < t->horizons.expired_ms)
        t->sweep = hf_sweep_new(t->writer, t->holdings.service, t->horizons.expired_ms);
    t->phase = RELEASES;
    return status;
}

static hf_status weigh_stacks(hf_tending *t, hf_error *error) {
    const uint32_t service = t->holdings.service;
    hf_key first = hf_key_in_service(service, 0);
    const hf_key counter = hf_key_in_service(service, HF_TABLE_STACKS);
    uint64_t last = 0;
    hf_view *view = &t->writer->view;
    hf_status status = hf_db_get_next(&(hf_bytes){0}, &first, view, HF_TABLE_STACKS, HF_SERVICE_KEY_BYTES, error);
    if (status) return status == HF_ERR_NOT_FOUND ? HF_OK : status;
    status = hf_db_get_number(&last, view, HF_TABLE_COUNTERS, &counter, error);
    const uint64_t count = last + 1 - hf_key_number(&first, HF_SERVICE_KEY_BYTES, 8);
    hf_extent all = {0};
    if (!status) status = hf_db_measure(&all, view, HF_TABLE_STACKS, error);
    t->holdings.size_bytes += STACK_BYTES * MIN(count, all.count);
    return status;
}

static hf_status close_visit(hf_tending *t, hf_error *error) {
    const uint32_t service = t->holdings.service;
    uint32_t owner;
    hf_status status = hf_view_find_service(&owner, &t->writer->view, t->name, error);
    if (status || owner != service) return status;
    if (!t->holdings.instances) return hf_writer_delete_service(&(uint64_t){0}, t->writer, t->name, error);
    t->horizons.swept_ms = t->horizons.expired_ms;
    if (t->sweep) status = hf_horizons_save(t->writer, service, &t->horizons, error);
    return status ? status : weigh_stacks(t, error);
}

hf_status hf_tending_step(bool *out_done, hf_tending *t, hf_rollup_sums *release_sums, hf_error *error) {
    *out_done = false;
    if (t->phase == OPENING) return open_visit(t, error);
    /* Numbers only grow, so in every phase this catches up with instances that came since the last step. */
    hf_status status = tend_instance(t, release_sums, error);
    if (status != HF_ERR_NOT_FOUND) return status;
    if (t->phase == RELEASES) {
        status = hf_rollup_write_sums(t->writer, release_sums, error);
        if (!status) status = tend_release(t, error);
        if (status != HF_ERR_NOT_FOUND) return status;
        t->phase = t->sweep ? STACKS : CLOSING;
        return HF_OK;
    }
    if (t->phase == STACKS) {
        bool is_swept;
        status = hf_sweep_step(&is_swept, t->sweep, error);
        if (is_swept) t->phase = CLOSING;
        return status;
    }
    if (!t->name) return purge(out_done, t, error);
    *out_done = true;
    return close_visit(t, error);
}
