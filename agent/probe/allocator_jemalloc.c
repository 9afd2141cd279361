/* jemalloc's statistics. It keeps them as counters, which a new epoch adds up over its arenas. */
#include "probe/allocators.h"
#include "probe/modules.h"
#include "probe/next.h"

#define ALL_ARENAS "stats.arenas.4096."

static int (*control)(const char *name, void *old, size_t *old_bytes, void *new, size_t new_bytes);

static bool prepare(void) {
    control = hf_next_find("mallctl");
    return control && hf_in_same_module(control, hf_next.malloc);
}

static bool get(size_t *out, const char *name) { return control(name, out, &(size_t){sizeof *out}, NULL, 0) == 0; }

static bool read_statistics(hf_ledger_statistics *out, hf_free_blocks *blocks) {
    (void)blocks;
    size_t page_bytes, allocated_bytes, active_bytes, resident_bytes, cached_bytes, dirty_pages, muzzy_pages;
    if (control("epoch", NULL, NULL, &(uint64_t){1}, sizeof(uint64_t)) != 0 || !get(&page_bytes, "arenas.page") ||
        !get(&allocated_bytes, "stats.allocated") || !get(&active_bytes, "stats.active") ||
        !get(&resident_bytes, "stats.resident") || !get(&cached_bytes, ALL_ARENAS "tcache_bytes") ||
        !get(&dirty_pages, ALL_ARENAS "pdirty") || !get(&muzzy_pages, ALL_ARENAS "pmuzzy"))
        return false;
    /* Blocks in the threads' caches count as allocated. */
    out->used_bytes = hf_bytes_beyond(allocated_bytes, cached_bytes);
    out->other_free_bytes = cached_bytes;
    out->hole_bytes = hf_bytes_beyond(active_bytes, allocated_bytes);
    /* Muzzy pages were given up with MADV_FREE, and stay resident until the kernel needs them. */
    out->unreturned_bytes = (dirty_pages + muzzy_pages) * page_bytes;
    out->metadata_bytes = hf_bytes_beyond(resident_bytes, active_bytes + dirty_pages * page_bytes);
    return true;
}

const hf_allocator_reader hf_jemalloc_reader = {prepare, read_statistics, .walks = false};
