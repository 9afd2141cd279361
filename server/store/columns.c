#include "store/columns.h"

#include <math.h>
#include <stddef.h>

#include "base/memory.h"

/* A column starts with its kind. Kinds 3 and 4 are single-precision floats cut to that many bytes, and laid out one
 * byte position at a time, since exponents repeat where mantissas do not. */
enum { COLUMN_ZERO, COLUMN_WHOLE, COLUMN_COARSE_FLOAT = 3, COLUMN_FLOAT = 4 };

static const struct {
    size_t offset;
    bool coarse;
} FIELDS[] = {
    {offsetof(hf_tally, samples), false},         {offsetof(hf_tally, bytes), false},
    {offsetof(hf_tally, objects), false},         {offsetof(hf_tally, bytes_variance), true},
    {offsetof(hf_tally, objects_variance), true}, {offsetof(hf_tally, usable_bytes), false},
    {offsetof(hf_tally, birth_byte_s), false},
};

static double *cell(hf_row *row, size_t field) { return (double *)((char *)&row->tally + FIELDS[field].offset); }

static unsigned column_kind(hf_profile *profile, size_t field) {
    unsigned kind = COLUMN_ZERO;
    for (size_t i = 0; i < profile->count; i++) {
        const double value = *cell(&profile->rows[i], field);
        if (value <= 0) continue;
        if (FIELDS[field].coarse) return COLUMN_COARSE_FLOAT;
        if (!hf_is_whole(value)) return COLUMN_FLOAT;
        kind = COLUMN_WHOLE;
    }
    return kind;
}

static uint32_t float_bits(double value, unsigned kind) {
    const float single = value <= 0 ? 0 : value > 0x1p126 ? 0x1p126f : (float)value;
    uint32_t bits;
    memcpy(&bits, &single, sizeof bits);
    return kind == COLUMN_COARSE_FLOAT ? bits + 0x80 : bits; /* Rounds to nearest when the last byte is dropped. */
}

static uint8_t *write_column(uint8_t *at, hf_profile *profile, size_t field) {
    const unsigned kind = column_kind(profile, field);
    const size_t count = profile->count;
    *at++ = (uint8_t)kind;
    if (kind == COLUMN_ZERO) return at;
    for (size_t i = 0; i < count; i++) {
        const double value = *cell(&profile->rows[i], field);
        if (kind == COLUMN_WHOLE) {
            at = hf_write_varint(at, value > 0 ? (uint64_t)value : 0);
            continue;
        }
        const uint32_t bits = float_bits(value, kind);
        for (unsigned plane = 0; plane < kind; plane++) at[plane * count + i] = (uint8_t)(bits >> (24 - 8 * plane));
    }
    return kind == COLUMN_WHOLE ? at : at + kind * count;
}

void hf_columns_put_profile(GByteArray *out, hf_profile *profile) {
    hf_profile_sort(profile);
    const guint before = out->len;
    g_byte_array_set_size(out,
                          before + (guint)((profile->count + 1) * (G_N_ELEMENTS(FIELDS) + 2) * HF_MAX_VARINT_BYTES));
    uint8_t *at = hf_write_varint(out->data + before, profile->count);
    uint32_t previous = 0;
    for (size_t i = 0; i < profile->count; i++) {
        at = hf_write_varint(at, (uint32_t)profile->rows[i].stack - previous);
        previous = (uint32_t)profile->rows[i].stack;
    }
    for (size_t i = 0; i < profile->count; i++) *at++ = (uint8_t)profile->rows[i].size_class;
    for (size_t field = 0; field < G_N_ELEMENTS(FIELDS); field++) at = write_column(at, profile, field);
    g_byte_array_set_size(out, (guint)(at - out->data));
}

static void take_column(hf_tally *const *tallies, size_t count, hf_bytes *in, size_t field) {
    const unsigned kind = (unsigned)hf_take_varint(in);
    const size_t offset = FIELDS[field].offset;
    if (kind == COLUMN_ZERO) return;
    if (kind == COLUMN_WHOLE) {
        for (size_t i = 0; i < count; i++) *(double *)((char *)tallies[i] + offset) += (double)hf_take_varint(in);
        return;
    }
    in->damaged |= kind != COLUMN_COARSE_FLOAT && kind != COLUMN_FLOAT;
    const uint8_t *planes = hf_take_raw(in, kind * count);
    for (size_t i = 0; planes && i < count; i++) {
        const uint32_t bits = (uint32_t)planes[i] << 24 | (uint32_t)planes[count + i] << 16 |
                              (uint32_t)planes[2 * count + i] << 8 | (kind == COLUMN_FLOAT ? planes[3 * count + i] : 0);
        float single;
        memcpy(&single, &bits, sizeof single);
        *(double *)((char *)tallies[i] + offset) += single;
    }
}

void hf_columns_take_profile(hf_profile *out, hf_bytes *in, uint32_t service) {
    const size_t count = hf_take_count(in, SIZE_MAX);
    hf_bytes stacks = *in;
    for (size_t i = 0; i < count; i++) hf_take_varint(in);
    const uint8_t *classes = hf_take_raw(in, count);
    if (!classes || !count) return;

    hf_profile_reserve(out, out->count + count); /* So that the pointers below stay put. */
    g_autofree hf_tally **tallies = g_new(hf_tally *, count);
    uint32_t stack = 0;
    for (size_t i = 0; i < count; i++) {
        stack += (uint32_t)hf_take_varint(&stacks);
        tallies[i] = hf_profile_at(out, hf_stored_id(service, stack), classes[i]);
    }
    for (size_t field = 0; field < G_N_ELEMENTS(FIELDS); field++) take_column(tallies, count, in, field);
}

void hf_columns_put_sketch(GByteArray *out, const hf_sketch_list *list) {
    hf_put_varint(out, list->floor_bytes);
    hf_put_varint(out, list->count);
    for (size_t i = 0; i < list->count; i++) hf_put_varint(out, list->items[i].size_bytes);
    for (size_t i = 0; i < list->count; i++) hf_put_varint(out, list->items[i].bytes - list->items[i].error_bytes);
    for (size_t i = 0; i < list->count; i++) hf_put_varint(out, list->items[i].error_bytes);
}

void hf_columns_take_sketch(hf_sketch_list *out, hf_bytes *in) {
    out->floor_bytes = hf_take_varint(in);
    out->count = hf_take_count(in, HF_MAX_SKETCH_ITEMS);
    out->items = hf_resize(out->items, out->count, sizeof *out->items);
    for (size_t i = 0; i < out->count; i++) out->items[i].size_bytes = hf_take_varint(in);
    for (size_t i = 0; i < out->count; i++) out->items[i].bytes = hf_take_varint(in);
    for (size_t i = 0; i < out->count; i++) {
        out->items[i].error_bytes = hf_take_varint(in);
        out->items[i].bytes += out->items[i].error_bytes;
    }
}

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
