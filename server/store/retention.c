#include "store/retention.h"

#include "base/clock.h"
#include "store/internal.h"
#include "store/tending.h"

enum { SLICE_NS = 10000000 };
/* Roll-ups go early only when they, and not a burst of pushes, take this share of the disk. */
enum { ROLLUPS_PERCENT = 60 };
/* From this share, large services that cannot be squeezed must wait, which leaves the rest to the others. */
enum { HOLD_PERCENT = 80 };
enum { CROWDED_PERCENT = 90 };
/* One squeeze takes this part of the time that a level has left. */
enum { SQUEEZE_PARTS = 8 };

typedef struct {
    const char *name; /* NULL once deleted. */
    hf_holdings holdings;
} ward;

typedef struct {
    const char *name;
    hf_level level;
    int64_t due_ms;
    hf_drop_cause cause;
} squeeze;

struct hf_retention {
    hf_writer *writer;
    hf_squeeze_fn tell;
    void *context;
    int64_t squeezed_pushes_ms; /* The log is shared, so pushes go early for all services at once. */

    /* Of the pass. */
    bool is_under_way, wants_another;
    int64_t began_ms;
    GStringChunk *names;
    GArray *wards, *squeezes;
    guint done;
    hf_tending *tending;
};

hf_retention *hf_retention_new(hf_writer *writer, hf_squeeze_fn tell, void *context) {
    hf_retention *r = g_new(hf_retention, 1);
    *r = (hf_retention){writer,
                        tell,
                        context,
                        .names = g_string_chunk_new(4096),
                        .wards = g_array_new(false, false, sizeof(ward)),
                        .squeezes = g_array_new(false, false, sizeof(squeeze))};
    return r;
}

void hf_retention_free(hf_retention *r) {
    g_clear_pointer(&r->tending, hf_tending_free);
    g_string_chunk_free(r->names);
    g_array_unref(r->wards);
    g_array_unref(r->squeezes);
    g_free(r);
}

static hf_status list_service(void *context, uint32_t service, const char *name) {
    hf_retention *r = context;
    const ward found = {name ? g_string_chunk_insert(r->names, name) : NULL, {.service = service}};
    g_array_append_val(r->wards, found);
    return HF_OK;
}

static hf_status list_deleted(void *context, const MDB_val *key, hf_bytes record) {
    (void)record;
    return list_service(context, (uint32_t)hf_key_number_at(key, 0, HF_SERVICE_KEY_BYTES), NULL);
}

static hf_status each_deleted(hf_retention *r, hf_record_fn visit, hf_error *error) {
    const hf_key first = hf_key_in_service(0, 0), last = hf_key_in_service(UINT32_MAX, 0);
    return hf_db_each(&r->writer->view, HF_TABLE_DELETED, &first, &last, visit, r, error);
}

static bool has_bounds(const hf_bounds *bounds) { return memcmp(bounds, &(hf_bounds){0}, sizeof *bounds) != 0; }

static hf_status begin_pass(hf_retention *r, int64_t now_ms, hf_error *error) {
    g_clear_pointer(&r->tending, hf_tending_free);
    g_string_chunk_clear(r->names);
    g_array_set_size(r->wards, 0);
    r->is_under_way = true;
    r->wants_another = false;
    r->began_ms = now_ms;
    r->done = 0;
    hf_status status = each_deleted(r, list_deleted, error);
    if (status || !has_bounds(&r->writer->bounds)) return status;
    status = hf_log_mark(r->writer, error);
    return status ? status : hf_view_each_service(&r->writer->view, list_service, r, error);
}

static void raise_all(hf_horizons *horizons, const hf_retention *r) {
    for (hf_level level = 0; level < HF_LEVEL_COUNT; level++) {
        const int64_t keep_ms = r->writer->bounds.keep_ms[level];
        if (keep_ms) hf_horizons_raise(horizons, level, r->began_ms - keep_ms, HF_DROP_FOR_AGE);
    }
    hf_horizons_raise(horizons, HF_LEVEL_PUSH, r->squeezed_pushes_ms, HF_DROP_FOR_DISK);
}

static hf_status begin_visit(hf_retention *r, ward *w, hf_error *error) {
    r->tending = hf_tending_new(r->writer, w->holdings.service, w->name);
    if (!w->name) return HF_OK;
    hf_horizons horizons;
    const hf_status status = hf_view_horizons(&horizons, &r->writer->view, w->holdings.service, error);
    raise_all(&horizons, r);
    return status ? status : hf_horizons_save(r->writer, w->holdings.service, &horizons, error);
}

