#include "store/merged.h"

#include "base/clock.h"

void hf_horizons_put(GByteArray *out, const hf_horizons *horizons) {
    for (hf_level level = 0; level < HF_LEVEL_COUNT; level++) {
        hf_put_signed(out, horizons->due_ms[level]);
        hf_put_varint(out, horizons->causes[level]);
    }
    hf_put_signed(out, horizons->expired_ms);
    hf_put_signed(out, horizons->swept_ms);
    hf_put_varint(out, horizons->has_expired);
}

hf_horizons hf_horizons_take(hf_bytes *in) {
    hf_horizons horizons;
    for (hf_level level = 0; level < HF_LEVEL_COUNT; level++) {
        horizons.due_ms[level] = hf_take_signed(in);
        horizons.causes[level] = (hf_drop_cause)hf_take_varint(in);
    }
    horizons.expired_ms = hf_take_signed(in);
    horizons.swept_ms = hf_take_signed(in);
    horizons.has_expired = hf_take_varint(in);
    return horizons;
}

hf_status hf_view_horizons(hf_horizons *out, hf_view *view, uint32_t service, hf_error *error) {
    if (view->merged) return hf_merged_horizons(out, view->merged, service, error);
    const hf_key key = hf_key_in_service(service, 0);
    hf_bytes record;
    *out = (hf_horizons){0};
    const hf_status status = hf_db_get(&record, view, HF_TABLE_HORIZONS, &key, error);
    if (status) return status == HF_ERR_NOT_FOUND ? HF_OK : status;
    *out = hf_horizons_take(&record);
    return hf_db_require(HF_OK, &record, "a service's horizons", error);
}

hf_status hf_horizons_save(hf_writer *writer, uint32_t service, const hf_horizons *horizons, hf_error *error) {
    const hf_key key = hf_key_in_service(service, 0);
    hf_horizons_put(hf_db_record(writer), horizons);
    return hf_db_put(writer, HF_TABLE_HORIZONS, &key, writer->record, error);
}

int64_t hf_horizons_cut_ms(const hf_horizons *horizons, hf_level level) {
    return level == HF_LEVEL_DAY ? horizons->expired_ms : hf_level_floor_ms(level + 1, horizons->due_ms[level]);
}

/* The rest of a day that has partly expired can be read only from its hours. */
static void keep_rest_readable(hf_horizons *horizons) {
    if (horizons->expired_ms >= hf_horizons_cut_ms(horizons, HF_LEVEL_HOUR)) return;
    horizons->expired_ms = hf_level_window_ms(HF_LEVEL_DAY, horizons->expired_ms);
    horizons->due_ms[HF_LEVEL_DAY] = MAX(horizons->due_ms[HF_LEVEL_DAY], horizons->expired_ms);
}

void hf_horizons_raise(hf_horizons *horizons, hf_level level, int64_t due_ms, hf_drop_cause cause) {
    if (due_ms <= horizons->due_ms[level]) return;
    if (level == HF_LEVEL_DAY)
        horizons->expired_ms = MAX(horizons->expired_ms,
                                   hf_level_floor_ms(cause == HF_DROP_FOR_AGE ? HF_LEVEL_DAY : HF_LEVEL_HOUR, due_ms));
    for (hf_level finer = 0; finer <= level; finer++) {
        if (due_ms <= horizons->due_ms[finer]) continue;
        horizons->due_ms[finer] = due_ms;
        horizons->causes[finer] = cause;
    }
    keep_rest_readable(horizons);
}

void hf_horizons_merge(hf_horizons *horizons, const hf_horizons *other) {
    for (hf_level level = 0; level < HF_LEVEL_COUNT; level++) {
        if (other->due_ms[level] <= horizons->due_ms[level]) continue;
        horizons->due_ms[level] = other->due_ms[level];
        horizons->causes[level] = other->causes[level];
    }
    horizons->expired_ms = MAX(horizons->expired_ms, other->expired_ms);
    horizons->has_expired |= other->has_expired;
    keep_rest_readable(horizons);
}

hf_expired hf_horizons_clip(const hf_horizons *horizons, hf_progress *progress) {
    const int64_t expired_ms = horizons->expired_ms;
    const bool is_after = progress->first_end_ms > expired_ms;
    if (!is_after && progress->met_ms > horizons->due_ms[HF_LEVEL_DAY]) return HF_EXPIRED_NOTHING;
    progress->start_ms = MAX(progress->start_ms, expired_ms);
    if (is_after) return HF_EXPIRED_NOTHING;
    if (progress->end_ms <= expired_ms) return HF_EXPIRED_ALL;
    progress->gone_ms[HF_LEVEL_DAY] = expired_ms;
    progress->first_end_ms = expired_ms + 1;
    progress->start_age_ns = (uint64_t)MAX(expired_ms - progress->birth_ms, 0) * HF_NS_PER_MS;
    progress->first_end_age_ns = progress->start_age_ns + HF_NS_PER_MS;
    return HF_EXPIRED_PART;
}

hf_level hf_progress_finest(const hf_progress *progress, int64_t time_ms) {
    hf_level level = HF_LEVEL_PUSH;
    while (level < HF_LEVEL_DAY && progress->gone_ms[level] && time_ms <= progress->gone_ms[level]) level++;
    return level;
}

int64_t hf_progress_block_end_ms(const hf_progress *progress, int64_t time_ms) {
    return MIN(hf_level_window_ms(hf_progress_finest(progress, time_ms), time_ms), MAX(progress->end_ms, time_ms));
}

hf_status hf_view_release(hf_release_record *out, hf_view *view, uint32_t service, const char *version,
                          hf_error *error) {
    const hf_key key = hf_key_of_name(service, version);
    hf_bytes record;
    *out = (hf_release_record){0};
    const hf_status status = hf_db_get(&record, view, HF_TABLE_RELEASES, &key, error);
    if (status) return status == HF_ERR_NOT_FOUND ? HF_OK : status;
    out->number = (uint32_t)hf_take_varint(&record);
    if (record.left_bytes) {
        out->expired_bytes = hf_take_real(&record);
        out->expired_objects = hf_take_real(&record);
    }
    return hf_db_require(HF_OK, &record, "a release", error);
}

hf_status hf_release_add_expired(hf_writer *writer, const hf_instance *member, const hf_tally *allocated,
                                 hf_error *error) {
    hf_release_record release;
    const hf_status status = hf_view_release(&release, &writer->view, member->service, member->identity.version, error);
    if (status) return status;
    const hf_key key = hf_key_of_name(member->service, member->identity.version);
    GByteArray *record = hf_db_record(writer);
    hf_put_varint(record, release.number);
    hf_put_real(record, release.expired_bytes + allocated->bytes);
    hf_put_real(record, release.expired_objects + allocated->objects);
    return hf_db_put(writer, HF_TABLE_RELEASES, &key, record, error);
}
