#include "base/memory.h"

#include <stdio.h>
#include <stdlib.h>

void *hf_resize(void *items, size_t count, size_t item_bytes) {
    void *resized = reallocarray(items, count ? count : 1, item_bytes);
    if (resized) return resized;
    fputs("heapfleet: out of memory\n", stderr);
    abort();
}
