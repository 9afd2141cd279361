#include "formats/gc_record.h"

#include <glib.h>
#include <string.h>

/* Three times, each printed to a hundredth of a millisecond. */
enum { ROUNDING_NS = 15000 };
static const uint64_t MAX_DURATION_NS = UINT64_C(1) << 59;

hf_gc_record hf_gc_record_of(hf_gc_record_kind kind, hf_gc_overflow overflow) {
    hf_gc_record record;
    memset(&record, 0xff, sizeof record);
    record.kind = kind;
    record.overflow = overflow;
    return record;
}

static hf_gc_kind_index index_of(const hf_gc_record *record) {
    return record->kind == HF_RECORD_MAJOR || record->kind == HF_RECORD_MAJOR_STOP ? HF_GC_KIND_MAJOR
                                                                                   : HF_GC_KIND_MINOR;
}

static void count_collection(hf_gc *gc, const hf_gc_record *record) {
    hf_collections *kind = &gc->kinds[index_of(record)];
    if (record->kind >= HF_RECORD_MINOR_STOP) {
        kind->pause_total_ns += record->stop_ns;
        kind->pause_max_ns = MAX(kind->pause_max_ns, record->stop_ns);
        return;
    }
    hf_collections_add_pause(kind, record->stop_ns == HF_GC_UNKNOWN ? record->work_ns : record->stop_ns);
    kind->overflows += record->overflow != HF_GC_ORDINARY;
    if (record->bridge_ns != HF_GC_UNKNOWN) {
        kind->bridge_count++;
        kind->bridge_total_ns += record->bridge_ns;
        kind->bridge_max_ns = MAX(kind->bridge_max_ns, record->bridge_ns);
    }
    if (record->promoted_bytes != HF_GC_UNKNOWN) {
        kind->promoted_count++;
        kind->promoted_bytes += record->promoted_bytes;
    }
}

/* Mono logs the whole stop on the first collection's line. Each takes its own part, so that the total stays true. */
static void share_stop(hf_gc_sum *sum, hf_gc_record *second) {
    hf_gc_record *first = &sum->last;
    first->overflow = HF_GC_OVERFLOWED;
    if (first->stop_ns == HF_GC_UNKNOWN || first->stop_ns + ROUNDING_NS < first->work_ns + second->work_ns) return;
    second->stop_ns = sum->is_last_counted ? 0 : MIN(second->work_ns, first->stop_ns);
    first->stop_ns -= second->stop_ns;
}

static uint64_t or_zero(uint64_t figure) { return figure == HF_GC_UNKNOWN ? 0 : figure; }

static void add_extras(hf_gc_sum *sum, const hf_gc_record *record) {
    hf_gc_extras extras = {.allocated_bytes = or_zero(record->allocated_bytes),
                           .capacity_bytes = or_zero(record->capacity_bytes)};
    extras.work_ns[index_of(record)] = or_zero(record->work_ns);
    hf_gc_extras_append(&sum->extras, &extras);
    sum->duration_ns = MIN(sum->duration_ns + or_zero(record->interval_ns), MAX_DURATION_NS);
}

void hf_gc_sum_add(hf_gc_sum *sum, const hf_gc_record *record) {
    for (hf_gc_size which = 0; which < HF_GC_SIZE_COUNT; which++) {
        if (record->sizes_bytes[which] == HF_GC_UNKNOWN) continue;
        uint64_t *largest_bytes = &sum->gc.largest_bytes[hf_gc_space_of(which)];
        *largest_bytes = MAX(*largest_bytes, record->sizes_bytes[which]);
        hf_gc_set_size(&sum->gc, which, record->sizes_bytes[which]);
    }
    add_extras(sum, record);
    if (record->kind == HF_RECORD_SWEEP) return;
    hf_gc_record next = *record;
    if (sum->has_last && next.overflow == HF_GC_OF_OVERFLOW) share_stop(sum, &next);
    hf_gc_sum_finish(sum);
    sum->last = next;
    sum->has_last = true;
    sum->is_last_counted = false;
}

void hf_gc_sum_follow(hf_gc_sum *sum, const hf_gc_record *counted) {
    if (counted->kind == HF_RECORD_SWEEP) return;
    sum->last = *counted;
    sum->has_last = sum->is_last_counted = true;
}

void hf_gc_sum_finish(hf_gc_sum *sum) {
    if (sum->has_last && !sum->is_last_counted) count_collection(&sum->gc, &sum->last);
    sum->is_last_counted = true;
}