static hf_status visit(hf_retention *r, hf_rollup_sums *release_sums, hf_error *error) {
    ward *w = &g_array_index(r->wards, ward, r->done);
    if (!r->tending) return begin_visit(r, w, error);
    bool is_done;
    const hf_status status = hf_tending_step(&is_done, r->tending, release_sums, error);
    if (!is_done) return status;
    w->holdings = *hf_tending_peek_holdings(r->tending);
    g_clear_pointer(&r->tending, hf_tending_free);
    r->done++;
    return status;
}

static const ward *ward_at(const hf_retention *r, guint index) { return &g_array_index(r->wards, ward, index); }

static void note_squeeze(hf_retention *r, squeeze made) {
    g_array_append_val(r->squeezes, made);
    r->wants_another = true;
}

static hf_status squeeze_service(hf_retention *r, const ward *w, hf_level level, int64_t due_ms, hf_drop_cause cause,
                                 hf_error *error) {
    hf_horizons horizons;
    const hf_status status = hf_view_horizons(&horizons, &r->writer->view, w->holdings.service, error);
    if (status) return status;
    /* Age alone expires whole days, so it may have passed this time without taking the hour. */
    const int64_t raised_ms = MAX(due_ms, horizons.due_ms[level] + (level == HF_LEVEL_DAY));
    if (raised_ms <= horizons.due_ms[level]) return HF_OK;
    hf_horizons_raise(&horizons, level, raised_ms, cause);
    note_squeeze(r, (squeeze){w->name, level, raised_ms, cause});
    return hf_horizons_save(r->writer, w->holdings.service, &horizons, error);
}

/* However little room there is, the last hour's totals stay. */
static int64_t latest_due_ms(const hf_retention *r, hf_level level) {
    return r->began_ms - (level == HF_LEVEL_DAY ? hf_level_width_ms(HF_LEVEL_HOUR) : 0);
}

static int64_t bite_ms(const hf_retention *r, hf_level level, int64_t oldest_ms) {
    return oldest_ms + (latest_due_ms(r, level) - oldest_ms) / SQUEEZE_PARTS;
}

/* HF_LEVEL_COUNT if the service has nothing to give. */
static hf_level finest_to_spare(const hf_retention *r, const ward *w) {
    hf_level level = HF_LEVEL_MINUTE;
    while (level < HF_LEVEL_COUNT && w->holdings.oldest_ms[level] > latest_due_ms(r, level)) level++;
    return level;
}

static bool squeeze_pushes(hf_retention *r) {
    int64_t oldest_ms = INT64_MAX;
    for (guint i = 0; i < r->wards->len; i++)
        oldest_ms = MIN(oldest_ms, ward_at(r, i)->holdings.oldest_ms[HF_LEVEL_PUSH]);
    /* The log may also hold pushes that no instance needs: a deleted service's, or those behind a newer one's mark. */
    const bool has_owner = oldest_ms <= r->began_ms;
    const int64_t due_ms = has_owner ? bite_ms(r, HF_LEVEL_PUSH, oldest_ms) : r->began_ms;
    if (due_ms <= r->squeezed_pushes_ms) return false;
    r->squeezed_pushes_ms = due_ms;
    if (has_owner) note_squeeze(r, (squeeze){NULL, HF_LEVEL_PUSH, due_ms, HF_DROP_FOR_DISK});
    return has_owner;
}

static int largest_first(const void *left, const void *right) {
    const uint64_t a = ((const ward *)left)->holdings.size_bytes, b = ((const ward *)right)->holdings.size_bytes;
    return (a < b) - (a > b);
}

/* Frees at most about that share of what the sorted wards hold. Squeezes cost a pass over them all, so several give way
 * at once; but none does if all that the larger ones hold would be enough, since one squeeze can free nearly that. */
static hf_status squeeze_largest(hf_retention *r, double share, hf_error *error) {
    double wanted_bytes = 0;
    for (guint i = 0; i < r->wards->len; i++) wanted_bytes += share * (double)ward_at(r, i)->holdings.size_bytes;
    hf_status status = HF_OK;
    for (guint i = 0; !status && i < r->wards->len && wanted_bytes > 0; i++) {
        const ward *w = ward_at(r, i);
        const hf_level level = finest_to_spare(r, w);
        if (level == HF_LEVEL_COUNT) break;
        status = squeeze_service(r, w, level, bite_ms(r, level, w->holdings.oldest_ms[level]), HF_DROP_FOR_DISK, error);
        wanted_bytes -= (double)w->holdings.size_bytes;
    }
    return status;
}

/* However many services fill the disk together, each stops when the room left is half its size, so smaller ones go on.
 * With no room at all that would single out nobody, so those that were held stay so. */
