/* The log holds each push's block in order of arrival. The blocks of one commit share a record, a segment, because LMDB
 * rounds every value over 2 KB up to whole pages. Each block links to its instance's previous one, so there is no index
 * to write. */
#include "store/internal.h"

enum { FULL_SEGMENT_BYTES = 128 << 10, TRIMMED_PER_STEP = 16 };

static hf_key segment_key(uint64_t segment) {
    hf_key key;
    key.size_bytes = 0;
    hf_key_add_number(&key, segment, 8);
    return key;
}

hf_status hf_log_get(hf_bytes *out, hf_view *view, hf_log_position position, hf_error *error) {
    const hf_key key = segment_key(position.segment);
    hf_bytes segment;
    const hf_status status = hf_db_get(&segment, view, HF_TABLE_LOG, &key, error);
    *out = segment;
    if (status) return status;
    hf_take_raw(&segment, position.offset);
    *out = hf_take_blob(&segment);
    return hf_db_require(status, &segment, "a push", error);
}

/* The times of the segments since the last mark. They are stored, because the next writer's clock may be behind them.
 * They lie among the counters, whose page a commit rewrites anyway. */
static hf_key unmarked_key(void) { return hf_key_in_service(0, HF_TABLE_LOG_MARKS); }

static hf_status get_unmarked(hf_log_times *out, hf_writer *writer, hf_error *error) {
    const hf_key key = unmarked_key();
    hf_bytes record;
    *out = (hf_log_times){0};
    const hf_status status = hf_db_get(&record, &writer->view, HF_TABLE_COUNTERS, &key, error);
    if (status) return status == HF_ERR_NOT_FOUND ? HF_OK : status;
    out->arrived_ms = hf_take_signed(&record);
    out->end_ms = hf_take_signed(&record);
    return hf_db_require(HF_OK, &record, "the log's times", error);
}

static hf_status put_times(hf_writer *writer, hf_table table, hf_key key, hf_log_times times, hf_error *error) {
    hf_put_signed(hf_db_record(writer), times.arrived_ms);
    hf_put_signed(writer->record, times.end_ms);
    return hf_db_put(writer, table, &key, writer->record, error);
}

static hf_log_times latest(hf_log_times a, hf_log_times b) {
    return (hf_log_times){MAX(a.arrived_ms, b.arrived_ms), MAX(a.end_ms, b.end_ms)};
}

hf_status hf_log_flush(hf_writer *writer, hf_error *error) {
    if (!writer->segment->len) return HF_OK;
    const hf_key key = segment_key(writer->segment_number);
    hf_status status = hf_db_put(writer, HF_TABLE_LOG, &key, writer->segment, error);
    g_byte_array_set_size(writer->segment, 0);
    hf_log_times times;
    if (!status) status = get_unmarked(&times, writer, error);
    if (status) return status;
    return put_times(writer, HF_TABLE_COUNTERS, unmarked_key(), latest(times, writer->segment_times), error);
}

hf_status hf_log_mark(hf_writer *writer, hf_error *error) {
    const hf_key counter = hf_key_in_service(0, HF_TABLE_LOG), unmarked = unmarked_key();
    hf_log_times times;
    uint64_t segment;
    hf_status status = get_unmarked(&times, writer, error);
    if (status || !times.arrived_ms) return status;
    status = hf_db_get_number(&segment, &writer->view, HF_TABLE_COUNTERS, &counter, error);
    if (!status) status = put_times(writer, HF_TABLE_LOG_MARKS, segment_key(segment), times, error);
    return status ? status : hf_db_delete(writer, HF_TABLE_COUNTERS, &unmarked, error);
}

hf_status hf_log_trim(hf_writer *writer, const hf_horizons *horizons, hf_error *error) {
    const hf_key first = segment_key(0);
    hf_key last = first;
    hf_bytes mark;
    hf_status status = hf_db_get_next(&mark, &last, &writer->view, HF_TABLE_LOG_MARKS, 0, error);
    if (status) return status;
    const int64_t arrived_ms = hf_take_signed(&mark), end_ms = hf_take_signed(&mark);
    if (arrived_ms > horizons->due_ms[HF_LEVEL_PUSH] || end_ms > hf_horizons_cut_ms(horizons, HF_LEVEL_PUSH))
        return HF_ERR_NOT_FOUND;
    hf_extent gone;
    status = hf_db_delete_range(&gone, writer, HF_TABLE_LOG, &first, &last, TRIMMED_PER_STEP, error);
    return status || gone.count == TRIMMED_PER_STEP ? status : hf_db_delete(writer, HF_TABLE_LOG_MARKS, &last, error);
}

hf_status hf_writer_append(hf_writer *writer, hf_instance *instance, const hf_block *block,
                           const hf_plain_rows plain[HF_PLAIN_TABLE_COUNT], hf_error *error) {
    hf_status status =
        writer->segment->len ? HF_OK : hf_db_next_number(&writer->segment_number, writer, HF_TABLE_LOG, 0, error);
    if (status) return status;
    const hf_log_times times = {MAX(instance->progress.met_ms, instance->progress.heard_ms), block->span.end_ms};
    writer->segment_times = writer->segment->len ? latest(writer->segment_times, times) : times;
    GByteArray *record = hf_db_record(writer);
    hf_block_put(record, &writer->view.codec, block, plain, instance->progress.head);
    instance->progress.head = (hf_log_position){writer->segment_number, writer->segment->len};
    hf_put_blob(writer->segment, record->data, record->len);
    const size_t block_bytes = record->len;

    if (writer->segment->len >= FULL_SEGMENT_BYTES) status = hf_log_flush(writer, error);
    if (!status) status = hf_rollup_schedule(writer, instance, error);
    if (!status) status = hf_instance_save_progress(writer, instance, error);
    return status ? status : hf_claims_charge(writer, instance->service, block->span.end_ms, block_bytes, error);
}

hf_status hf_writer_put_peak(hf_writer *writer, const hf_instance *instance, hf_profile *rows, uint64_t age_ns,
                             uint64_t traffic_bytes, hf_error *error) {
    hf_block block = {.span = {.end_age_ns = age_ns,
                               .live = hf_profile_total(rows),
                               .live_is_whole = true,
                               .gauges.traffic_bytes = traffic_bytes},
                      .live = *rows};
    const hf_key key = hf_key_in_service(instance->service, instance->number);
    GByteArray *record = hf_db_record(writer);
    hf_block_put(record, &writer->view.codec, &block, (hf_plain_rows[HF_PLAIN_TABLE_COUNT]){0}, (hf_log_position){0});
    return hf_db_put(writer, HF_TABLE_PEAKS, &key, record, error);
}
