/* Hooks for functions that only some allocators have: jemalloc's own, and C++'s operators.
 *
 * To export one changes a host whose allocator lacks it. A weak reference finds it and takes it for jemalloc, and a
 * plugin gets it in place of the one that it brought. So each is exported under a hidden version, which the loader
 * passes over, and is woken only if the allocator behind the probe is what the host would get for that name. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "probe/guest.h"

typedef struct {
    const char *name;
    void *function;
    void *next; /* The allocator's own; NULL while the hook is dormant. */
} hf_dormant_hook;

/* Declares the function `dormant_<name>`, which the caller defines, and its hf_dormant_hook `hook_<name>`. */
#define HF_DORMANT(result, name, ...)                                                                                  \
    HF_EXPORT result dormant_##name(__VA_ARGS__);                                                                      \
    __asm__(".symver dormant_" #name ", " #name "@HEAPFLEET_DORMANT");                                                 \
    static hf_dormant_hook hook_##name = {#name, (void *)dormant_##name, NULL}

/* Sets `next` in those that the allocator has. False if it has none. */
bool hf_dormant_find(hf_dormant_hook *const *hooks, size_t count);

/* Puts those with a `next` in its place, for references that are bound already and for all later ones. False, with
 * errno, if a page could not be written; the host then gets one or the other, which do the same for it. */
bool hf_dormant_wake(hf_dormant_hook *const *hooks, size_t count);