static void hold_largest(hf_retention *r, uint64_t room_bytes) {
    if (room_bytes) g_hash_table_remove_all(r->writer->held_services);
    for (guint i = 0; i < r->wards->len; i++) {
        const ward *w = ward_at(r, i);
        if (i && (!room_bytes || w->holdings.size_bytes <= 2 * room_bytes)) break;
        if (finest_to_spare(r, w) == HF_LEVEL_COUNT)
            g_hash_table_add(r->writer->held_services, GUINT_TO_POINTER(w->holdings.service));
    }
}

/* After the pushes, the largest services give way, so that a noisy one costs the others no roll-up. */
static hf_status relieve_disk(hf_retention *r, hf_error *error) {
    const uint64_t percent_bytes = r->writer->bounds.disk_bytes / 100;
    const uint64_t aim_bytes = HF_DISK_SQUEEZE_PERCENT * percent_bytes,
                   most_bytes = HF_DISK_FULL_PERCENT * percent_bytes;
    uint64_t used_bytes = 0;
    hf_extent log = {0};
    hf_status status = hf_view_used_bytes(&used_bytes, &r->writer->view, error);
    if (!status) status = hf_db_measure(&log, &r->writer->view, HF_TABLE_LOG, error);
    const bool is_tight = percent_bytes && used_bytes > HOLD_PERCENT * percent_bytes;
    if (!is_tight) g_hash_table_remove_all(r->writer->held_services);
    if (status || !percent_bytes || used_bytes <= aim_bytes) return status;
    const uint64_t rest_bytes = used_bytes - log.size_bytes;
    if (squeeze_pushes(r) || rest_bytes <= ROLLUPS_PERCENT * percent_bytes) return HF_OK;
    g_array_sort(r->wards, largest_first);
    if (is_tight) hold_largest(r, most_bytes - MIN(used_bytes, most_bytes));
    const uint64_t excess_bytes = MIN(used_bytes - aim_bytes, rest_bytes - ROLLUPS_PERCENT * percent_bytes);
    return squeeze_largest(r, (double)excess_bytes / (double)rest_bytes, error);
}

static hf_status relieve_crowding(hf_retention *r, hf_error *error) {
    const uint64_t limit = r->writer->bounds.instances;
    hf_status status = HF_OK;
    for (guint i = 0; !status && limit && i < r->wards->len; i++) {
        const ward *w = ward_at(r, i);
        if (w->holdings.instances * 100 > limit * CROWDED_PERCENT &&
            w->holdings.oldest_end_ms <= latest_due_ms(r, HF_LEVEL_DAY))
            status = squeeze_service(r, w, HF_LEVEL_DAY, w->holdings.oldest_end_ms, HF_DROP_FOR_INSTANCES, error);
    }
    return status;
}

static hf_status ask_for_another(void *context, const MDB_val *key, hf_bytes record) {
    (void)key;
    (void)record;
    ((hf_retention *)context)->wants_another = true;
    return HF_OK;
}

static hf_status end_pass(hf_retention *r, hf_error *error) {
    hf_horizons common = {0};
    raise_all(&common, r);
    hf_status status = hf_log_trim(r->writer, &common, error);
    if (status != HF_ERR_NOT_FOUND) return status;
    r->is_under_way = false;
    /* What a deleted service frees may be room enough. */
    status = each_deleted(r, ask_for_another, error);
    if (!status && !r->wants_another) status = relieve_crowding(r, error);
    return status || r->wants_another ? status : relieve_disk(r, error);
}

static hf_status run_slice(hf_retention *r, int64_t now_ms, hf_error *error) {
    const int64_t deadline_ns = hf_clock_mono_ns() + SLICE_NS;
    g_autoptr(hf_rollup_sums) release_sums = hf_rollup_sums_new();
    hf_status status = r->is_under_way ? HF_OK : begin_pass(r, now_ms, error);
    while (!status && r->is_under_way) {
        status = r->done < r->wards->len ? visit(r, release_sums, error) : end_pass(r, error);
        if (hf_clock_mono_ns() >= deadline_ns) break;
    }
    return status ? status : hf_rollup_write_sums(r->writer, release_sums, error);
}

hf_status hf_retention_step(bool *out_more, hf_retention *r, int64_t now_ms, hf_error *error) {
    g_array_set_size(r->squeezes, 0);
    hf_status status = hf_writer_begin(r->writer, error);
    if (!status) status = run_slice(r, now_ms, error);
    if (status)
        hf_writer_abort(r->writer);
    else
        status = hf_writer_commit(r->writer, error);
    r->is_under_way &= !status;
    *out_more = !status && (r->is_under_way || r->wants_another);
    for (guint i = 0; !status && r->tell && i < r->squeezes->len; i++) {
        const squeeze *made = &g_array_index(r->squeezes, squeeze, i);
        r->tell(r->context, made->name, made->level, made->due_ms, made->cause);
    }
    return status;
}
