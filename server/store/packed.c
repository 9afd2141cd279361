/* Of a plain row, only the size and the samples are stored. */
#include "store/packed.h"

#include "summary/size_class.h"

/* A row opens with one of these. A plain row that is not of the last one's form gives its own, added to ROW_OF_FORM.
 * A form is a rounding and some traits. */
enum { ROW_PLAIN, ROW_EMPTY, ROW_SPELLED, ROW_OF_FORM };

enum { SIZE_ORDER = 6, CLASS_ORDER = 4, SLACK_ORDER = 4 };
enum { FLOAT_BITS = 31, VARIANCE_BITS = 23 };
enum { MAX_ROW_BYTES = 10 * HF_MAX_CODE_BYTES };
/* A number below 2 to this, after its order, has a run that is shorter than the longest. */
enum { BRIEF_RUN = 13 };
/* An opening and a size take this much at least, if one of the codes has the longest run. */
enum { BRIEF_BITS = 1 + (SIZE_ORDER + 1) + (2 * HF_BITS_LONGEST_RUN + 1) };

/* The top `width` bits of a single-precision float, but for its sign. */
HF_BITS_INLINE void put_float(hf_bit_writer *out, double value, unsigned width) {
    const float single = value > 0x1p126 ? 0x1p126f : value > 0 ? (float)value : 0;
    uint32_t bits;
    memcpy(&bits, &single, sizeof bits);
    hf_put_bits(out, (bits + (1u << (FLOAT_BITS - width) >> 1)) >> (FLOAT_BITS - width), width);
}

HF_BITS_INLINE double take_float(hf_bit_reader *in, unsigned width) {
    const uint32_t bits = (uint32_t)hf_take_bits(in, width) << (FLOAT_BITS - width);
    float single;
    memcpy(&single, &bits, sizeof single);
    return single;
}

HF_BITS_INLINE void put_number(hf_bit_writer *out, double value) {
    const bool is_whole = value <= 0 || hf_is_whole(value);
    hf_put_bits(out, is_whole, 1);
    if (is_whole)
        hf_put_wide(out, value > 0 ? (uint64_t)(int64_t)value : 0);
    else
        put_float(out, value, FLOAT_BITS);
}

HF_BITS_INLINE double take_number(hf_bit_reader *in) {
    return hf_take_bits(in, 1) ? (double)(int64_t)hf_take_wide(in) : take_float(in, FLOAT_BITS);
}

HF_BITS_INLINE void put_spelled(hf_bit_writer *out, const hf_tally *tally) {
    put_number(out, tally->bytes);
    put_number(out, tally->objects);
    put_number(out, tally->samples);
    put_number(out, tally->usable_bytes);
    put_number(out, tally->birth_byte_s);
    const bool is_sampled = tally->bytes_variance > 0 || tally->objects_variance > 0;
    hf_put_bits(out, is_sampled, 1);
    if (!is_sampled) return;
    put_float(out, tally->bytes_variance, VARIANCE_BITS);
    put_float(out, tally->objects_variance, VARIANCE_BITS);
}

HF_BITS_INLINE void take_spelled(hf_tally *out, hf_bit_reader *in) {
    out->bytes = take_number(in);
    out->objects = take_number(in);
    out->samples = take_number(in);
    out->usable_bytes = take_number(in);
    out->birth_byte_s = take_number(in);
    const bool is_sampled = hf_take_bits(in, 1);
    out->bytes_variance = is_sampled ? take_float(in, VARIANCE_BITS) : 0;
    out->objects_variance = is_sampled ? take_float(in, VARIANCE_BITS) : 0;
}

HF_BITS_INLINE void put_plain(hf_bit_writer *out, hf_plain row, unsigned size_class, unsigned form) {
    hf_put_small(out, row.size / 8, SIZE_ORDER);
    hf_put_small(out, row.size % 8, 0);
    if (form & HF_TRAIT_FRACTION)
        put_number(out, row.samples);
    else
        hf_put_small(out, (uint64_t)(int64_t)row.samples - 1, 0);
    if (row.rounding == HF_ROUNDING_GIVEN) hf_put_small(out, row.slack, SLACK_ORDER);
    if (form & HF_TRAIT_CLASS) hf_put_small(out, size_class, CLASS_ORDER);
    if (form & HF_TRAIT_BIRTH) put_number(out, row.birth_byte_s);
}

