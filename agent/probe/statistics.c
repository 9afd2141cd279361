/* Asking an allocator takes locks that a plain malloc or free would not, so it must never happen on a thread that may
 * hold one: see is_safe_here. The host pays for it, so each attempt is followed by a pause in proportion to its cost.
 */
#include "probe/statistics.h"

#include <errno.h>
#include <gnu/libc-version.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/auxv.h>
#include <ucontext.h>

#include "base/clock.h"
#include "ledger/writer_allocator.h"
#include "probe/allocators.h"
#include "probe/hook.h"
#include "probe/modules.h"
#include "probe/settings.h"

/* A two-thousandth of the time leaves room, within a thousandth, for the latest reading, which has had no pause yet. */
enum { TIME_PER_COST = 1000, PAUSE_PER_COST = 2 * TIME_PER_COST };
enum { READINGS_PER_INTERVAL = 10, STACK_BYTES = 256 << 10, WORST_CHUNK_NS = 300 };
#define FIRST_AGE_NS HF_NS_PER_S
#define NEVER_NS UINT64_MAX

static const hf_allocator_reader *reader;
/* From before the allocator's own fork handler takes all its locks until after it has released them. */
static HF_THREAD_LOCAL volatile bool is_forking;

/* Only the thread that has moved `statistics_age_ns` to NEVER_NS uses this. */
static struct {
    uintptr_t pcs[HF_MAX_STACK_DEPTH];
    ucontext_t host, own;
    hf_ledger_statistics statistics;
    hf_free_blocks blocks;
    bool has_answer;
    char stack[STACK_BYTES];
} * scratch;

static void before_fork(void) { is_forking = true; }
static void after_fork(void) { is_forking = false; }

/* A child of _Fork or clone never gets here, and so never asks: other threads' locks may be held in it for good. */
static void begin_process(void) {
    is_forking = false;
    hf_self->statistics_age_ns = FIRST_AGE_NS;
}

void hf_statistics_start(void) {
    const char *name = hf_settings.description.allocator;
    const hf_allocator_reader *found = strcmp(name, "glibc") == 0      ? &hf_glibc_reader
                                       : strcmp(name, "jemalloc") == 0 ? &hf_jemalloc_reader
                                       : strcmp(name, "tcmalloc") == 0 ? &hf_tcmalloc_reader
                                                                       : NULL;
    if (!found || hf_settings.statistics < (found->walks ? HF_STATISTICS_WALK : HF_STATISTICS_ON)) return;
    reader = found;
    const hf_pause pause = hf_pause_sampling();
    if (reader->prepare()) scratch = hf_pages_new(sizeof *scratch);
    /* The allocator has registered its handlers already, so these enclose them. */
    if (scratch && pthread_atfork(before_fork, after_fork, begin_process) == 0) begin_process();
    hf_resume_sampling(pause);
}

static bool is_in_runtime(const void *code) {
    return hf_in_same_module(code, (const void *)gnu_get_libc_version()) ||
           hf_in_same_module(code, (const void *)getauxval(AT_BASE)) || hf_in_same_module(code, is_in_runtime);
}

/* Not in a signal handler, which may have interrupted the allocator. Not below the allocator: jemalloc starts threads,
 * and so reaches calloc, with the locks of its statistics held. And not where only libc is at work, as when it clears
 * up after a thread, for which the allocator would set up state that nothing takes down again. */
static HF_NOINLINE bool is_safe_here(void) {
    if (is_forking) return false;
    const uint32_t depth = hf_unwind(scratch->pcs, HF_MAX_STACK_DEPTH, &HF_UNWIND_CALLER()).depth;
    bool has_host = false;
    for (uint32_t i = 0; i < depth; i++) {
        const void *code = (const void *)(scratch->pcs[i] - 1);
        if (is_in_runtime(code)) continue;
        if (hf_in_same_module(code, hf_next.malloc)) return false;
        has_host = true;
    }
    return has_host && !hf_unwind_is_in_handler(scratch->pcs, depth);
}

static void ask(void) { scratch->has_answer = reader->read(&scratch->statistics, &scratch->blocks); }

