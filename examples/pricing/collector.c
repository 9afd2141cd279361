#include "collector.h"

#include <stdint.h>
#include <stdlib.h>
#include <time.h>

#include <heapfleet.h>

enum { NURSERY_CELLS = 32 * 1024, CELLS_IN_A_REPORT = 512 };

typedef struct {
    cell *cells;
    size_t used, capacity;
} space;

static space nursery, old;
static cell **roots;
static size_t root_count;

static uint64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static space new_space(size_t capacity) {
    cell *cells = calloc(capacity, sizeof *cells);
    if (!cells) abort();
    return (space){cells, 0, capacity};
}

/* A minor collection copies into `old`, and leaves what is there already. Gives 1 if it copied the cell. */
static int forward(cell **slot, space *to) {
    cell *from = *slot;
    if (!from || (uintptr_t)from - (uintptr_t)to->cells < to->capacity * sizeof *from) return 0;
    const int is_first = !from->moved_to;
    if (is_first) {
        to->cells[to->used] = *from;
        from->moved_to = &to->cells[to->used++];
    }
    *slot = from->moved_to;
    return is_first;
}

/* Cheney's scan: the copied cells are their own queue. */
static void copy_survivors(space *to) {
    size_t scanned = to->used;
    for (size_t i = 0; i < root_count; i++) forward(&roots[i], to);
    hf_scan_begin();
    while (scanned < to->used) {
        hf_scan_progress progress = HF_SCAN_PROGRESS_INIT;
        for (int left = CELLS_IN_A_REPORT; left && scanned < to->used; left--, scanned++) {
            progress.copied_slots += forward(&to->cells[scanned].children[0], to);
            progress.copied_slots += forward(&to->cells[scanned].children[1], to);
            progress.scanned_slots += 2;
        }
        progress.threads = 1;
        progress.scan_lists = scanned < to->used;
        hf_scan_report(&progress);
    }
    hf_scan_end();
}

static void collect(void) {
    const uint64_t start_ns = now_ns();
    hf_collection collection = HF_COLLECTION_INIT;
    collection.major_before_bytes = old.used * sizeof(cell);
    if (old.capacity - old.used >= nursery.used) {
        collection.kind = HF_GC_MINOR;
        copy_survivors(&old);
        collection.promoted_bytes = old.used * sizeof(cell) - collection.major_before_bytes;
    } else {
        collection.kind = HF_GC_MAJOR;
        space to = new_space(old.used + nursery.used);
        copy_survivors(&to);
        /* The next major collection comes when the survivors have doubled. */
        const size_t wanted = 2 * to.used + NURSERY_CELLS;
        if (wanted < to.capacity) to.capacity = wanted;
        free(old.cells);
        old = to;
    }
    nursery.used = 0;
    collection.major_after_bytes = old.used * sizeof(cell);
    collection.pause_ns = now_ns() - start_ns;
    hf_report_collection(&collection);
}

void collector_init(cell **own_roots, size_t count) {
    roots = own_roots;
    root_count = count;
    nursery = new_space(NURSERY_CELLS);
    old = new_space(NURSERY_CELLS);
}

void collector_reserve(size_t cell_count) {
    if (cell_count > nursery.capacity) abort();
    if (nursery.capacity - nursery.used < cell_count) collect();
}

cell *collector_new_cell(long value, cell *left, cell *right) {
    cell *made = &nursery.cells[nursery.used++];
    *made = (cell){{left, right}, NULL, value};
    return made;
}
