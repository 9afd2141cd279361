/* A library that uses jemalloc's functions if the process has them, and takes one for a sign of the others. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

__attribute__((weak)) void *mallocx(size_t size, int flags);
__attribute__((weak)) void sdallocx(void *block, size_t size, int flags);
__attribute__((weak)) size_t nallocx(size_t size, int flags);

__attribute__((visibility("default"))) int plugin_run(size_t size) {
    printf("%d %d %d\n", !mallocx, !sdallocx, !dlsym(RTLD_DEFAULT, "dallocx"));
    dlerror();
    free(mallocx ? mallocx(nallocx(size, 0), 0) : malloc(size));
    void *block = malloc(size);
    if (sdallocx)
        sdallocx(block, size, 0);
    else
        free(block);
    return 1;
}

/* When it is preloaded, this comes before the probe's constructor. */
__attribute__((constructor)) static void begin(void) { plugin_run(1 << 20); }
