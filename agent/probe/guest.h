/* What all code inside a host needs. */
#pragma once

#include <stddef.h>
#include <sys/mman.h>

#define HF_EXPORT __attribute__((visibility("default")))
#define HF_HIDDEN __attribute__((visibility("hidden")))
#define HF_NOINLINE __attribute__((noinline))
#define HF_INLINE static inline __attribute__((always_inline))
#define HF_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
/* Any other model may call malloc at a thread's first use. */
#define HF_THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

static inline void *hf_pages_map(size_t size_bytes, int flags) {
    void *pages = mmap(NULL, size_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
    return pages == MAP_FAILED ? NULL : pages;
}

/* Zeroed memory that is not from the host's heap, or NULL. */
static inline void *hf_pages_new(size_t size_bytes) { return hf_pages_map(size_bytes, 0); }

/* The same for a hash table, each page of which would otherwise fault twice: to be read, and to be written. */
static inline void *hf_pages_new_backed(size_t size_bytes) { return hf_pages_map(size_bytes, MAP_POPULATE); }
