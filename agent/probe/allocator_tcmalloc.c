/* The statistics of gperftools' tcmalloc. Each property adds up counters of its size classes and threads. */
#include "probe/allocators.h"
#include "probe/modules.h"
#include "probe/next.h"

static int (*get)(const char *name, size_t *out);

static bool prepare(void) {
    get = hf_next_find("MallocExtension_GetNumericProperty");
    /* The first call may allocate the object that answers. */
    return get && hf_in_same_module(get, hf_next.malloc) && get("tcmalloc.pageheap_free_bytes", &(size_t){0});
}

static bool read_statistics(hf_ledger_statistics *out, hf_free_blocks *blocks) {
    (void)blocks;
    size_t used_bytes, central_bytes, transfer_bytes, thread_bytes, page_heap_bytes, physical_bytes;
    if (!get("generic.current_allocated_bytes", &used_bytes) ||
        !get("tcmalloc.central_cache_free_bytes", &central_bytes) ||
        !get("tcmalloc.transfer_cache_free_bytes", &transfer_bytes) ||
        !get("tcmalloc.thread_cache_free_bytes", &thread_bytes) ||
        !get("tcmalloc.pageheap_free_bytes", &page_heap_bytes) || !get("generic.total_physical_bytes", &physical_bytes))
        return false;
    out->used_bytes = used_bytes;
    /* A span leaves the central cache for the page heap once all of its blocks are free. */
    out->hole_bytes = central_bytes;
    out->unreturned_bytes = page_heap_bytes;
    out->other_free_bytes = transfer_bytes + thread_bytes;
    out->metadata_bytes =
        hf_bytes_beyond(physical_bytes, used_bytes + central_bytes + page_heap_bytes + out->other_free_bytes);
    return true;
}

const hf_allocator_reader hf_tcmalloc_reader = {prepare, read_statistics, .walks = false};
