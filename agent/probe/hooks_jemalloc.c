/* jemalloc's own entry points, which bypass malloc and free. */
#include "probe/dormant.h"
#include "probe/hook.h"

HF_DORMANT(void *, mallocx, size_t size, int flags);
HF_DORMANT(void *, rallocx, void *block, size_t size, int flags);
HF_DORMANT(size_t, xallocx, void *block, size_t size, size_t extra, int flags);
HF_DORMANT(void, dallocx, void *block, int flags);
HF_DORMANT(void, sdallocx, void *block, size_t size, int flags);

#define NEXT(name) ((__typeof__(&dormant_##name))hook_##name.next)

bool hf_hooks_wake_jemalloc(void) {
    static hf_dormant_hook *const HOOKS[] = {&hook_mallocx, &hook_rallocx, &hook_xallocx, &hook_dallocx,
                                             &hook_sdallocx};
    enum { COUNT = sizeof HOOKS / sizeof *HOOKS };
    return !hf_dormant_find(HOOKS, COUNT) || hf_dormant_wake(HOOKS, COUNT);
}

static HF_NOINLINE void *slow_mallocx(size_t size, int flags) { HF_RETURN_SAMPLED(size, NEXT(mallocx)(size, flags)); }

void *dormant_mallocx(size_t size, int flags) {
    return hf_countdown_ends(size) ? slow_mallocx(size, flags) : NEXT(mallocx)(size, flags);
}

static bool detach(hf_live_sample *out, const void *block) {
    return hf_filter_may_hold(block) && hf_self && hf_record_detach(out, block);
}

void *dormant_rallocx(void *block, size_t size, int flags) {
    const bool is_sample = hf_countdown_ends(size) && hf_is_sample(size);
    hf_live_sample old;
    const bool was_sample = detach(&old, block);
    void *moved = NEXT(rallocx)(block, size, flags);
    if (was_sample && moved)
        hf_record_free_detached(&old);
    else if (was_sample)
        hf_record_reattach(block, &old);
    return hf_record_if(is_sample, moved, size, HF_UNWIND_CALLER());
}

/* The block stays where it is, so it can be recorded afterwards. It counts as a realloc if it took the new size. */
size_t dormant_xallocx(void *block, size_t size, size_t extra, int flags) {
    const size_t usable = NEXT(xallocx)(block, size, extra, flags);
    if (usable < size) return usable;
    const size_t granted = usable - size < extra ? usable : size + extra;
    if (hf_filter_may_hold(block)) hf_note_free(block);
    hf_record_if(hf_countdown_ends(granted) && hf_is_sample(granted), block, granted, HF_UNWIND_CALLER());
    return usable;
}

void dormant_dallocx(void *block, int flags) {
    if (HF_UNLIKELY(hf_filter_may_hold(block))) hf_note_free(block);
    NEXT(dallocx)(block, flags);
}

void dormant_sdallocx(void *block, size_t size, int flags) {
    if (HF_UNLIKELY(hf_filter_may_hold(block))) hf_note_free(block);
    NEXT(sdallocx)(block, size, flags);
}
