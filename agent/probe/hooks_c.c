/* The C allocation functions. */
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>

#include "probe/hook.h"

static HF_NOINLINE void *slow_malloc(size_t size) { HF_RETURN_SAMPLED(size, hf_next.malloc(size)); }

HF_EXPORT void *malloc(size_t size) { return hf_countdown_ends(size) ? slow_malloc(size) : hf_next.malloc(size); }

static HF_NOINLINE void slow_free(void *block) {
    if (hf_arena_holds(block)) return;
    hf_note_free(block);
    hf_next.free(block);
}

HF_EXPORT void free(void *block) {
    if (HF_UNLIKELY(hf_filter_may_hold(block)))
        slow_free(block);
    else
        hf_next.free(block);
}

/* A product that overflows does no harm: the call fails, and a countdown has no memory. */
static HF_NOINLINE void *slow_calloc(size_t count, size_t size) {
    HF_RETURN_SAMPLED(count * size, hf_next.calloc(count, size));
}

HF_EXPORT void *calloc(size_t count, size_t size) {
    return hf_countdown_ends(count * size) ? slow_calloc(count, size) : hf_next.calloc(count, size);
}

static HF_NOINLINE void *slow_realloc(void *block, size_t size, bool countdown_ended) {
    const bool is_sample = countdown_ended && hf_is_sample(size);
    if (hf_arena_holds(block)) return hf_record_if(is_sample, hf_arena_move(block, size), size, HF_UNWIND_CALLER());
    hf_live_sample old;
    const bool was_sample = hf_self && hf_record_detach(&old, block);
    void *moved = hf_next.realloc(block, size);
    /* With no size, NULL means that the block was freed. */
    if (was_sample && (moved || !size))
        hf_record_free_detached(&old);
    else if (was_sample)
        hf_record_reattach(block, &old);
    return hf_record_if(is_sample, moved, size, HF_UNWIND_CALLER());
}

HF_EXPORT void *realloc(void *block, size_t size) {
    if (hf_countdown_ends(size)) return slow_realloc(block, size, true);
    return HF_UNLIKELY(hf_filter_may_hold(block)) ? slow_realloc(block, size, false) : hf_next.realloc(block, size);
}

/* Not forwarded, since some allocators' versions call realloc and others do not. */
HF_EXPORT void *reallocarray(void *block, size_t count, size_t size) {
    size_t total;
    /* NOLINTNEXTLINE(clang-analyzer-optin.portability.UnixAPI): a size of zero is the caller's choice. */
    if (!__builtin_mul_overflow(count, size, &total)) return realloc(block, total);
    errno = ENOMEM;
    return NULL;
}

#define ALIGNED_HOOK(name, parameters, arguments)                                                                      \
    static HF_NOINLINE void *slow_##name parameters { HF_RETURN_SAMPLED(size, hf_next.name arguments); }               \
    HF_EXPORT void *name parameters { return hf_countdown_ends(size) ? slow_##name arguments : hf_next.name arguments; }

ALIGNED_HOOK(aligned_alloc, (size_t alignment, size_t size), (alignment, size))
ALIGNED_HOOK(memalign, (size_t alignment, size_t size), (alignment, size))
ALIGNED_HOOK(valloc, (size_t size), (size))
ALIGNED_HOOK(pvalloc, (size_t size), (size))

static HF_NOINLINE int slow_posix_memalign(void **out, size_t alignment, size_t size) {
    const bool is_sample = hf_is_sample(size);
    const int failure = hf_next.posix_memalign(out, alignment, size);
    if (!failure) hf_record_if(is_sample, *out, size, HF_UNWIND_CALLER());
    return failure;
}

HF_EXPORT int posix_memalign(void **out, size_t alignment, size_t size) {
    return hf_countdown_ends(size) ? slow_posix_memalign(out, alignment, size)
                                   : hf_next.posix_memalign(out, alignment, size);
}
