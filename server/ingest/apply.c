#include "ingest/apply.h"

#include <inttypes.h>
#include <string.h>

#include "ingest/numbering.h"
#include "ingest/placement.h"
#include "store/horizons.h"

/* A clock that was far ahead has left the service's horizon in the future, where it must not swallow a newcomer. */
static hf_status meet_instance(hf_instance *out, hf_view *view, const hf_identity *identity, hf_error *error) {
    *out = (hf_instance){.identity = *identity};
    hf_horizons horizons = {0};
    hf_status status = hf_view_find_service(&out->service, view, identity->service, error);
    if (!status && out->service) status = hf_view_horizons(&horizons, view, out->service, error);
    out->progress.met_ms = horizons.due_ms[HF_LEVEL_DAY] + 1;
    return status;
}

static hf_status find_instance(hf_instance *out, hf_view *view, const hf_identity *identity, hf_error *error) {
    const hf_status status = hf_view_find_instance(out, view, identity->instance_id, error);
    if (status == HF_ERR_NOT_FOUND) return meet_instance(out, view, identity, error);
    if (status) return status;
    if (strcmp(out->identity.service, identity->service) != 0 || strcmp(out->identity.version, identity->version) != 0)
        return hf_fail(error, HF_ERR_MISMATCH, "this instance id belongs to version \"%s\" of the service \"%s\"",
                       out->identity.version, out->identity.service);
    return HF_OK;
}

static bool has_whole_live(const hf_push *push) { return push->complete || push->first_sequence == 1; }

static hf_status write_peak(const hf_numbering *n, hf_instance *instance, hf_error *error) {
    const hf_push *push = n->push;
    hf_profile rows = {0};
    hf_status status = hf_numbering_rows(&rows, n, instance->service, &push->peak, error);
    if (!status)
        status = hf_writer_put_peak(n->writer, instance, &rows, push->peak_age_ns, push->peak_traffic_bytes, error);
    instance->progress.has_peak = true;
    instance->progress.peak_bytes = hf_profile_total(&rows).bytes;
    hf_profile_fini(&rows);
    return status;
}

static hf_status write_snapshots(const hf_numbering *n, const hf_instance *instance, hf_snapshot_list which,
                                 hf_error *error) {
    const hf_snapshots *given = &n->push->snapshots[which];
    hf_snapshots list = {0};
    hf_status status = HF_OK;
    for (size_t i = 0; !status && i < given->count; i++) {
        hf_snapshot *snapshot = hf_snapshots_add(&list);
        *snapshot = given->items[i];
        snapshot->rows = (hf_profile){0};
        status = hf_numbering_rows(&snapshot->rows, n, instance->service, &given->items[i].rows, error);
    }
    if (!status && list.count) status = hf_writer_put_snapshots(n->writer, instance, which, &list, error);
    hf_snapshots_fini(&list);
    return status;
}

/* What replaces its like from before. */
static hf_status write_latest(const hf_numbering *n, hf_instance *instance, hf_error *error) {
    hf_writer *writer = n->writer;
    const hf_push *push = n->push;
    hf_status status = push->has_peak ? write_peak(n, instance, error) : HF_OK;
    for (hf_snapshot_list which = 0; !status && which < HF_SNAPSHOT_LIST_COUNT; which++)
        status = write_snapshots(n, instance, which, error);
    if (!status && push->free_blocks) status = hf_writer_put_free_blocks(writer, instance, push->free_blocks, error);
    if (!status && push->scan) status = hf_writer_put_scan_history(writer, instance, push->scan, error);
    if (!status && push->cursor) status = hf_writer_put_cursor(writer, instance, push->cursor, error);
    return status;
}

static hf_tally total_of(const hf_profile *spelled, const hf_plain_rows *plain) {
    hf_tally total = hf_plain_rows_total(plain);
    const hf_tally rest = hf_profile_total(spelled);
    hf_tally_add(&total, &rest);
    return total;
}

