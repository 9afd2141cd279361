#include "summary/scan_history.h"

static hf_scan_record joined(const hf_scan_record *earlier, hf_scan_record later) {
    later.copied_slots += earlier->copied_slots;
    later.scanned_slots += earlier->scanned_slots;
    later.waits += earlier->waits;
    later.updates += earlier->updates;
    return later;
}

void hf_scan_history_add(hf_scan_history *history, const hf_scan_record *report) {
    hf_scan_record *records = history->records;
    if (history->count && history->filled >> history->folds == 0) {
        records[history->count - 1] = joined(&records[history->count - 1], *report);
        history->filled++;
        return;
    }
    if (history->count == HF_SCAN_RECORDS) {
        for (unsigned i = 0; i < HF_SCAN_RECORDS / 2; i++) records[i] = joined(&records[2 * i], records[2 * i + 1]);
        history->count /= 2;
        history->folds++;
    }
    records[history->count++] = *report;
    history->filled = 1;
}
