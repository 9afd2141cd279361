/* Turns the probe on. Other libraries allocate before our constructor runs, so the first allocation does most of it. */
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "probe/complain.h"
#include "probe/heaps.h"
#include "probe/hook.h"
#include "probe/modules.h"
#include "probe/settings.h"
#include "probe/statistics.h"

#define NEVER_BYTES (UINT64_MAX / 2)

typedef enum { UNSTARTED, STARTING, ON, OFF } probe_state;

HF_THREAD_LOCAL hf_sampler hf_thread_sampler;
bool hf_records_everything;

static _Atomic probe_state state;
/* The process's seed when this thread's was drawn from it. */
static HF_THREAD_LOCAL uint64_t seeded_from;

/* Before the first sample, so that no free of one goes unseen. */
static hf_status wake_hooks(hf_error *error) {
    hf_next_warm_up();
    if (hf_hooks_wake_cxx() && hf_hooks_wake_jemalloc()) return HF_OK;
    return hf_fail(error, HF_ERR_IO, "cannot hook the allocator's own functions: mprotect: %s", strerrordesc_np(errno));
}

static HF_NOINLINE void start(void) {
    probe_state unstarted = UNSTARTED;
    /* The environment is not there until libc has been initialised. */
    if (!hf_next_resolve() || !environ || !atomic_compare_exchange_strong(&state, &unstarted, STARTING)) return;
    const int host_errno = errno;
    static hf_error error;
    if (hf_settings_load(&error) || (hf_settings.is_on && (wake_hooks(&error) || hf_instance_create(&error))))
        hf_complain_once(error.message, "the agent is off");
    if (hf_self) {
        hf_complain_note_stderr();
        memcpy(hf_settings.description.allocator, hf_next_name(), strlen(hf_next_name()));
        hf_records_everything = hf_settings.description.sample_bytes == 1;
    }
    state = hf_self ? ON : OFF;
    errno = host_errno;
}

/* A forked child has a new seed, or all workers would err alike. */
static void seed_thread(hf_instance *self) {
    uint64_t seed = self->seed;
    if (seed && seed == seeded_from) return;
    if (!seed) atomic_compare_exchange_strong(&self->seed, &seed, hf_random_word() | 1);
    seeded_from = self->seed;
    hf_thread_sampler.random = hf_scramble(seeded_from + self->thread_count++);
}

bool hf_decide_sample(size_t size_bytes) {
    if (state == UNSTARTED) start();
    const probe_state now = state;
    if (now == OFF || (now == ON && hf_self->has_failed)) {
        hf_thread_sampler.left_bytes = NEVER_BYTES;
        return false;
    }
    if (now != ON || hf_records_everything) return now == ON;
    seed_thread(hf_self);
    return hf_sampler_decide(&hf_thread_sampler, size_bytes, hf_settings.description.sample_bytes);
}

hf_pause hf_pause_sampling(void) {
    hf_next_resolve();
    const hf_pause pause = {hf_thread_sampler.left_bytes, errno};
    hf_thread_sampler.left_bytes = NEVER_BYTES;
    return pause;
}

bool hf_resume_sampling(hf_pause pause) {
    const bool allocated = hf_thread_sampler.left_bytes != NEVER_BYTES;
    hf_thread_sampler.left_bytes = pause.left_bytes;
    errno = pause.host_errno;
    return allocated;
}

/* A child of _Fork or clone does without this: it finishes its parent's gap, and is as old as its ledger. */
static void begin_child(void) {
    hf_thread_sampler = hf_thread_heap_sampler = (hf_sampler){0};
    if (!hf_self->file) hf_instance_begin();
}

/* An allocator that comes before the probe in the loader's order gets every call. */
static bool is_shadowed(void) {
    void *(*volatile hosts_malloc)(size_t) = malloc;
    const hf_pause pause = hf_pause_sampling();
    free(hosts_malloc(1));
    return !hf_resume_sampling(pause);
}

static void report_shadowed(void) {
    char warning[HF_MAX_WARNING_BYTES];
    const char *module = hf_module_name_at(dlsym(RTLD_DEFAULT, "malloc"));
    snprintf(warning, sizeof warning, "shadowed by the malloc in %.300s, which comes before libheapfleet.so",
             module && *module ? module : hf_settings.executable.path);
    hf_complain_once(warning, "no allocations are seen");
    hf_records_everything = false;
    state = OFF;
    *hf_settings.description.allocator = '\0';
    hf_record_open(warning);
}

/* gcc's ASan ends a program in which another library comes before its own, as a preloaded probe does. It need not,
 * since the probe forwards to it. A program that defines this function keeps its own. */
HF_EXPORT const char *__asan_default_options(void) { return "verify_asan_link_order=0"; }

__attribute__((constructor)) static void begin(void) {
    const int host_errno = errno;
    if (state == UNSTARTED) start();
    hf_hooks_resolve_process();
    if (state == ON) {
        pthread_atfork(NULL, NULL, begin_child);
        if (is_shadowed())
            report_shadowed();
        else if (hf_settings.is_eager)
            hf_record_open(NULL);
    }
    if (state == ON) hf_statistics_start();
    errno = host_errno;
}

__attribute__((destructor)) static void end(void) { hf_instance_end(); }