/* Where the writing of a table has got to. */
typedef struct {
    hf_bit_writer bits;
    hf_climb stacks;
    unsigned form;
} pen;

HF_BITS_INLINE void put_row(pen *p, const hf_terse *table, const hf_terse_row *row) {
    hf_put_climb(&p->bits, &p->stacks, row->key >> 8);
    if (!hf_shape_is_plain(row->shape)) {
        hf_put_small(&p->bits, row->shape ? ROW_SPELLED : ROW_EMPTY, 0);
        hf_put_bits(&p->bits, (uint8_t)row->key, 8);
        if (row->shape) put_spelled(&p->bits, hf_terse_spelled(table, row->shape));
        return;
    }
    const hf_plain plain = hf_terse_plain(row);
    const unsigned form = table->traits | plain.rounding;
    hf_put_small(&p->bits, form == p->form ? ROW_PLAIN : ROW_OF_FORM + form, 0);
    put_plain(&p->bits, plain, (uint8_t)row->key, p->form = form);
}

/* Does as put_row does, in one step a row, for as long as rows have the pen's form and small numbers. Gives the first
 * that has not. The form's traits are a constant, and the loop is kept small enough for the registers. */
HF_BITS_INLINE const uint64_t *put_brief_rows(pen *p, const hf_terse_row *rows, const uint64_t *order,
                                              const uint64_t *end, const unsigned traits) {
    static const uint8_t EIGHTH_BITS[] = {1, 2, 6, 4, 12, 20, 28, 8}, EIGHTH_WIDTHS[] = {1, 3, 3, 5, 5, 5, 5, 7};
    hf_bit_writer bits = p->bits;
    hf_climb stacks = p->stacks;
    const uint64_t rounding = p->form & HF_ROUNDING_MASK;
    for (; order < end; order++) {
        const hf_terse_row *row = &rows[(uint32_t)*order];
        __builtin_prefetch(&rows[(uint32_t)order[HF_TERSE_ORDER_PADDING]]);
        const uint64_t step = (*order >> 32) - stacks.last, size = row->shape >> 2;
        const uint64_t samples = traits & HF_TRAIT_FRACTION ? 1 : (uint64_t)(int64_t)row->samples;
        const unsigned step_order = hf_climb_order(&stacks);
        if ((row->shape & HF_ROUNDING_MASK) != rounding ||
            ((size - 1) >> 5 | step >> step_order | samples) >> BRIEF_RUN)
            break;
        hf_code code = hf_code_join(hf_code_of_small(ROW_PLAIN, 0), hf_code_of_small(size / 8, SIZE_ORDER));
        code = hf_code_join(code, (hf_code){EIGHTH_BITS[size % 8], EIGHTH_WIDTHS[size % 8]});
        if (!(traits & HF_TRAIT_FRACTION)) code = hf_code_join(code, hf_code_of_small(samples - 1, 0));
        if (traits & HF_TRAIT_CLASS) code = hf_code_join(code, hf_code_of_small((uint8_t)row->key, CLASS_ORDER));
        code = hf_code_join(hf_code_of_small(step, step_order), code);
        if (code.width > HF_BITS_WIDEST) break;
        hf_put_bits(&bits, code.bits, code.width);
        hf_climb_by(&stacks, step);
        if (traits & HF_TRAIT_FRACTION) put_number(&bits, row->samples);
        if (traits & HF_TRAIT_BIRTH) put_number(&bits, row->birth_byte_s);
    }
    p->bits = bits;
    p->stacks = stacks;
    return order;
}

static HF_FOR_EACH_CPU const uint64_t *put_run(pen *p, const hf_terse_row *rows, const uint64_t *order,
                                               const uint64_t *end) {
    if ((p->form & HF_ROUNDING_MASK) == HF_ROUNDING_GIVEN) return order;
    switch (p->form & HF_ALL_TRAITS) {
    case 0:
        return put_brief_rows(p, rows, order, end, 0);
    case HF_TRAIT_CLASS:
        return put_brief_rows(p, rows, order, end, HF_TRAIT_CLASS);
    case HF_TRAIT_BIRTH:
        return put_brief_rows(p, rows, order, end, HF_TRAIT_BIRTH);
    case HF_TRAIT_BIRTH | HF_TRAIT_FRACTION:
        return put_brief_rows(p, rows, order, end, HF_TRAIT_BIRTH | HF_TRAIT_FRACTION);
    default:
        return order;
    }
}

