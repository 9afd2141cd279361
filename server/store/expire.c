#include "store/expire.h"

#include "store/internal.h"
#include "summary/metric.h"

static hf_status delete_rollups(hf_writer *writer, hf_instance *instance, hf_level level, int64_t last_window_ms,
                                hf_error *error) {
    const hf_key first = hf_key_of_rollup(level, instance, 0), last = hf_key_of_rollup(level, instance, last_window_ms);
    hf_extent deleted;
    const hf_status status = hf_db_delete_range(&deleted, writer, HF_TABLE_ROLLUPS, &first, &last, SIZE_MAX, error);
    instance->progress.rollup_bytes -= MIN(instance->progress.rollup_bytes, deleted.size_bytes);
    return status;
}

/* The id may have passed to a new instance, after this one's service was deleted. */
static hf_status release_id(hf_writer *writer, const hf_instance *instance, hf_error *error) {
    const hf_key key = hf_key_of(instance->identity.instance_id, HF_INSTANCE_ID_BYTES);
    uint64_t service;
    const hf_status status = hf_db_get_number(&service, &writer->view, HF_TABLE_INSTANCE_IDS, &key, error);
    return status || service != instance->service ? status : hf_db_delete(writer, HF_TABLE_INSTANCE_IDS, &key, error);
}

hf_status hf_remove_instance(hf_writer *writer, hf_instance *instance, hf_error *error) {
    static const hf_table TABLES[] = {HF_TABLE_IDENTITIES, HF_TABLE_PROGRESS, HF_TABLE_PEAKS, HF_TABLE_DETAILS};
    const hf_key first = hf_key_in_service(instance->service, instance->number);
    hf_key last = first;
    hf_key_add_number(&last, UINT8_MAX, 1);
    hf_status status = hf_view_identify(&writer->view, instance, error);
    if (!status) status = release_id(writer, instance, error);
    if (!status) status = hf_rollup_unschedule(writer, instance, error);
    for (hf_level level = HF_LEVEL_MINUTE; !status && level < HF_LEVEL_COUNT; level++)
        status = delete_rollups(writer, instance, level, INT64_MAX, error);
    for (size_t i = 0; !status && i < G_N_ELEMENTS(TABLES); i++)
        status = hf_db_delete_range(&(hf_extent){0}, writer, TABLES[i], &first, &last, SIZE_MAX, error);
    return status ? status : hf_quota_return_instance(writer, instance->service, error);
}

/* What outlives the blocks that expire: counters must not fall, and a level bears the marks of every earlier loss. */
typedef struct {
    hf_view *view;
    bool has_heaps;
    hf_tally allocated;
    hf_loss loss;
    hf_error *error;
} legacy;

static hf_status add_to_legacy(void *context, const hf_block *block) {
    legacy *l = context;
    hf_loss_add(&l->loss, &block->span.loss);
    if (!l->has_heaps) hf_tally_add(&l->allocated, &block->span.allocated);
    for (size_t i = 0; l->has_heaps && i < block->allocated.count; i++) {
        hf_stored_stack stack;
        const hf_status status = hf_view_stack(&stack, l->view, block->allocated.rows[i].stack, l->error);
        if (status) return status;
        if (g_str_equal(hf_label_value(stack.labels, stack.label_count, HF_HEAP_LABEL), HF_MALLOC_HEAP))
            hf_tally_add(&l->allocated, &block->allocated.rows[i].tally);
    }
    return HF_OK;
}

static hf_status bequeath(hf_writer *writer, hf_instance *instance, int64_t until_ms, hf_error *error) {
    legacy l = {&writer->view, .error = error};
    hf_status status = hf_view_has_row_label(&l.has_heaps, l.view, instance->service, HF_HEAP_LABEL, error);
    const hf_scan scan = {0, until_ms, HF_LEVEL_DAY, l.has_heaps ? HF_PART_ALLOCATED : 0, add_to_legacy, .context = &l};
    if (!status) status = hf_view_scan(l.view, instance, &scan, error);
    if (!status) status = hf_view_identify(l.view, instance, error);
    if (status) return status;
    hf_loss_add(&instance->progress.expired_loss, &l.loss);
    if (instance->identity.lacks >> HF_ALLOC_BYTES & 1) l.allocated.bytes = 0;
    if (instance->identity.lacks >> HF_ALLOC_OBJECTS & 1) l.allocated.objects = 0;
    return instance->identity.imported ? HF_OK : hf_release_add_expired(writer, instance, &l.allocated, error);
}

/* The last day that expires stays, unseen, as the live state from which the rest starts. */
static hf_status delete_days(hf_writer *writer, hf_instance *instance, int64_t expired_ms, hf_error *error) {
    hf_block_heading base;
    const hf_status status = hf_scan_find_rollup(&base, &writer->view, instance, HF_LEVEL_DAY, expired_ms, error);
    if (status || !base.end_ms) return status;
    return delete_rollups(writer, instance, HF_LEVEL_DAY, hf_level_window_ms(HF_LEVEL_DAY, base.end_ms) - 1, error);
}

/* An instance that is delivering a backlog keeps its hour and its day open. Its minute cannot wait, since the log goes.
 */
static int64_t last_cut_ms(const hf_progress *progress, const hf_horizons *horizons, hf_level level) {
    const bool goes_on = level != HF_LEVEL_PUSH && !progress->exited && progress->heard_ms > horizons->due_ms[level];
    return hf_level_window_ms(level + 1, progress->end_ms) - (goes_on ? hf_level_width_ms(level + 1) : 0);
}

static hf_status thin(bool *out_changed, hf_writer *writer, hf_instance *instance, const hf_horizons *horizons,
                      hf_rollup_sums *release_sums, hf_error *error) {
    hf_progress *progress = &instance->progress;
    hf_status status = HF_OK;
    for (hf_level level = HF_LEVEL_PUSH; !status && level < HF_LEVEL_DAY; level++) {
        const int64_t cut_ms = MIN(hf_horizons_cut_ms(horizons, level), last_cut_ms(progress, horizons, level));
        if (progress->met_ms > horizons->due_ms[level] || cut_ms <= progress->gone_ms[level] ||
            (cut_ms < progress->first_end_ms && !progress->gone_ms[HF_LEVEL_DAY]))
            continue;
        /* An instance that fell silent has left its last windows open. */
        if (progress->rolled_ms[level + 1] < cut_ms)
            status = hf_rollup_close(writer, release_sums, instance, level + 1, cut_ms, error);
        if (!status && level != HF_LEVEL_PUSH) status = delete_rollups(writer, instance, level, cut_ms, error);
        progress->gone_ms[level] = cut_ms;
        *out_changed = true;
    }
    return status;
}

hf_status hf_expire_instance(hf_expired *out, hf_writer *writer, hf_instance *instance, const hf_horizons *horizons,
                             hf_rollup_sums *release_sums, hf_error *error) {
    hf_progress trial = instance->progress;
    *out = hf_horizons_clip(horizons, &trial);
    bool has_changed = *out;
    hf_status status = *out ? bequeath(writer, instance, horizons->expired_ms, error) : HF_OK;
    if (!status && *out == HF_EXPIRED_ALL) return hf_remove_instance(writer, instance, error);
    if (!status) status = thin(&has_changed, writer, instance, horizons, release_sums, error);
    if (!status && *out) status = delete_days(writer, instance, horizons->expired_ms, error);
    if (status || !has_changed) return status;
    hf_horizons_clip(horizons, &instance->progress);
    status = hf_rollup_schedule(writer, instance, error);
    return status ? status : hf_instance_save_progress(writer, instance, error);
}
