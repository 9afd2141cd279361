/* A plugin that brings jemalloc with it, and mixes the functions that the probe can hook with those that it cannot. */
#include <jemalloc/jemalloc.h>

__attribute__((visibility("default"))) int plugin_run(size_t size) {
    void *block = rallocx(mallocx(size / 2, 0), size, 0);
    unsigned arena;
    const int is_jemallocs = sallocx(block, 0) == nallocx(size, 0) &&
                             mallctl("arenas.lookup", &arena, &(size_t){sizeof arena}, &block, sizeof block) == 0;
    sdallocx(block, size, 0);
    return is_jemallocs;
}
