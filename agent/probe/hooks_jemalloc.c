/* jemalloc's own entry points, which bypass malloc and free.
 *
 * Some libraries call these if a weak reference finds them, and it finds ours. So where there is no jemalloc, they do
 * the same through the allocator that there is. */
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "probe/hook.h"
#include "probe/modules.h"

enum { FLAG_LOG_ALIGNMENT = 0x3f, FLAG_ZERO = 0x40 };

typedef struct {
    void *(*mallocx)(size_t, int);
    void *(*rallocx)(void *, size_t, int);
    size_t (*xallocx)(void *, size_t, size_t, int);
    void (*dallocx)(void *, int);
    void (*sdallocx)(void *, size_t, int);
} extended_allocator;

static size_t plain_size(void *block) { return hf_next.usable_size ? hf_next.usable_size(block) : 0; }

static void *plain_mallocx(size_t size, int flags) {
    const size_t alignment = (size_t)1 << (flags & FLAG_LOG_ALIGNMENT);
    void *block = alignment > 1 ? hf_next.memalign(alignment, size) : hf_next.malloc(size);
    return block && flags & FLAG_ZERO ? memset(block, 0, plain_size(block) > size ? plain_size(block) : size) : block;
}

static void *plain_rallocx(void *block, size_t size, int flags) {
    if (!(flags & (FLAG_LOG_ALIGNMENT | FLAG_ZERO))) return hf_next.realloc(block, size);
    void *moved = hf_next.usable_size ? plain_mallocx(size, flags) : NULL;
    if (!moved) return NULL;
    memcpy(moved, block, plain_size(block) < size ? plain_size(block) : size);
    hf_next.free(block);
    return moved;
}

static size_t plain_xallocx(void *block, size_t size, size_t extra, int flags) {
    (void)size, (void)extra, (void)flags;
    return plain_size(block);
}

/* These two go through the global `free`, which is right even if the host has an allocator in front of the probe. */
static void plain_dallocx(void *block, int flags) {
    (void)flags;
    free(block);
}

static void plain_sdallocx(void *block, size_t size, int flags) {
    (void)size;
    plain_dallocx(block, flags);
}

static const extended_allocator PLAIN = {plain_mallocx, plain_rallocx, plain_xallocx, plain_dallocx, plain_sdallocx};
static extended_allocator jemalloc;
static const extended_allocator *_Atomic chosen;
/* A jemalloc that came privately with a plugin is not the host's heap, and its blocks are not counted. */
static bool is_private;

static void *find(const char *name, const void *caller) {
    void *next = hf_next_find(name);
    return next ? next : hf_next_find_for(hf_module_name_at(caller), name);
}

static HF_NOINLINE const extended_allocator *resolve(const void *caller) {
    const hf_pause pause = hf_pause_sampling();
    const extended_allocator found = {find("mallocx", caller), find("rallocx", caller), find("xallocx", caller),
                                      find("dallocx", caller), find("sdallocx", caller)};
    hf_resume_sampling(pause);
    const bool is_whole = found.mallocx && found.rallocx && found.xallocx && found.dallocx && found.sdallocx;
    if (is_whole) {
        jemalloc = found;
        is_private = !hf_in_same_module(found.mallocx, hf_next.malloc);
    }
    chosen = is_whole ? &jemalloc : &PLAIN;
    return chosen;
}

void hf_hooks_resolve_jemalloc(void) {
    if (strcmp(hf_next_name(), "jemalloc") == 0) resolve(NULL);
}

#define NEXT (chosen ? chosen : resolve(__builtin_return_address(0)))

static HF_NOINLINE void *slow_mallocx(size_t size, int flags) {
    const extended_allocator *next = NEXT;
    const bool is_sample = hf_is_sample(size) && !is_private;
    return hf_record_if(is_sample, next->mallocx(size, flags), size, HF_UNWIND_CALLER());
}

HF_EXPORT void *mallocx(size_t size, int flags) {
    return hf_countdown_ends(size) ? slow_mallocx(size, flags) : NEXT->mallocx(size, flags);
}

static bool detach(hf_live_sample *out, const void *block) {
    return hf_filter_may_hold(block) && hf_self && hf_record_detach(out, block);
}

HF_EXPORT void *rallocx(void *block, size_t size, int flags) {
    const extended_allocator *next = NEXT;
    const bool is_sample = hf_countdown_ends(size) && hf_is_sample(size) && !is_private;
    hf_live_sample old;
    const bool was_sample = detach(&old, block);
    void *moved = next->rallocx(block, size, flags);
    if (was_sample && moved)
        hf_record_free_detached(&old);
    else if (was_sample)
        hf_record_reattach(block, &old);
    return hf_record_if(is_sample, moved, size, HF_UNWIND_CALLER());
}

/* The block stays where it is, so it can be recorded afterwards. It counts as a realloc if it took the new size. */
HF_EXPORT size_t xallocx(void *block, size_t size, size_t extra, int flags) {
    const size_t usable = NEXT->xallocx(block, size, extra, flags);
    if (usable < size || is_private) return usable;
    const size_t granted = usable - size < extra ? usable : size + extra;
    if (hf_filter_may_hold(block)) hf_note_free(block);
    hf_record_if(hf_countdown_ends(granted) && hf_is_sample(granted), block, granted, HF_UNWIND_CALLER());
    return usable;
}

HF_EXPORT void dallocx(void *block, int flags) {
    if (HF_UNLIKELY(hf_filter_may_hold(block))) hf_note_free(block);
    NEXT->dallocx(block, flags);
}

HF_EXPORT void sdallocx(void *block, size_t size, int flags) {
    if (HF_UNLIKELY(hf_filter_may_hold(block))) hf_note_free(block);
    NEXT->sdallocx(block, size, flags);
}
