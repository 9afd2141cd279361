#include "cluster/batch.h"

#include <stdio.h>

#include "base/clock.h"
#include "cluster/connection.h"
#include "cluster/packing.h"
#include "ingest/apply.h"
#include "wire/codec.h"

/* How much longer than its own span a push may come after the one before it. */
enum { PUSH_SLACK_MS = 60000 };

static void clear_item(void *element) {
    hf_batch_item *item = element;
    hf_entry_fini(&item->entry);
    hf_push_free(item->push);
    g_free(item->outcome);
}

void hf_batch_init(hf_batch *batch, hf_partitions held) {
    *batch = (hf_batch){held, .items = g_array_new(false, false, sizeof(hf_batch_item))};
    g_array_set_clear_func(batch->items, clear_item);
}

void hf_batch_fini(hf_batch *batch) {
    g_array_unref(batch->items);
    g_clear_pointer(&batch->deletions, g_array_unref);
}

static hf_status add_piece(void *context, const uint8_t *data, size_t size_bytes, hf_error *error) {
    GByteArray *body = context;
    if (body->len + size_bytes > 2UL * HF_MAX_PUSH_BYTES)
        return hf_fail(error, HF_ERR_LIMIT, "it is too large for a push");
    g_byte_array_append(body, data, (guint)size_bytes);
    return HF_OK;
}

static hf_status read_push(hf_batch_item *item, hf_batch *batch, hf_streams *streams, hf_error *error) {
    g_autoptr(GByteArray) body = g_byte_array_new();
    hf_status status = hf_entry_each_piece(streams, item->stream, &item->entry, add_piece, body, error);
    g_autoptr(GBytes) push = NULL;
    if (!status) status = hf_packing_unpack(&push, body, HF_MAX_PUSH_BYTES, error);
    if (status) return status;
    batch->size_bytes += g_bytes_get_size(push);
    return hf_push_decode(&item->push, g_bytes_get_data(push, NULL), g_bytes_get_size(push), error);
}

bool hf_batch_add(hf_batch *batch, hf_streams *streams, unsigned stream, hf_fed fed) {
    g_autoptr(GBytes) bytes = g_steal_pointer(&fed.bytes);
    hf_batch_item item = {stream, fed, .entry = hf_entry_decode(bytes)};
    const uint32_t kind = item.entry.kind;
    hf_error error;
    hf_status status = HF_OK;
    if (kind < HF_ENTRY_MARK || kind > HF_ENTRY_DELETION)
        status = hf_fail(&error, HF_ERR_MALFORMED, "it is not of a kind that this heapfleet knows");
    else if (kind == HF_ENTRY_PUSH && hf_partitions_have(batch->held, item.entry.partition))
        status = read_push(&item, batch, streams, &error);
    if (status == HF_ERR_MISMATCH) { /* Skipping it would lose it here for good. */
        fprintf(stderr, "heapfleet: another server has logged a push that this one cannot read: %s\n", error.message);
        hf_connection_give_up();
    }
    if (status == HF_ERR_FULL || status == HF_ERR_MISMATCH) {
        clear_item(&item);
        return false;
    }
    if (status)
        fprintf(stderr, "heapfleet: skipping entry %" G_GUINT64_FORMAT " of the log's stream %u: %s\n",
                fed.position.sequence, stream, error.message);
    item.is_unreadable = status;
    item.is_history = item.entry.time_ms < streams->opened_ms;
    batch->size_bytes += g_bytes_get_size(bytes);
    batch->deletes |= kind == HF_ENTRY_DELETION;
    batch->has_data |= item.push || kind == HF_ENTRY_DELETION;
    g_array_append_val(batch->items, item);
    return true;
}

static void lose(hf_batch *batch, hf_partitions lost, int64_t to_ms) {
    for (unsigned partition = 0; partition < HF_PARTITION_COUNT; partition++)
        if (hf_partitions_have(lost, partition)) hf_bookmark_lose(&batch->bookmarks.partitions[partition], to_ms);
    batch->lost |= lost;
}

/* Returns the partitions to which the item is new. */
static hf_partitions pass(hf_batch *batch, const hf_batch_item *item) {
    const int64_t time_ms = item->entry.time_ms ? item->entry.time_ms : hf_clock_unix_ms();
    const hf_partitions moved =
        hf_bookmarks_pass(&batch->bookmarks, &batch->lost, batch->held, item->stream, &item->fed, item->entry.time_ms);
    const bool is_push = item->entry.kind == HF_ENTRY_PUSH;
    if (item->is_unreadable) lose(batch, is_push ? moved & (hf_partitions)1 << item->entry.partition : moved, time_ms);
    return moved;
}

/* An instance whose earlier pushes were lost stays unknown until it has sent its whole state, so the loss goes on.
 * A hole in an instance's history also begins one: its push may be in other copies of the log (hf_streams_ask). */
static void follow_loss(hf_batch *batch, const hf_batch_item *item) {
    const hf_push *push = item->push;
    const hf_ack *ack = &item->outcome->ack;
    hf_bookmark *bookmark = &batch->bookmarks.partitions[item->entry.partition];
    const int64_t span_ms = (int64_t)((push->end_age_ns - push->start_age_ns) / HF_NS_PER_MS);
    if (ack->result != HF_ACK_NEED_STATE || push->identity.imported || ack->last_sequence + 1 >= push->first_sequence)
        return;
    if (item->is_history && ack->last_sequence)
        lose(batch, (hf_partitions)1 << item->entry.partition, item->entry.time_ms);
    else if (bookmark->lost_to_ms && item->entry.time_ms - span_ms - PUSH_SLACK_MS <= bookmark->lost_to_ms)
        hf_bookmark_lose(bookmark, item->entry.time_ms);
}

