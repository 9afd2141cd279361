#include "summary/gc.h"

#include "summary/size_class.h"

static void raise_to(uint64_t *most, uint64_t value) {
    if (value > *most) *most = value;
}

void hf_collections_add_pause(hf_collections *kind, uint64_t pause_ns) {
    const unsigned pause_class = hf_size_class_of(pause_ns);
    kind->count++;
    kind->pause_total_ns += pause_ns;
    raise_to(&kind->pause_max_ns, pause_ns);
    kind->pauses[pause_class < HF_PAUSE_CLASS_COUNT ? pause_class : HF_PAUSE_CLASS_COUNT - 1]++;
}

void hf_gc_set_size(hf_gc *gc, hf_gc_size which, uint64_t size_bytes) {
    gc->known_sizes |= 1u << which;
    gc->sizes_bytes[which] = size_bytes;
}

static void add_collections(hf_collections *sum, const hf_collections *next) {
    sum->count += next->count;
    sum->overflows += next->overflows;
    sum->pause_total_ns += next->pause_total_ns;
    raise_to(&sum->pause_max_ns, next->pause_max_ns);
    sum->bridge_count += next->bridge_count;
    sum->bridge_total_ns += next->bridge_total_ns;
    raise_to(&sum->bridge_max_ns, next->bridge_max_ns);
    sum->promoted_count += next->promoted_count;
    sum->promoted_bytes += next->promoted_bytes;
    for (unsigned i = 0; i < HF_PAUSE_CLASS_COUNT; i++) sum->pauses[i] += next->pauses[i];
}

void hf_gc_append(hf_gc *sum, const hf_gc *next) {
    for (int kind = 0; kind < HF_GC_KIND_COUNT; kind++)
        if (!hf_collections_are_empty(&next->kinds[kind])) add_collections(&sum->kinds[kind], &next->kinds[kind]);
    for (hf_gc_size which = 0; which < HF_GC_SIZE_COUNT; which++) {
        if (!(next->known_sizes >> which & 1)) continue;
        const hf_gc_space space = hf_gc_space_of(which);
        hf_gc_set_size(sum, which, next->sizes_bytes[which]);
        raise_to(&sum->largest_bytes[space], next->sizes_bytes[which]);
        raise_to(&sum->largest_bytes[space], next->largest_bytes[space]);
    }
}

void hf_gc_extras_append(hf_gc_extras *sum, const hf_gc_extras *next) {
    for (int kind = 0; kind < HF_GC_KIND_COUNT; kind++) sum->work_ns[kind] += next->work_ns[kind];
    sum->allocated_bytes += next->allocated_bytes;
    if (next->capacity_bytes) sum->capacity_bytes = next->capacity_bytes;
}
