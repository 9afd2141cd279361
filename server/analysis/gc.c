#include "analysis/gc.h"

#include <math.h>

#include "summary/size_class.h"

/* Every cycle copies a little less and waits a little more as it ends, so small changes are no sign. */
static const double STARVED_RATIO_FACTOR = 0.8, STARVED_WAITS_FACTOR = 1.5, STARVED_MORE_WAITS = 0.25;

double hf_pause_percentile_ns(const hf_collections *kind, double share) {
    if (!kind->count) return NAN;
    double rank = fmax(ceil(share * (double)kind->count - 1e-9), 1);
    const double longest_ns = (double)kind->pause_max_ns;
    if (rank >= (double)kind->count) return longest_ns;
    unsigned i = 0;
    for (; i < HF_PAUSE_CLASS_COUNT - 1 && rank > (double)kind->pauses[i]; i++) rank -= (double)kind->pauses[i];
    const double high_ns = fmin((double)hf_size_class_max(i), longest_ns);
    const double low_ns = fmin((double)hf_size_class_min(i), high_ns);
    return low_ns + (high_ns - low_ns) * (rank - 0.5) / (double)kind->pauses[i];
}

void hf_scan_spread(hf_scan_stretch *sum, unsigned count, const hf_scan_history *history) {
    /* In units of which a record has `count`, and a stretch has as many as there are records. */
    for (uint64_t at = 0, end; at < count * history->count; at = end) {
        const uint64_t index = at / count, record_end = (index + 1) * count;
        const uint64_t stretch_end = (at / history->count + 1) * history->count;
        const hf_scan_record *record = &history->records[index];
        hf_scan_stretch *stretch = &sum[at / history->count];
        end = record_end < stretch_end ? record_end : stretch_end;
        const double share = (double)(end - at) / count;
        stretch->copied_slots += share * (double)record->copied_slots;
        stretch->scanned_slots += share * (double)record->scanned_slots;
        stretch->waits += share * (double)record->waits;
        stretch->updates += share * (double)record->updates;
        if (end < stretch_end) continue;
        const double span_ns = (double)(record->end_ns - (index ? record[-1].end_ns : 0));
        stretch->end_ns += (double)record->end_ns - span_ns * (double)(record_end - end) / count;
        stretch->threads += (double)record->threads;
        stretch->scan_lists += (double)record->scan_lists;
        stretch->queued_caches += (double)record->queued_caches;
    }
}

bool hf_scan_is_starved(const hf_scan_history *history) {
    hf_scan_stretch halves[2] = {0};
    hf_scan_spread(halves, 2, history);
    const hf_scan_stretch *early = &halves[0], *late = &halves[1];
    const double early_waits = early->waits / early->updates, late_waits = late->waits / late->updates;
    const double late_ratio = late->scanned_slots > 0 ? late->copied_slots / late->scanned_slots : 0;
    return late_ratio < STARVED_RATIO_FACTOR * early->copied_slots / early->scanned_slots &&
           late_waits >= STARVED_WAITS_FACTOR * early_waits && late_waits >= early_waits + STARVED_MORE_WAITS;
}
