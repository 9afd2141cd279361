/* hf_report_collection, and the calls for a scan. */
#include "probe/collector.h"

#include <errno.h>

#include "base/clock.h"
#include "heapfleet.h"
#include "probe/calls.h"

#define MAX_TIME_NS (UINT64_C(86400) * HF_NS_PER_S)
#define MAX_FIGURE (UINT64_C(1) << 56)
/* A sum that is within this can take one more figure, and still be within the server's limit. */
#define MAX_SUM (UINT64_C(1) << 59)

/* The first versions, which hosts that were built with them go on passing. */
enum {
    FIRST_COLLECTION_BYTES = offsetof(hf_collection, large_after_bytes) + sizeof(uint64_t),
    FIRST_PROGRESS_BYTES = offsetof(hf_scan_progress, queued_caches) + sizeof(uint64_t),
    MAX_STRUCT_BYTES = 4096,
};

/* Runs one step under the collector's lock, and counts what it finds wrong. */
static void run(hf_bad_call (*step)(hf_collector *, hf_ledger_file *, const void *), const void *given) {
    hf_ledger_file *file = hf_calls_ledger();
    if (!file) return;
    hf_collector *collector = &hf_self->collector;
    hf_bad_call fault = HF_BAD_REENTRY;
    if (hf_lock_take(&collector->lock)) {
        const int host_errno = errno;
        fault = step(collector, file, given);
        errno = host_errno;
        hf_lock_release(&collector->lock);
    }
    if (fault) hf_ledger_count_bad_call(file, fault);
}

static bool is_within(uint64_t figure, uint64_t limit) { return figure <= limit || figure == HF_UNKNOWN; }

static bool is_sound_collection(const hf_collection *given) {
    return given && given->struct_bytes >= FIRST_COLLECTION_BYTES && given->struct_bytes <= MAX_STRUCT_BYTES &&
           (given->kind == HF_GC_MINOR || given->kind == HF_GC_MAJOR) && given->pause_ns <= MAX_TIME_NS &&
           is_within(given->bridge_ns, MAX_TIME_NS) && is_within(given->promoted_bytes, MAX_FIGURE) &&
           is_within(given->major_before_bytes, MAX_FIGURE) && is_within(given->major_after_bytes, MAX_FIGURE) &&
           is_within(given->large_before_bytes, MAX_FIGURE) && is_within(given->large_after_bytes, MAX_FIGURE);
}

static void set_sizes(hf_ledger_gc *gc, const hf_collection *given) {
    const uint64_t sizes_bytes[HF_GC_SIZE_COUNT] = {[HF_GC_MAJOR_BEFORE] = given->major_before_bytes,
                                                    [HF_GC_MAJOR_AFTER] = given->major_after_bytes,
                                                    [HF_GC_LARGE_BEFORE] = given->large_before_bytes,
                                                    [HF_GC_LARGE_AFTER] = given->large_after_bytes};
    for (hf_gc_size which = 0; which < HF_GC_SIZE_COUNT; which++) {
        if (sizes_bytes[which] == HF_UNKNOWN) continue;
        hf_gc_set_size(&gc->totals, which, sizes_bytes[which]);
        hf_recent_max_add(&gc->sizes_bytes[hf_gc_space_of(which)], hf_gc_count(&gc->totals), sizes_bytes[which]);
    }
}

