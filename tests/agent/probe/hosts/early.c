/* A library to preload after the probe, so that its constructor runs first. It also stands in for a dlsym that
 * allocates, as glibc's did before 2.34 and as tracers' do. */
#include "host.h"

#include <dlfcn.h>
#include <string.h>

SITE(before_constructor)

static char *from_dlsym[2];

__attribute__((visibility("default"))) void *dlsym(void *handle, const char *name) {
    if (!from_dlsym[0]) {
        free(malloc(10));
        from_dlsym[0] = realloc(calloc(4, 2), 32);
        from_dlsym[1] = strdup("kept");
        CHECK(from_dlsym[0] && from_dlsym[1] && !from_dlsym[0][7]);
    }
    void *(*next)(void *, const char *) = dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.34");
    return next(handle, name);
}

__attribute__((constructor)) static void begin(void) {
    for (int i = 0; i < 16; i++) CHECK(before_constructor(BIG));
}

__attribute__((destructor)) static void end(void) {
    free(from_dlsym[0]);
    char *moved = realloc(from_dlsym[1], 100000);
    CHECK(moved && strcmp(moved, "kept") == 0);
    free(moved);
}
