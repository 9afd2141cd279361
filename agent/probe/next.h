/* The allocator behind the probe: the next definition of each function in the loader's order. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "probe/guest.h"

/* Until hf_next_resolve has returned, the first four serve the calls that dlsym itself makes, from a static arena. */
typedef struct {
    void *(*malloc)(size_t);
    void *(*calloc)(size_t, size_t);
    void *(*realloc)(void *, size_t);
    void (*free)(void *);
    void *(*aligned_alloc)(size_t, size_t);
    void *(*memalign)(size_t, size_t);
    int (*posix_memalign)(void **, size_t, size_t);
    void *(*valloc)(size_t);
    void *(*pvalloc)(size_t);
    size_t (*usable_size)(void *); /* NULL if the allocator has none of its own. */
} hf_allocator;

extern HF_HIDDEN hf_allocator hf_next;

/* Fills hf_next, if that has not been done. False only inside itself. */
bool hf_next_resolve(void);

/* Call it before sampling begins, and before the operators are tried: jemalloc may allocate through the hooks as it
 * starts, and tcmalloc does when it is first asked for a size. */
void hf_next_warm_up(void);

/* "glibc", "jemalloc", "tcmalloc", "mimalloc" or "". */
const char *hf_next_name(void);

/* The next definition of a function that there may be none of. It leaves nothing for dlerror, but may allocate. */
void *hf_next_find(const char *name);

/* Blocks of the arena are in hf_filter, so their frees leave the fast path. */
bool hf_arena_holds(const void *block);
/* As realloc, into a block of hf_next. */
void *hf_arena_move(void *block, size_t size_bytes);
