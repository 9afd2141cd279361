#include "store/columns.h"

void hf_columns_put_tally(GByteArray *out, const hf_tally *tally) {
    const double fields[] = {tally->bytes,   tally->objects,      tally->bytes_variance, tally->objects_variance,
                             tally->samples, tally->usable_bytes, tally->birth_byte_s};
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) hf_put_real(out, fields[i]);
}

void hf_columns_take_tally(hf_tally *tally, hf_bytes *in) {
    double *const fields[] = {&tally->bytes,   &tally->objects,      &tally->bytes_variance, &tally->objects_variance,
                              &tally->samples, &tally->usable_bytes, &tally->birth_byte_s};
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) *fields[i] = hf_take_real(in);
}

void hf_columns_put_gc(GByteArray *out, const hf_gc *gc, const hf_gc_extras *extras) {
    for (const hf_collections *kind = gc->kinds; kind < gc->kinds + HF_GC_KIND_COUNT; kind++) {
#define X(field) hf_put_varint(out, kind->field);
        HF_EACH_COLLECTIONS_FIELD(X)
#undef X
        for (size_t i = 0; i < HF_PAUSE_CLASS_COUNT; i++) hf_put_varint(out, kind->pauses[i]);
    }
    hf_put_varint(out, gc->known_sizes);
    for (size_t i = 0; i < HF_GC_SIZE_COUNT; i++) hf_put_varint(out, gc->sizes_bytes[i]);
    for (size_t i = 0; i < HF_GC_SPACE_COUNT; i++) hf_put_varint(out, gc->largest_bytes[i]);
    for (size_t i = 0; i < HF_GC_KIND_COUNT; i++) hf_put_varint(out, extras->work_ns[i]);
    hf_put_varint(out, extras->allocated_bytes);
    hf_put_varint(out, extras->capacity_bytes);
}

void hf_columns_take_gc(hf_gc *out, hf_gc_extras *out_extras, hf_bytes *in) {
    for (hf_collections *kind = out->kinds; kind < out->kinds + HF_GC_KIND_COUNT; kind++) {
#define X(field) kind->field = hf_take_varint(in);
        HF_EACH_COLLECTIONS_FIELD(X)
#undef X
        for (size_t i = 0; i < HF_PAUSE_CLASS_COUNT; i++) kind->pauses[i] = hf_take_varint(in);
    }
    out->known_sizes = hf_take_varint(in);
    for (size_t i = 0; i < HF_GC_SIZE_COUNT; i++) out->sizes_bytes[i] = hf_take_varint(in);
    for (size_t i = 0; i < HF_GC_SPACE_COUNT; i++) out->largest_bytes[i] = hf_take_varint(in);
    if (!in->left_bytes) return;
    for (size_t i = 0; i < HF_GC_KIND_COUNT; i++) out_extras->work_ns[i] = hf_take_varint(in);
    out_extras->allocated_bytes = hf_take_varint(in);
    out_extras->capacity_bytes = hf_take_varint(in);
}