static hf_status write_block(hf_numbering *n, hf_instance *instance, bool is_latest, int64_t now_ms, hf_error *error) {
    const hf_push *push = n->push;
    const uint32_t service = instance->service;
    hf_block block = {.sizes = push->sizes, .large_sizes = push->large_sizes};
    hf_plain_rows plain[HF_PLAIN_TABLE_COUNT] = {0};
    hf_span *span = &block.span;
    hf_status status =
        hf_numbering_table(&block.allocated, &plain[HF_PLAIN_ALLOCATED], n, service, HF_PLAIN_ALLOCATED, error);
    if (!status) status = hf_numbering_table(&block.freed, &plain[HF_PLAIN_FREED], n, service, HF_PLAIN_FREED, error);
    if (push->gc) block.gc = *push->gc;
    block.gc_extras = push->gc_extras;
    if (!is_latest) block.gc.known_sizes = block.gc_extras.capacity_bytes = 0;
    span->allocated = total_of(&block.allocated, &plain[HF_PLAIN_ALLOCATED]);
    span->loss = push->loss;
    double folded_samples;
    if (hf_folding_touches(&folded_samples, &n->folding, push, HF_PLAIN_ALLOCATED))
        span->loss.overflow_samples += (uint64_t)folded_samples;
    span->is_late = !is_latest;
    for (size_t i = 0; i < push->work_count; i++) hf_span_add_work(span, push->work[i].unit, push->work[i].count);
    if (!status && is_latest) {
        status = hf_numbering_table(&block.live, &plain[HF_PLAIN_LIVE], n, service, HF_PLAIN_LIVE, error);
        span->live_is_whole = has_whole_live(push);
        if (span->live_is_whole)
            instance->progress.has_folded_live = hf_folding_touches(NULL, &n->folding, push, HF_PLAIN_LIVE);
        if (span->live_is_whole) span->live = total_of(&block.live, &plain[HF_PLAIN_LIVE]);
        span->gauges = push->gauges;
    }
    hf_place_record(span, &instance->progress, push, now_ms);
    if (!status) status = hf_writer_append(n->writer, instance, &block, plain, error);
    hf_profile_fini(&block.allocated);
    hf_profile_fini(&block.live);
    hf_profile_fini(&block.freed);
    return status;
}

/* A push that fills a gap brings only its counters: a later one has replaced its levels. */
static hf_status write_push(hf_numbering *n, hf_instance *instance, bool is_latest, int64_t now_ms, hf_error *error) {
    const hf_push *push = n->push;
    hf_status status = HF_OK;
    const bool has_changed = strcmp(instance->identity.warning, push->identity.warning) != 0 ||
                             instance->identity.push_interval_ns != push->identity.push_interval_ns;
    if (!instance->number || (is_latest && has_changed)) {
        instance->identity.push_interval_ns = push->identity.push_interval_ns;
        instance->identity.warning = push->identity.warning;
        status = hf_writer_put_identity(n->writer, instance, error);
    }
    if (!status) status = hf_folding_add_stacks(&n->folding, n->writer, instance->service, push, error);
    if (!status && is_latest) status = write_latest(n, instance, error);
    return status ? status : write_block(n, instance, is_latest, now_ms, error);
}

static hf_status judge(hf_ack_result *out, hf_numbering *n, const hf_instance *instance, hf_place place,
                       hf_error *error) {
    const hf_push *push = n->push;
    if (place == HF_PLACE_OVERLAP)
        return hf_fail(error, HF_ERR_MISMATCH,
                       "readings %" PRIu64 " to %" PRIu64 " include some that were applied in another push",
                       push->first_sequence, push->last_sequence);
    if (place == HF_PLACE_AFTER_END)
        return hf_fail(error, HF_ERR_MISMATCH, "the instance has already sent its final state");
    *out = place == HF_PLACE_APPLIED ? HF_ACK_DUPLICATE : HF_ACK_NEED_STATE;
    if (place == HF_PLACE_APPLIED || (place == HF_PLACE_AFTER_GAP && !push->complete)) return HF_OK;
    const hf_status status = hf_numbering_check(n, instance->service, false, error);
    if (status == HF_ERR_NOT_FOUND) return push->complete ? HF_ERR_MALFORMED : HF_OK;
    *out = HF_ACK_APPLIED;
    return status;
}

