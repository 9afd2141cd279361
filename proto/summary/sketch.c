#include "summary/sketch.h"

static unsigned smallest_item(const hf_sketch *sketch) {
    unsigned smallest = 0;
    for (unsigned i = 1; i < HF_SKETCH_COUNTERS; i++)
        if (sketch->items[i].bytes < sketch->items[smallest].bytes) smallest = i;
    return smallest;
}

unsigned hf_sketch_claim_item(hf_sketch *sketch, uint64_t size_bytes) {
    const unsigned count = sketch->count < HF_SKETCH_COUNTERS ? sketch->count : HF_SKETCH_COUNTERS;
    for (unsigned i = 0; i < count; i++)
        if (sketch->items[i].size_bytes == size_bytes) return i;
    if (count < HF_SKETCH_COUNTERS) {
        sketch->items[count] = (hf_sketch_item){.size_bytes = size_bytes};
        sketch->count = count + 1;
        return count;
    }
    const unsigned smallest = smallest_item(sketch);
    sketch->items[smallest].size_bytes = size_bytes;
    sketch->items[smallest].error_bytes = sketch->items[smallest].bytes;
    return smallest;
}

uint64_t hf_sketch_floor(const hf_sketch *sketch) {
    return sketch->count < HF_SKETCH_COUNTERS ? 0 : sketch->items[smallest_item(sketch)].bytes;
}