/* Takes a row's opening, and gives ROW_PLAIN, ROW_EMPTY or ROW_SPELLED. Of a plain row it takes the rest too, and moves
 * `form` on. */
HF_BITS_INLINE unsigned take_row(hf_plain *out, uint32_t *out_class, hf_bit_reader *in, unsigned *form) {
    hf_code peeked = {hf_peek_bits(in) >> 1, 1};
    const bool opens_plain = hf_peek_bits(in) & 1;
    out->size = hf_code_take_small(&peeked, SIZE_ORDER) * 8;
    out->size += hf_code_take_small(&peeked, 0);
    uint64_t samples = *form & HF_TRAIT_FRACTION ? 0 : hf_code_take_small(&peeked, 0) + 1;
    if (G_LIKELY(opens_plain && peeked.width < BRIEF_BITS)) {
        in->position += peeked.width;
    } else {
        const uint64_t opening = hf_take_small(in, 0);
        if (opening == ROW_EMPTY || opening == ROW_SPELLED) {
            *out_class = (uint32_t)hf_take_bits(in, 8);
            return (unsigned)opening;
        }
        if (opening != ROW_PLAIN) *form = (unsigned)opening - ROW_OF_FORM;
        out->size = hf_take_small(in, SIZE_ORDER) * 8;
        out->size += hf_take_small(in, 0);
        if (!(*form & HF_TRAIT_FRACTION)) samples = hf_take_small(in, 0) + 1;
    }
    out->samples = *form & HF_TRAIT_FRACTION ? take_number(in) : (double)(int64_t)samples;
    out->rounding = *form & HF_ROUNDING_MASK;
    out->slack = out->rounding == HF_ROUNDING_GIVEN ? hf_take_small(in, SLACK_ORDER) : 0;
    *out_class = *form & HF_TRAIT_CLASS ? (uint8_t)hf_take_small(in, CLASS_ORDER) : hf_size_class_of(out->size);
    out->birth_byte_s = *form & HF_TRAIT_BIRTH ? take_number(in) : 0;
    return ROW_PLAIN;
}

HF_FOR_EACH_CPU void hf_packed_put_terse(GByteArray *out, const hf_terse *table) {
    g_autofree uint64_t *order = hf_terse_order(table);
    hf_put_varint(out, table->count);
    hf_put_varint(out, MAX(table->gap, 1));
    pen p = {hf_bits_begin(out, (table->count + 1) * MAX_ROW_BYTES), .form = 0};
    for (const uint64_t *next = order, *end = order + table->count; next < end;) {
        if ((p.form & HF_ALL_TRAITS) == table->traits) next = put_run(&p, table->rows, next, end);
        if (next < end) put_row(&p, table, &table->rows[(uint32_t)*next++]);
    }
    hf_bits_end(out, &p.bits);
}

void hf_packed_put_profile(GByteArray *out, const hf_profile *profile) {
    hf_terse table = {0};
    hf_terse_of_rows(&table, profile, &(hf_plain_rows){0});
    hf_packed_put_terse(out, &table);
    hf_terse_fini(&table);
}

/* Where the reading of a table has got to. */
typedef struct {
    hf_bit_reader bits;
    hf_climb stacks;
    unsigned form;
} bookmark;

static HF_FOR_EACH_CPU void take_terse_row(hf_terse_row *out, hf_terse *table, bookmark *b) {
    const uint64_t stack = (uint32_t)hf_take_climb(&b->bits, &b->stacks);
    hf_plain plain;
    uint32_t size_class;
    const unsigned kind = take_row(&plain, &size_class, &b->bits, &b->form);
    *out = (hf_terse_row){.key = stack << 8 | size_class};
    if (kind == ROW_PLAIN && hf_shape_fits(plain)) {
        *out = (hf_terse_row){out->key, hf_shape_of(plain), plain.samples, plain.birth_byte_s};
        table->traits |= b->form & HF_ALL_TRAITS;
    } else if (kind != ROW_EMPTY) {
        hf_tally tally;
        if (kind == ROW_SPELLED)
            take_spelled(&tally, &b->bits);
        else
            tally = hf_plain_spell(plain, (double)table->gap);
        out->shape = hf_terse_keep(table, &tally);
    }
}