/* The thread's own stack may be too small. No handler may run on this one, nor with the allocator's locks held. */
static bool ask_on_own_stack(void) {
    scratch->statistics = (hf_ledger_statistics){0};
    if (getcontext(&scratch->own) != 0) return false;
    scratch->own.uc_stack = (stack_t){.ss_sp = scratch->stack, .ss_size = sizeof scratch->stack};
    scratch->own.uc_link = &scratch->host;
    makecontext(&scratch->own, ask, 0);
    return swapcontext(&scratch->host, &scratch->own) == 0 && scratch->has_answer;
}

/* A runtime's report of its own free blocks comes before glibc's. */
static void put_free_blocks(hf_ledger_writer *ledger, uint64_t age_ns, uint64_t cost_ns) {
    hf_free_blocks *draft = *hf_ledger_peek_free_heap(ledger) ? NULL : hf_ledger_draft_free_blocks(ledger);
    if (!draft) return;
    scratch->blocks.age_ns = age_ns;
    scratch->blocks.cost_ns = cost_ns;
    memcpy(draft, &scratch->blocks, offsetof(hf_free_blocks, bins) + scratch->blocks.bin_count * sizeof(hf_free_bin));
    hf_ledger_publish_free_blocks(ledger);
}

static void put(hf_instance *self, uint64_t cost_ns, double more_live_bytes) {
    if (!hf_lock_take(&self->lock)) return;
    scratch->statistics.age_ns = hf_instance_age_ns();
    scratch->statistics.cost_ns = self->statistics_cost_ns + cost_ns;
    hf_ledger_put_statistics(&self->ledger, &scratch->statistics, more_live_bytes);
    if (reader->walks) put_free_blocks(&self->ledger, scratch->statistics.age_ns, cost_ns);
    hf_lock_release(&self->lock);
}

/* A walk cannot be cut short, so it waits until the process has earned its worst case: a free chunk beside each block
 * in use, and a miss of the cache and the TLB for each chunk. */
static bool can_afford_walk(hf_instance *self) {
    if (!hf_lock_take(&self->lock)) return false;
    const double worst_ns =
        (self->ledger.live.objects + self->ledger.file->counters.inherited.objects) * WORST_CHUNK_NS;
    hf_lock_release(&self->lock);
    return ((double)self->statistics_cost_ns + worst_ns) * TIME_PER_COST <= (double)hf_instance_age_ns();
}

/* On the thread's CPU clock, since being preempted here costs the host nothing that it would have had elsewhere. */
static uint64_t attempt(hf_instance *self, double more_live_bytes) {
    const int64_t start_ns = hf_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    if ((!reader->walks || can_afford_walk(self)) && is_safe_here() && ask_on_own_stack())
        put(self, (uint64_t)(hf_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns), more_live_bytes);
    return (uint64_t)(hf_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns);
}

void hf_statistics_refresh(uint64_t age_ns, double more_live_bytes) {
    hf_instance *self = hf_self;
    uint64_t due_ns = self->statistics_age_ns;
    if (age_ns < due_ns || !self->file) return;
    if (!atomic_compare_exchange_strong(&self->statistics_age_ns, &due_ns, NEVER_NS) || !due_ns) return;
    const int host_errno = errno;
    int cancel_state;
    sigset_t all, host_signals;
    sigfillset(&all);
    /* A fault or a sandbox's trap that is blocked kills the process. */
    sigdelset(&all, SIGSEGV);
    sigdelset(&all, SIGBUS);
    sigdelset(&all, SIGSYS);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_sigmask(SIG_BLOCK, &all, &host_signals);

    const uint64_t cost_ns = attempt(self, more_live_bytes), pause_ns = cost_ns * PAUSE_PER_COST;
    const uint64_t least_ns = hf_settings.description.push_interval_ns / READINGS_PER_INTERVAL;
    self->statistics_cost_ns += cost_ns;
    self->statistics_age_ns = hf_instance_age_ns() + (pause_ns > least_ns ? pause_ns : least_ns);

    pthread_sigmask(SIG_SETMASK, &host_signals, NULL);
    pthread_setcancelstate(cancel_state, NULL);
    errno = host_errno;
}
