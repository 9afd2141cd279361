/* trees COUNT builds and drops COUNT binary trees on the Boehm collector, and keeps one more. It reports each
 * collection to heapfleet, and samples its blocks as the heap "boehm". */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include <gc.h>
#include <heapfleet.h>

enum { DEPTH = 10 };

typedef struct node {
    struct node *left, *right;
} node;

static hf_heap *heap;
static node *volatile kept;

static uint64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* Neither getter takes the collector's lock, which its events hold. */
static uint64_t used_bytes(void) { return GC_get_heap_size() - GC_get_free_bytes(); }

/* Unless it is told to be incremental, this collector stops the program for a whole, major collection. */
static void on_event(GC_EventType event) {
    static hf_collection collection = HF_COLLECTION_INIT;
    static uint64_t start_ns;
    if (event == GC_EVENT_START) {
        start_ns = now_ns();
        collection.major_before_bytes = used_bytes();
    } else if (event == GC_EVENT_END) {
        collection.kind = HF_GC_MAJOR;
        collection.pause_ns = now_ns() - start_ns;
        collection.major_after_bytes = used_bytes();
        hf_report_collection(&collection);
    }
}

static void on_unreachable(void *block, void *unused) {
    (void)unused;
    hf_heap_free(heap, block);
}

/* Only a sample needs a finalizer. The agent's tables are not among the collector's roots, so they keep nothing alive.
 */
static void *new_block(size_t size_bytes) {
    void *block = GC_MALLOC(size_bytes);
    if (!block) abort();
    const double weight = hf_heap_sample(heap, size_bytes);
    if (weight != 0) {
        hf_heap_record(heap, NULL, block, size_bytes, weight, NULL, 0);
        GC_REGISTER_FINALIZER_NO_ORDER(block, on_unreachable, NULL, NULL, NULL);
    }
    return block;
}

static node *build_tree(int depth) {
    if (!depth) return NULL;
    node *root = new_block(sizeof *root);
    root->left = build_tree(depth - 1);
    root->right = build_tree(depth - 1);
    return root;
}

int main(int argc, char **argv) {
    GC_INIT();
    const GC_word collections_before = GC_get_gc_no();
    heap = hf_heap_named("boehm");
    GC_set_on_collection_event(on_event);

    kept = build_tree(DEPTH);
    for (long count = argc > 1 ? strtol(argv[1], NULL, 10) : 1000; count > 0; count--) build_tree(DEPTH);
    GC_gcollect();
    printf("%lu collections, %lu bytes in use\n", GC_get_gc_no() - collections_before, used_bytes());
}