/* The counterpart of put_brief_rows. */
HF_BITS_INLINE hf_terse_row *take_brief_rows(hf_terse_row *row, const hf_terse_row *end, bookmark *b,
                                             const unsigned traits) {
    hf_bit_reader bits = b->bits;
    hf_climb stacks = b->stacks;
    const unsigned rounding = b->form & HF_ROUNDING_MASK;
    for (; row < end; row++) {
        hf_code code = {.bits = hf_peek_bits(&bits)};
        const uint64_t step = hf_code_take_small(&code, hf_climb_order(&stacks));
        if (!(code.bits & 1)) break;
        code = (hf_code){code.bits >> 1, code.width + 1};
        uint64_t size = hf_code_take_small(&code, SIZE_ORDER) * 8;
        size += hf_code_take_small(&code, 0);
        const uint64_t samples = traits & HF_TRAIT_FRACTION ? 0 : hf_code_take_small(&code, 0) + 1;
        if (code.width >= BRIEF_BITS || !size) break;
        bits.position += code.width;
        row->samples = traits & HF_TRAIT_FRACTION ? take_number(&bits) : (double)(int64_t)samples;
        const unsigned size_class =
            traits & HF_TRAIT_CLASS ? (uint8_t)hf_take_small(&bits, CLASS_ORDER) : hf_size_class_of(size);
        row->key = (uint64_t)(uint32_t)hf_climb_by(&stacks, step) << 8 | size_class;
        row->shape = hf_shape_of((hf_plain){size, .rounding = rounding});
        row->birth_byte_s = traits & HF_TRAIT_BIRTH ? take_number(&bits) : 0;
    }
    b->bits.position = bits.position;
    b->stacks = stacks;
    return row;
}

static HF_FOR_EACH_CPU hf_terse_row *take_run(hf_terse_row *row, const hf_terse_row *end, bookmark *b) {
    if ((b->form & HF_ROUNDING_MASK) == HF_ROUNDING_GIVEN) return row;
    switch (b->form & HF_ALL_TRAITS) {
    case 0:
        return take_brief_rows(row, end, b, 0);
    case HF_TRAIT_CLASS:
        return take_brief_rows(row, end, b, HF_TRAIT_CLASS);
    case HF_TRAIT_BIRTH:
        return take_brief_rows(row, end, b, HF_TRAIT_BIRTH);
    case HF_TRAIT_BIRTH | HF_TRAIT_FRACTION:
        return take_brief_rows(row, end, b, HF_TRAIT_BIRTH | HF_TRAIT_FRACTION);
    default:
        return row;
    }
}

void hf_packed_take_terse(hf_terse *out, hf_bytes *in) {
    const size_t count = hf_take_count(in, SIZE_MAX);
    out->gap = hf_take_varint(in);
    in->damaged |= (double)out->gap > HF_MAX_PLAIN;
    bookmark b = {.bits = {in->next, in->left_bytes, 0}};
    for (hf_terse_row *row = hf_terse_extend(out, count), *end = row + count; row < end;) {
        row = take_run(row, end, &b);
        out->traits |= b.form & HF_ALL_TRAITS;
        if (row < end) take_terse_row(row++, out, &b);
    }
    hf_bits_finish(&b.bits, in);
}

HF_FOR_EACH_CPU void hf_packed_take_profile(hf_profile *out, hf_bytes *in, uint32_t service) {
    const size_t count = hf_take_count(in, SIZE_MAX);
    const double gap = (double)hf_take_varint(in);
    hf_row *rows = hf_profile_extend(out, count);
    hf_bit_reader bits = {in->next, in->left_bytes, 0};
    hf_climb stacks = {0};
    unsigned form = 0;
    for (size_t i = 0; i < count; i++) {
        rows[i].stack = hf_stored_id(service, (uint32_t)hf_take_climb(&bits, &stacks));
        hf_plain plain;
        const unsigned kind = take_row(&plain, &rows[i].size_class, &bits, &form);
        if (kind == ROW_PLAIN)
            rows[i].tally = hf_plain_spell(plain, gap);
        else if (kind == ROW_SPELLED)
            take_spelled(&rows[i].tally, &bits);
        else
            rows[i].tally = (hf_tally){0};
    }
    hf_bits_finish(&bits, in);
}
