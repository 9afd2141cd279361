/* What a host links against in place of the probe. It has the probe's soname and its hf_ functions, and is never run.
 * If the linker saw the probe's malloc and operator new, it would drop a later -ljemalloc or libstdc++ as unneeded. */
#define STUB(name)                                                                                                     \
    __attribute__((visibility("default"))) void name(void) {}

STUB(hf_add_work)
STUB(hf_set_label)
STUB(hf_clear_labels)
STUB(hf_save_labels)
STUB(hf_restore_labels)
STUB(hf_heap_named)
STUB(hf_heap_alloc)
STUB(hf_heap_free)
STUB(hf_heap_free_arena)
STUB(hf_heap_move)
STUB(hf_heap_sample)
STUB(hf_heap_record)
STUB(hf_sample_gap_bytes)
STUB(hf_report_collection)
STUB(hf_scan_begin)
STUB(hf_scan_report)
STUB(hf_scan_end)
STUB(hf_report_free_blocks)