static hf_status apply_push(hf_batch *batch, hf_batch_item *item, hf_writer *writer, GArray *changed, hf_error *error) {
    const hf_identity *identity = &item->push->identity;
    hf_outcome *outcome = item->outcome = g_new0(hf_outcome, 1);
    if (hf_deletions_cover(batch->deletions, identity->service, item->stream, item->fed.position.sequence)) {
        outcome->status = hf_fail(&outcome->error, HF_ERR_FULL, "the service is being deleted");
        return HF_OK;
    }
    const hf_status status =
        hf_ingest_replay(&outcome->ack, &item->wants_state, writer, item->push, item->entry.time_ms, &outcome->error);
    outcome->status = status;
    if (!status && outcome->ack.result == HF_ACK_APPLIED) g_array_append_vals(changed, identity->instance_id, 1);
    if (!status) follow_loss(batch, item);
    if (!status || status == HF_ERR_MISMATCH || status == HF_ERR_MALFORMED || status == HF_ERR_LIMIT) return HF_OK;
    *error = outcome->error;
    return status;
}

typedef struct {
    hf_view *view;
    hf_outcome *outcome;
    hf_error *error;
} census;

static hf_status count_instance(void *context, hf_instance *instance) {
    const census *c = context;
    const hf_status status = hf_view_identify(c->view, instance, c->error);
    if (!status) c->outcome->instances[hf_partition_of(instance->identity.service, instance->identity.instance_id)]++;
    return status;
}

/* Where a stream's own entry for a deletion has expired, what was read from the stream came after the deletion. If
 * that has only now been met, it has taken those pushes too. */
static void give_up_deletions(hf_batch *batch, bool has_deleted) {
    for (unsigned partition = 0; partition < HF_PARTITION_COUNT; partition++) {
        const hf_bookmark *bookmark = &batch->bookmarks.partitions[partition];
        const unsigned stream = hf_stream_of(partition);
        if (hf_partitions_have(batch->held, partition) &&
            hf_deletions_give_up(batch->deletions, stream, bookmark->lost_to_ms) && has_deleted)
            lose(batch, batch->held & hf_stream_partitions(stream), bookmark->complete_ms);
    }
}

static hf_status apply_deletion(hf_batch *batch, hf_batch_item *item, hf_writer *writer, hf_error *error) {
    if (!hf_deletions_meet(batch->deletions, &item->entry, item->stream, item->fed.position.sequence)) return HF_OK;
    give_up_deletions(batch, true);
    census c = {hf_writer_view(writer), item->outcome = g_new0(hf_outcome, 1), error};
    c.outcome->held = batch->held;
    uint32_t service;
    hf_status status = hf_view_find_service(&service, c.view, item->entry.name, error);
    if (!status && service) status = hf_view_each_instance(c.view, service, count_instance, &c, error);
    if (!status && service) status = hf_writer_delete_service(&(uint64_t){0}, writer, item->entry.name, error);
    if (!status && !service) c.outcome->status = HF_ERR_NOT_FOUND;
    return status;
}

static hf_status write_items(void *context, hf_writer *writer, GArray *changed, hf_error *error) {
    hf_batch *batch = context;
    hf_status status = hf_deletions_load(&batch->deletions, hf_writer_view(writer), error);
    for (guint i = 0; !status && i < batch->items->len; i++) {
        hf_batch_item *item = &g_array_index(batch->items, hf_batch_item, i);
        const hf_partitions moved = pass(batch, item);
        if (item->fed.starts_over) hf_deletions_start_over(batch->deletions, item->stream);
        if (batch->lost) give_up_deletions(batch, false);
        if (item->push && hf_partitions_have(moved, item->entry.partition))
            status = apply_push(batch, item, writer, changed, error);
        if (item->entry.kind == HF_ENTRY_DELETION) status = apply_deletion(batch, item, writer, error);
    }
    if (!status && (batch->deletes || batch->lost)) status = hf_deletions_save(writer, batch->deletions, error);
    return status ? status : hf_bookmarks_save(writer, &batch->bookmarks, error);
}

static void start_from(hf_batch *batch, const hf_bookmarks *before) {
    batch->bookmarks = *before;
    batch->lost = 0;
    g_clear_pointer(&batch->deletions, g_array_unref);
    for (guint i = 0; i < batch->items->len; i++)
        g_clear_pointer(&g_array_index(batch->items, hf_batch_item, i).outcome, g_free);
}

hf_status hf_batch_apply(hf_batch *batch, hf_ingest *ingest, const hf_bookmarks *before, bool must_save,
                         hf_error *error) {
    if (!must_save && !batch->has_data) {
        start_from(batch, before);
        for (guint i = 0; i < batch->items->len; i++) pass(batch, &g_array_index(batch->items, hf_batch_item, i));
        if (!batch->lost) return HF_OK;
    }
    start_from(batch, before);
    return hf_ingest_run(ingest, write_items, batch, batch->size_bytes, batch->deletes, error);
}
