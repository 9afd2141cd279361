#include "uplink/backlog.h"

#include <glib.h>
#include <stdlib.h>
#include <string.h>

void hf_record_fini(hf_record *record) {
    hf_profile_fini(&record->allocated);
    hf_profile_fini(&record->live);
    hf_profile_fini(&record->freed);
    free(record->sizes.items);
    free(record->large_sizes.items);
    g_free(record->gc);
    *record = (hf_record){0};
}

void hf_backlog_fini(hf_backlog *backlog) {
    while (backlog->count) hf_record_fini(&backlog->records[--backlog->count]);
    g_free(backlog->records);
    *backlog = (hf_backlog){0};
}

static void fold_sketch(hf_sketch_list *earlier, const hf_sketch_list *later) {
    hf_sketch_sum sum = {0};
    hf_sketch_sum_add(&sum, earlier);
    hf_sketch_sum_add(&sum, later);
    free(earlier->items);
    *earlier = hf_sketch_sum_cut(&sum, HF_MAX_SKETCH_ITEMS);
    hf_sketch_sum_fini(&sum);
}

/* Counters add; levels and the end take the later value. */
static void fold_record(hf_record *earlier, hf_record later) {
    hf_record_head *head = &earlier->head;
    head->last_sequence = later.head.last_sequence;
    head->end_age_ns = later.head.end_age_ns;
    for (size_t i = 0; i < HF_MAX_WORK_UNITS; i++) head->work[i] += later.head.work[i];
    hf_loss_add(&head->loss, &later.head.loss);
    head->gauges = later.head.gauges;
    hf_profile_add(&earlier->allocated, &later.allocated, 1);
    hf_profile_add(&earlier->freed, &later.freed, 1);
    hf_profile_overlay(&earlier->live, &later.live);
    fold_sketch(&earlier->sizes, &later.sizes);
    fold_sketch(&earlier->large_sizes, &later.large_sizes);
    if (earlier->gc && later.gc) hf_gc_append(earlier->gc, later.gc);
    if (!earlier->gc) earlier->gc = g_steal_pointer(&later.gc);
    hf_record_fini(&later);
}

static uint64_t reading_count(const hf_record *record) {
    return record->head.last_sequence - record->head.first_sequence + 1;
}

static void fold_pairs(hf_backlog *backlog) {
    for (size_t i = 0; i < backlog->count; i += 2) {
        backlog->records[i / 2] = backlog->records[i];
        if (i + 1 < backlog->count) fold_record(&backlog->records[i / 2], backlog->records[i + 1]);
    }
    backlog->count = (backlog->count + 1) / 2;
    backlog->stride = reading_count(&backlog->records[0]);
}

static bool is_too_large(const hf_backlog *backlog) {
    size_t bytes = 0;
    for (const hf_record *record = backlog->records; record < backlog->records + backlog->count; record++)
        bytes += (record->allocated.count + record->live.count + record->freed.count) * sizeof(hf_row) +
                 (record->sizes.count + record->large_sizes.count) * sizeof(hf_sketch_item);
    return backlog->count > HF_BACKLOG_MAX_RECORDS || bytes > HF_BACKLOG_MAX_ROWS * sizeof(hf_row);
}

hf_record *hf_backlog_extend(hf_backlog *backlog) {
    backlog->records = g_renew(hf_record, backlog->records, backlog->count + 1);
    backlog->records[backlog->count] = (hf_record){0};
    return &backlog->records[backlog->count++];
}

void hf_backlog_add(hf_backlog *backlog, hf_record record) {
    if (backlog->count && reading_count(&backlog->records[backlog->count - 1]) < backlog->stride)
        fold_record(&backlog->records[backlog->count - 1], record);
    else
        *hf_backlog_extend(backlog) = record;
    while (backlog->count > 1 && is_too_large(backlog)) fold_pairs(backlog);
}

hf_record hf_backlog_take(hf_backlog *backlog) {
    const hf_record oldest = backlog->records[0];
    memmove(backlog->records, backlog->records + 1, --backlog->count * sizeof oldest);
    if (!backlog->count) hf_backlog_fini(backlog);
    return oldest;
}
