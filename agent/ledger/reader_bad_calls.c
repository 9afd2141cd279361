/* The warning that tells a programmer which call of heapfleet.h to look at. */
#include "ledger/reader_internal.h"

static const char *const WARNINGS[HF_BAD_KINDS] = {
    [HF_BAD_NOTHING] = "",
    [HF_BAD_LABEL_NAME] = "bad call: hf_set_label got a name that is malformed, reserved, a label of the instance, or "
                          "past the 32nd",
    [HF_BAD_LABEL_VALUE] = "bad call: hf_set_label got a value of over 256 bytes",
    [HF_BAD_LABEL_COUNT] = "bad call: hf_set_label was to give a thread more than 7 labels",
    [HF_BAD_SAVED_LABELS] = "bad call: hf_save_labels or hf_restore_labels got NULL, or labels that were never saved",
    [HF_BAD_HEAP_NAME] =
        "bad call: hf_heap_named got a name that is empty, \"malloc\", over 256 bytes, or past the 64th",
    [HF_BAD_HEAP] = "bad call: a heap did not come from hf_heap_named",
    [HF_BAD_SAMPLE] = "bad call: hf_heap_alloc or hf_heap_record got an impossible size or weight",
    [HF_BAD_MOVE] = "bad call: hf_heap_move was to move a block to NULL",
    [HF_BAD_COLLECTION] = "bad call: hf_report_collection got no kind, no pause, an impossible figure, or a structure "
                          "that did not start as HF_COLLECTION_INIT",
    [HF_BAD_SCAN_PROGRESS] = "bad call: hf_scan_report got more slots copied than scanned, an impossible figure, or a "
                             "structure that did not start as HF_SCAN_PROGRESS_INIT",
    [HF_BAD_SCAN_ORDER] = "bad call: hf_scan_begin, hf_scan_report and hf_scan_end came out of order",
    [HF_BAD_REENTRY] = "bad call: one came from a signal handler that had interrupted the agent, or waited two seconds "
                       "for a stopped thread",
    [HF_BAD_FREE_BLOCKS] =
        "bad call: hf_report_free_blocks got no heap or a second one, over 65,536 ranges, or a range "
        "whose blocks cannot add up to its bytes",
};

const char *hf_ledger_bad_call_warning(uint32_t kind) { return kind < HF_BAD_KINDS ? WARNINGS[kind] : ""; }
