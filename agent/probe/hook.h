/* What the hooks share. Each has a fast path, which tail-calls either the allocator or a slow path of its own. The slow
 * path is thus called straight from the host, and is where HF_UNWIND_CALLER belongs. */
#pragma once

#include "probe/instance.h"
#include "probe/next.h"
#include "probe/record.h"
#include "probe/sampler.h"

extern HF_HIDDEN HF_THREAD_LOCAL hf_sampler hf_thread_sampler;
extern HF_HIDDEN bool hf_records_everything;

HF_INLINE bool hf_countdown_ends(size_t size_bytes) {
    return HF_UNLIKELY(hf_sampler_count_down(&hf_thread_sampler, size_bytes));
}

bool hf_decide_sample(size_t size_bytes);

/* Whether to record the block at which the countdown ended. Call it before the allocator, since it starts the probe if
 * need be. */
HF_INLINE bool hf_is_sample(size_t size_bytes) {
    hf_thread_sampler.left_bytes = 0;
    return hf_records_everything || hf_decide_sample(size_bytes);
}

HF_INLINE void *hf_record_if(bool is_sample, void *block, size_t size_bytes, hf_unwind_start caller) {
    if (is_sample && block) hf_record_alloc(block, size_bytes, &caller);
    return block;
}

/* The body of a slow path that allocates. */
#define HF_RETURN_SAMPLED(size_bytes, allocation)                                                                      \
    const bool is_sample = hf_is_sample(size_bytes);                                                                   \
    return hf_record_if(is_sample, (allocation), (size_bytes), HF_UNWIND_CALLER())

/* For a slow path that frees. */
HF_INLINE void hf_note_free(const void *block) {
    if (hf_self) hf_record_free(block);
}

/* Between these two, the thread's allocations are the probe's own doing, and are not counted. */
typedef struct {
    uint64_t left_bytes;
    int host_errno;
} hf_pause;

hf_pause hf_pause_sampling(void);
/* True if anything was allocated through the hooks meanwhile. */
bool hf_resume_sampling(hf_pause pause);

/* These wake the hooks of dormant.h, and fail as that does. */
bool hf_hooks_wake_cxx(void);
bool hf_hooks_wake_jemalloc(void);

/* Looks up what the host may call later, so that its first call takes no lock of the loader's. */
void hf_hooks_resolve_process(void);
