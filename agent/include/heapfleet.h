/* heapfleet's optional calls, for C99 and C++11 or later. The agent needs none of them: linking it or preloading it is
 * enough.
 *
 *     cc app.c $(pkg-config --cflags --libs heapfleet)
 *
 * Each may be called from any thread, keeps errno, never calls malloc, keeps no pointer to text or to a structure, and
 * does nothing while the agent is off. One that breaks a rule stated here is counted in `bad_calls`, and has no other
 * effect unless it says so. Text is UTF-8.
 *
 * Later versions only add: functions, and fields at the end of the structures that begin with their own size. */
#ifndef HEAPFLEET_H
#define HEAPFLEET_H

#include <stddef.h>
#include <stdint.h>

#define HF_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Work ---- */

/* Adds `count` to this process's work done, so that allocations can be read per unit: hf_add_work("request", 1). After
 * the first call for a unit it takes no lock and makes no system call.
 *
 * `unit` is 1 to 63 bytes long. A process can have 16 units. A call with any other unit, or NULL, is counted in
 * `dropped_work`. */
HF_API void hf_add_work(const char *unit, uint64_t count);

/* ---- Labels ---- */

/* Labels what this thread allocates from now on, in any heap, so that a selector can choose it:
 * hf_set_label("tenant", "acme"). NULL or "" as the value removes the label. A new thread has none, and a forked child
 * has those of the thread that forked. Only a process's first use of a value takes a lock.
 *
 * `name` matches [a-zA-Z_][a-zA-Z0-9_]* in at most 64 bytes, and is not `heap` or one of the instance's labels. A
 * thread can have 7 labels at once, and a process 32 names. Past 1,024 values of a name or 8,192 in all, a new value
 * reads "[other]". So does one of over 256 bytes, which is a bad call. */
HF_API void hf_set_label(const char *name, const char *value);

/* Removes all of this thread's labels. */
HF_API void hf_clear_labels(void);

/* A plain value, which needs no freeing and is good in every thread of the process. All zeros is no labels. */
typedef struct hf_saved_labels {
    uint64_t opaque[4];
} hf_saved_labels;

/* These carry labels along with a task or a fiber, or put them back at the end of a scope. Restoring replaces all of
 * this thread's labels; a bad call removes them. */
HF_API void hf_save_labels(hf_saved_labels *out);
HF_API void hf_restore_labels(const hf_saved_labels *saved);

/* ---- Heaps other than malloc's ----
 *
 * These and hf_report_free_blocks share a lock with malloc's samples. Do not call them while other threads are stopped
 * at arbitrary points, as by a signal: one may hold it, and the call then waits two seconds and is dropped. */

typedef struct hf_heap hf_heap;

/* The heap that selectors call heap="<name>". The same name gives the same heap, which lasts as long as the process and
 * its forked children. `name` is 1 to 256 bytes long and not "malloc", and a process can have 64.
 *
 * NULL if the agent is off or the call is bad. Every call below takes NULL as its heap, and then does nothing. */
HF_API hf_heap *hf_heap_named(const char *name);

/* Call it for every block, once it is allocated. It samples as the agent does for malloc, and takes the native stack.
 *
 * `block` and `arena` are only names, and are never read: an address, or any number. `block` is unique among the heap's
 * live blocks; NULL is a failed allocation, and is ignored. `arena` groups blocks for hf_heap_free_arena, and may be
 * NULL. `size_bytes` is at most 2^46. */
HF_API void hf_heap_alloc(hf_heap *heap, const void *arena, const void *block, size_t size_bytes);

/* Call it before the block's name can be used again. The block need not be a sample. */
HF_API void hf_heap_free(hf_heap *heap, const void *block);

/* Frees every block that was allocated with this `arena`, even NULL, in time that grows only with its samples. */
HF_API void hf_heap_free_arena(hf_heap *heap, const void *arena);

/* For a collector that moves blocks. The block keeps its stack, its age and its arena. `to` is not NULL. */
HF_API void hf_heap_move(hf_heap *heap, const void *from, const void *to);

typedef struct hf_named_frame {
    const char *function; /* NULL or "" reads "[unknown]". */
    const char *file;     /* May be NULL. Both are cut at 1,023 bytes. */
    uint32_t line;        /* 0 if unknown. */
} hf_named_frame;

