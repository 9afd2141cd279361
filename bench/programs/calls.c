/* calls label|block|arena|collection COUNT repeats calls of heapfleet.h in `repeat`, for counting their instructions.
 */
#include <stdlib.h>

#include <heapfleet.h>

enum { BLOCK_BYTES = 64 };

__attribute__((noinline)) void repeat(char kind, hf_heap *heap, uintptr_t count) {
    hf_collection collection = HF_COLLECTION_INIT;
    collection.kind = HF_GC_MINOR;
    for (uintptr_t i = 1; i <= count; i++) {
        const void *block = (const void *)(i * BLOCK_BYTES);
        switch (kind) {
        case 'l':
            hf_set_label("endpoint", i % 2 ? "/checkout" : "/cart/items");
            break;
        case 'b':
            hf_heap_alloc(heap, NULL, block, BLOCK_BYTES);
            hf_heap_free(heap, block);
            break;
        case 'a':
            hf_heap_alloc(heap, heap, block, BLOCK_BYTES);
            if (i % 100 == 0) hf_heap_free_arena(heap, heap);
            break;
        default:
            collection.pause_ns = i % 1000, hf_report_collection(&collection);
        }
    }
}

int main(int argc, char **argv) {
    if (argc != 3) return 2;
    repeat(*argv[1], hf_heap_named("pool"), strtoul(argv[2], NULL, 10));
}