static hf_bad_call add_collection(hf_collector *collector, hf_ledger_file *file, const void *argument) {
    const hf_collection *given = argument;
    if (!is_sound_collection(given)) return HF_BAD_COLLECTION;
    hf_ledger_gc *gc = &collector->gc;
    const hf_gc_kind_index kind = given->kind == HF_GC_MINOR ? HF_GC_KIND_MINOR : HF_GC_KIND_MAJOR;
    hf_collections *sums = &gc->totals.kinds[kind];
    if ((sums->pause_total_ns | sums->bridge_total_ns | sums->promoted_bytes) >= MAX_SUM) return HF_BAD_COLLECTION;
    hf_collections_add_pause(sums, given->pause_ns);
    hf_recent_max_add(&gc->pauses_ns[kind], sums->count, given->pause_ns);
    sums->overflows += given->overflowed != 0;
    if (given->bridge_ns != HF_UNKNOWN) {
        sums->bridge_count++;
        sums->bridge_total_ns += given->bridge_ns;
        hf_recent_max_add(&gc->bridges_ns[kind], sums->count, given->bridge_ns);
    }
    if (given->promoted_bytes != HF_UNKNOWN) {
        sums->promoted_count++;
        sums->promoted_bytes += given->promoted_bytes;
    }
    set_sizes(gc, given);
    if (!hf_ledger_put_gc(file, gc, hf_instance_age_ns())) hf_ledger_count_loss(file, HF_LOSS_DROPPED_SAMPLES);
    return HF_BAD_NOTHING;
}

void hf_report_collection(const hf_collection *collection) { run(add_collection, collection); }

static hf_bad_call begin_scan(hf_collector *collector, hf_ledger_file *file, const void *unused) {
    (void)file, (void)unused;
    const bool was_scanning = collector->is_scanning;
    collector->is_scanning = true;
    collector->scanned = (hf_scan_record){0};
    collector->scan = (hf_scan_history){.age_ns = hf_instance_age_ns()};
    return was_scanning ? HF_BAD_SCAN_ORDER : HF_BAD_NOTHING;
}

void hf_scan_begin(void) { run(begin_scan, NULL); }

static bool is_sound_progress(const hf_scan_progress *given, const hf_scan_record *sums) {
    return given && given->struct_bytes >= FIRST_PROGRESS_BYTES && given->struct_bytes <= MAX_STRUCT_BYTES &&
           given->copied_slots <= given->scanned_slots && given->scanned_slots <= MAX_FIGURE - sums->scanned_slots &&
           given->waits <= MAX_FIGURE - sums->waits && given->updates <= MAX_FIGURE - sums->updates &&
           given->threads <= MAX_FIGURE && given->scan_lists <= MAX_FIGURE && given->queued_caches <= MAX_FIGURE;
}

static hf_bad_call add_progress(hf_collector *collector, hf_ledger_file *file, const void *argument) {
    (void)file;
    const hf_scan_progress *given = argument;
    if (!collector->is_scanning) return HF_BAD_SCAN_ORDER;
    if (!is_sound_progress(given, &collector->scanned)) return HF_BAD_SCAN_PROGRESS;
    collector->scanned.scanned_slots += given->scanned_slots;
    collector->scanned.waits += given->waits;
    collector->scanned.updates += given->updates;
    hf_scan_history_add(&collector->scan, &(hf_scan_record){.end_ns = hf_instance_age_ns() - collector->scan.age_ns,
                                                            .copied_slots = given->copied_slots,
                                                            .scanned_slots = given->scanned_slots,
                                                            .waits = given->waits,
                                                            .updates = given->updates,
                                                            .threads = given->threads,
                                                            .scan_lists = given->scan_lists,
                                                            .queued_caches = given->queued_caches});
    return HF_BAD_NOTHING;
}

void hf_scan_report(const hf_scan_progress *progress) { run(add_progress, progress); }

static hf_bad_call end_scan(hf_collector *collector, hf_ledger_file *file, const void *unused) {
    (void)unused;
    if (!collector->is_scanning) return HF_BAD_SCAN_ORDER;
    collector->is_scanning = false;
    if (collector->scan.count && !hf_ledger_put_scan(file, &collector->scan, hf_instance_age_ns()))
        hf_ledger_count_loss(file, HF_LOSS_DROPPED_SAMPLES);
    return HF_BAD_NOTHING;
}

void hf_scan_end(void) { run(end_scan, NULL); }
