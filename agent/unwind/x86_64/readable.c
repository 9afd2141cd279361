#include "unwind/x86_64/readable.h"

#include <errno.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    PAGE_BYTES = 4096,
    /* How far below the known part of the thread's stack an address may be for us to try to join the two. Farther
     * down, a walk treats the stack as it does a fiber's, which is slower and as right. */
    MAX_STACK_GAP_BYTES = 8 << 20,
    REMEMBERED_PAGES = 512,
};

_Thread_local hf_window hf_own_stack __attribute__((tls_model("initial-exec")));
/* An unreadable page below the thread's stack: nothing under it belongs to that stack. */
static _Thread_local uintptr_t stack_floor __attribute__((tls_model("initial-exec")));
static _Atomic uintptr_t module_pages[REMEMBERED_PAGES];

static uintptr_t page_of(uintptr_t address) { return address & -(uintptr_t)PAGE_BYTES; }

/* Has the kernel read the page. Requeueing no waiter compares a word and does nothing else; unlike /proc or a pipe it
 * takes no descriptor, and every sandbox allows futex. */
static bool page_readable(uintptr_t page) {
    const int host_errno = errno;
    uint32_t unused_futex = 0;
    const bool readable =
        syscall(SYS_futex, page, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0L, &unused_futex, 0) >= 0 || errno == EAGAIN;
    errno = host_errno;
    return readable;
}

/* The kernel puts its random bytes above the first thread's frames, and glibc its control block above any other's. */
static uintptr_t own_stack_top(void) {
    const uintptr_t mark = gettid() == getpid() ? getauxval(AT_RANDOM) : (uintptr_t)__builtin_thread_pointer();
    return page_of(mark) + PAGE_BYTES;
}

/* A stack has a guard or a gap below it, so an address is on it if every page from there up is readable. Trying them
 * downwards instead would make the kernel grow the first thread's stack. */
static bool own_stack_reaches(uintptr_t address) {
    if (hf_own_stack.high == 0) {
        hf_own_stack.low = own_stack_top();
        atomic_signal_fence(memory_order_release);
        hf_own_stack.high = hf_own_stack.low;
    }
    if (address >= hf_own_stack.low) return address < hf_own_stack.high;
    if (address < stack_floor || hf_own_stack.low - address > MAX_STACK_GAP_BYTES) return false;
    for (uintptr_t page = page_of(address); page < hf_own_stack.low; page += PAGE_BYTES) {
        if (page_readable(page)) continue;
        stack_floor = page;
        return false;
    }
    hf_own_stack.low = page_of(address);
    return true;
}

hf_window hf_window_find(uintptr_t address) {
    if (own_stack_reaches(address)) return hf_own_stack;
    return (hf_window){.low = page_of(address), .high = page_of(address) + PAGE_BYTES};
}

static bool move_window(hf_window *window, uintptr_t address) {
    if (hf_window_holds(*window, address)) return true;
    if (hf_window_holds(hf_own_stack, address)) {
        *window = hf_own_stack;
        return true;
    }
    if (window->high == hf_own_stack.high && address >= window->high) return false;
    if (!page_readable(page_of(address))) return false;
    const hf_window found = hf_window_find(address);
    if (window->high == hf_own_stack.high && found.high != hf_own_stack.high) return false;
    *window = found;
    return true;
}

bool hf_window_read(uintptr_t *out, hf_window *window, uintptr_t address) {
    /* An aligned word lies within one page. */
    if (address % HF_WORD_BYTES != 0 || !move_window(window, address)) return false;
    *out = hf_load_word(address);
    return true;
}

bool hf_module_bytes_readable(const void *start, size_t size_bytes) {
    uintptr_t end;
    if ((uintptr_t)start < PAGE_BYTES || __builtin_add_overflow((uintptr_t)start, size_bytes, &end)) return false;
    for (uintptr_t page = page_of((uintptr_t)start); page < end; page += PAGE_BYTES) {
        _Atomic uintptr_t *remembered = &module_pages[page / PAGE_BYTES % REMEMBERED_PAGES];
        if (atomic_load_explicit(remembered, memory_order_relaxed) == page) continue;
        if (!page_readable(page)) return false;
        atomic_store_explicit(remembered, page, memory_order_relaxed);
    }
    return true;
}

void hf_module_pages_forget(void) {
    for (size_t i = 0; i < REMEMBERED_PAGES; i++) atomic_store_explicit(&module_pages[i], 0, memory_order_relaxed);
}