/* The two halves of hf_heap_alloc, for a runtime that has stacks or a sampler of its own.
 *
 * hf_heap_sample decides on one block. It gives 0 for nearly all, and for a sample the weight to record it with.
 *
 * hf_heap_record records a sample that stands for `weight` blocks like it: one over the chance that it had of being
 * drawn, so at least 1. Its size times its weight is at most 2^46. `frames` has the allocating one first and is cut at
 * 256; NULL takes the native stack. A NULL `block` is one whose free will not be told: it counts as allocated, never as
 * live, and in `untracked_samples`. */
HF_API double hf_heap_sample(hf_heap *heap, size_t size_bytes);
HF_API void hf_heap_record(hf_heap *heap, const void *arena, const void *block, size_t size_bytes, double weight,
                           const hf_named_frame *frames, size_t depth);

/* The agent's mean gap between samples: 1 if it records every block, and 0 while it is off. A runtime with a sampler of
 * its own should follow it, since intervals allow for blocks that went unsampled at this gap. */
HF_API uint64_t hf_sample_gap_bytes(void);

/* ---- Garbage collectors ----
 *
 * These share no lock with the calls above or with malloc, so they may be made while other threads are stopped. The
 * exception is a forked child's first, if the child has taken no sample yet. */

#define HF_UNKNOWN UINT64_MAX

enum { HF_GC_MINOR = 1, HF_GC_MAJOR = 2 };

/* Start from HF_COLLECTION_INIT, and set what the runtime knows. A time is at most a day, and a size at most 2^56. */
typedef struct hf_collection {
    uint64_t struct_bytes;
    uint32_t kind;       /* HF_GC_MINOR or HF_GC_MAJOR. Required. */
    uint32_t overflowed; /* Not 0 for a minor collection that became a major one, or a major one that came of that. */
    uint64_t pause_ns;   /* Required. */
    uint64_t bridge_ns;  /* Spent in callbacks to another runtime. */
    uint64_t promoted_bytes;
    uint64_t major_before_bytes, major_after_bytes; /* The major heap. */
    uint64_t large_before_bytes, large_after_bytes; /* The large-object space. */
} hf_collection;

#define HF_COLLECTION_INIT                                                                                             \
    { sizeof(hf_collection), 0, 0, HF_UNKNOWN, HF_UNKNOWN, HF_UNKNOWN, HF_UNKNOWN, HF_UNKNOWN, HF_UNKNOWN, HF_UNKNOWN }

/* Counts a collection that has ended. */
HF_API void hf_report_collection(const hf_collection *collection);

/* Start from HF_SCAN_PROGRESS_INIT. Each figure, and its sum over a cycle, is at most 2^56. */
typedef struct hf_scan_progress {
    uint64_t struct_bytes;
    /* What no earlier report has told. `copied_slots` never exceeds `scanned_slots`. */
    uint64_t copied_slots, scanned_slots;
    uint64_t waits;   /* Times that a thread waited for work. */
    uint64_t updates; /* How many updates by the collector's threads this report adds up; 1 at first. */
    /* As they are now. */
    uint64_t threads;
    uint64_t scan_lists; /* Those that are not empty. */
    uint64_t queued_caches;
} hf_scan_progress;

#define HF_SCAN_PROGRESS_INIT                                                                                          \
    { sizeof(hf_scan_progress), 0, 0, 0, 1, 0, 0, 0 }

/* A copying collector's progress through one cycle: begin, any number of reports from any of its threads, and end.
 * Reports fold into at most 32 records, whose totals stay exact. The latest cycle that ended with a report is kept.
 * Beginning within a cycle is a bad call, which drops that cycle and starts the new one. */
HF_API void hf_scan_begin(void);
HF_API void hf_scan_report(const hf_scan_progress *progress);
HF_API void hf_scan_end(void);

/* ---- Free blocks ---- */

/* `count` free blocks of `bytes` in all, each from `min_bytes` to `max_bytes`. Equal bounds give an exact size. */
typedef struct hf_free_range {
    uint64_t min_bytes, max_bytes, count, bytes;
} hf_free_range;

/* Replaces the histogram of free blocks from which fragmentation is estimated, as after a sweep. `heap` is the name of
 * the heap whose allocations those blocks serve, or "malloc". A process reports for one heap, the first that it names.
 *
 * There can be 65,536 ranges, in any order. Each one's blocks must be able to add up to its bytes. */
HF_API void hf_report_free_blocks(const char *heap, const hf_free_range *ranges, size_t count);

#ifdef __cplusplus
}
#endif

#endif
