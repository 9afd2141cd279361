/* hf_set_label and its relatives. */
#include "probe/labels.h"

#include "heapfleet.h"
#include "probe/calls.h"

HF_THREAD_LOCAL hf_label_set hf_thread_labels;

/* A signal handler that allocates in between finds no labels, and not those of another hash. */
static void replace_labels(const hf_label_id ids[HF_MAX_ROW_LABELS], uint64_t hash) {
    hf_thread_labels.hash = 0;
    atomic_signal_fence(memory_order_seq_cst);
    memcpy(hf_thread_labels.ids, ids, sizeof hf_thread_labels.ids);
    atomic_signal_fence(memory_order_seq_cst);
    hf_thread_labels.hash = hash;
}

/* The slot that has the label's name, or else an empty one, or else NULL. */
static hf_label_id *slot_for(hf_label_id *ids, hf_label_id id) {
    hf_label_id *empty = NULL;
    for (hf_label_id *slot = ids; slot < ids + HF_MAX_THREAD_LABELS; slot++) {
        if (hf_label_table[*slot].other == hf_label_table[id].other) return slot;
        if (!empty && !*slot) empty = slot;
    }
    return empty;
}

void hf_set_label(const char *name, const char *value) {
    if (!hf_self) return;
    const bool removes = !value || !*value;
    const hf_label_id found = hf_label_find(name, removes ? NULL : value), id = removes ? 0 : found;
    if (!found) return;
    hf_label_set labels = hf_thread_labels;
    hf_label_id *slot = slot_for(labels.ids, found);
    if (!slot) {
        if (!removes) hf_calls_count_bad(HF_BAD_LABEL_COUNT);
        return;
    }
    labels.hash += hf_label_table[id].hash - hf_label_table[*slot].hash;
    *slot = id;
    replace_labels(labels.ids, labels.hash);
}

void hf_clear_labels(void) { replace_labels((hf_label_id[HF_MAX_ROW_LABELS]){0}, 0); }

void hf_save_labels(hf_saved_labels *out) {
    _Static_assert(sizeof(hf_label_set) <= sizeof *out, "the public type has a fixed size");
    if (!out) {
        hf_calls_count_bad(HF_BAD_SAVED_LABELS);
        return;
    }
    *out = (hf_saved_labels){0};
    if (hf_thread_labels.hash) memcpy(out, &hf_thread_labels, sizeof hf_thread_labels);
}

/* The hash shows that they are as they were saved. */
static bool are_saved(const hf_label_set *labels) {
    uint64_t hash = 0;
    for (size_t i = 0; i < HF_MAX_THREAD_LABELS; i++) {
        if (labels->ids[i] && !hf_label_exists(labels->ids[i])) return false;
        hash += hf_label_table[labels->ids[i]].hash;
    }
    return hash == labels->hash && !labels->ids[HF_MAX_THREAD_LABELS];
}

void hf_restore_labels(const hf_saved_labels *saved) {
    hf_label_set labels;
    if (saved) memcpy(&labels, saved, sizeof labels);
    if (saved && are_saved(&labels)) {
        replace_labels(labels.ids, labels.hash);
    } else {
        hf_clear_labels();
        hf_calls_count_bad(HF_BAD_SAVED_LABELS);
    }
}