/* A sum under [other] cannot take a change of one of its rows, so the agent is asked for them all. */
static hf_status admit(hf_ack_result *out, bool *out_has_folded, hf_numbering *n, hf_instance *instance, bool is_latest,
                       int64_t now_ms, hf_error *error) {
    const hf_push *push = n->push;
    hf_status status = hf_writer_admit(n->writer, instance, error);
    if (!status) status = hf_folding_plan(&n->folding, n->writer, instance->service, push, error);
    const bool changes_sum =
        is_latest && !has_whole_live(push) && hf_push_row_count(push, HF_PLAIN_LIVE) &&
        (instance->progress.has_folded_live || hf_folding_touches(NULL, &n->folding, push, HF_PLAIN_LIVE));
    /* An import cannot be asked. Its parts have rows of their own, and it has limits of its own. */
    if (push->identity.imported && !(push->final && push->first_sequence == 1)) hf_folding_fini(&n->folding);
    if (!status && changes_sum && !push->identity.imported)
        *out = HF_ACK_NEED_STATE;
    else if (!status)
        status = write_push(n, instance, is_latest, now_ms, error);
    *out_has_folded = n->folding.others;
    return status;
}

/* Counts all of a delta that follows on, though it was refused. Where its changes cannot be made to the sum under
 * [other], the live heap stays as it was, and that reading counts as missing. */
static hf_status make_do(hf_writer *writer, hf_instance *instance, const hf_push *push, int64_t now_ms,
                         hf_error *error) {
    hf_push usable = *push;
    hf_numbering n = {writer, .push = &usable};
    hf_status status = hf_writer_admit(writer, instance, error);
    if (!status) status = hf_folding_plan(&n.folding, writer, instance->service, push, error);
    if (!status) status = hf_numbering_check(&n, instance->service, true, error);
    if (instance->progress.has_folded_live && hf_push_row_count(push, HF_PLAIN_LIVE)) {
        usable.live = (hf_profile){0};
        usable.plain[HF_PLAIN_LIVE] = (hf_plain_rows){0};
        instance->progress.missing_sequences++;
    }
    instance->progress.has_folded_live |= hf_folding_touches(NULL, &n.folding, &usable, HF_PLAIN_LIVE);
    if (!status) status = write_push(&n, instance, true, now_ms, error);
    hf_numbering_fini(&n);
    return status;
}

/* `out_has_folded` is NULL unless another store may have acknowledged the push. */
static hf_status apply(hf_ack *out, bool *out_has_folded, hf_writer *writer, const hf_push *push, int64_t now_ms,
                       hf_error *error) {
    hf_instance instance;
    hf_status status = find_instance(&instance, hf_writer_view(writer), &push->identity, error);
    if (status) return status;
    hf_writer_set_time(writer, now_ms, hf_place_latest_ms(&instance.progress, now_ms));
    const hf_place place = hf_place_of(&instance.progress, push);
    hf_ack_result result;
    bool has_folded = false;
    hf_numbering n = {writer, .push = push};
    status = judge(&result, &n, &instance, place, error);
    if (!status && result == HF_ACK_APPLIED)
        status = admit(&result, &has_folded, &n, &instance, place != HF_PLACE_IN_GAP, now_ms, error);
    hf_numbering_fini(&n);
    if (!status && out_has_folded && result == HF_ACK_NEED_STATE && place == HF_PLACE_NEXT) {
        status = make_do(writer, &instance, push, now_ms, error);
        result = HF_ACK_APPLIED;
        has_folded = true;
    }
    if (out_has_folded) *out_has_folded = has_folded || instance.progress.has_folded_live;
    if (!status) *out = (hf_ack){.result = result, .last_sequence = instance.progress.last_sequence};
    if (!status && instance.identity.imported && instance.number)
        status = hf_view_cursor(&out->cursor, hf_writer_view(writer), &instance, error);
    return status;
}

hf_status hf_ingest_apply(hf_ack *out, hf_writer *writer, const hf_push *push, int64_t now_ms, hf_error *error) {
    return apply(out, NULL, writer, push, now_ms, error);
}

hf_status hf_ingest_replay(hf_ack *out, bool *out_wants_state, hf_writer *writer, const hf_push *push, int64_t now_ms,
                           hf_error *error) {
    const bool is_an_agents = hf_is_an_agents(push);
    bool has_folded = false;
    const hf_status status = apply(out, is_an_agents ? &has_folded : NULL, writer, push, now_ms, error);
    *out_wants_state = !status && is_an_agents && (has_folded || out->result == HF_ACK_NEED_STATE);
    return status;
}
