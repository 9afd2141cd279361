/* Most rows are some samples of blocks of one size, and then their whole tally follows from that size, their number and
 * the gap between samples. Such a row is *plain*, and only those are stored. Any other is spelled out. */
#include "store/packed.h"

#include <math.h>

#include "base/memory.h"
#include "store/bits.h"
#include "summary/order.h"
#include "summary/size_class.h"

/* Newer instructions shift and count bits in one step. The loader picks the version. */
#if defined(__x86_64__) && __GNUC__ >= 12
#define FOR_EACH_CPU __attribute__((target_clones("arch=x86-64-v3", "default")))
#else
#define FOR_EACH_CPU
#endif

/* A row opens with one of these. A plain row that is not of the last one's form gives its own, added to ROW_OF_FORM. */
enum { ROW_PLAIN, ROW_EMPTY, ROW_SPELLED, ROW_OF_FORM };

/* A form is how the allocator rounded the size, and these flags. */
enum { ROUNDING_GLIBC, ROUNDING_CLASSES, ROUNDING_UNKNOWN, ROUNDING_GIVEN, ROUNDING_MASK = 3 };
enum { FORM_HAS_CLASS = 4, FORM_HAS_BIRTH = 8, FORM_HAS_FRACTION = 16 };

enum { SIZE_ORDER = 6, CLASS_ORDER = 4, SLACK_ORDER = 4 };
enum { FLOAT_BITS = 31, VARIANCE_BITS = 23 };
enum { MAX_ROW_BYTES = 10 * HF_MAX_CODE_BYTES, GAP_TRIALS = 64, FETCH_AHEAD = 6 };
static const double MAX_PLAIN = 0x1p40;

/* hf_tally_of_sample, up to a size of about the gap. A reader must get the writer's result to the last bit on any
 * machine, so this is a series in basic operations, and the file is compiled without fused ones. */
HF_BITS_INLINE double objects_of_sample(double size, double gap) {
    if (gap <= 1) return 1;
    const double x = size * (1 / gap), xx = x * x;
    const double tail = 1. / 30240 - xx * (1. / 1209600 - xx * (1. / 47900160));
    return gap / size + 0.5 + x * (1. / 12 - xx * (1. / 720 - xx * tail));
}

/* Right from 0 to 2^52, and needs no call. */
HF_BITS_INLINE double nearest(double value) { return value + 0x1p52 - 0x1p52; }

HF_BITS_INLINE hf_tally plain_tally(double samples, double size, double objects) {
    const double variance = samples * (objects * objects - objects);
    return (hf_tally){samples * nearest(size * objects), samples * objects, size * size * variance, variance,
                      .samples = samples};
}

HF_BITS_INLINE double plain_usable(const hf_tally *plain, double objects, uint64_t slack) {
    return plain->bytes + plain->samples * nearest((double)(int64_t)slack * objects);
}

HF_BITS_INLINE uint64_t slack_by(unsigned rounding, uint64_t size) {
    if (rounding == ROUNDING_GLIBC) return MAX((size + 23) / 16 * 16 - 8, 24) - size;
    return -size & (MAX(UINT64_C(1) << hf_highest_bit(size - 1) >> 2, 16) - 1);
}

HF_BITS_INLINE bool is_near(double stored, double value, double share) { return fabs(stored - value) <= share * value; }

HF_BITS_INLINE bool is_kept(double stored, double value) {
    return is_near(stored, value, hf_is_whole(value) ? 0 : 0x1p-23);
}

typedef struct {
    uint64_t size, slack;
    unsigned form;
} plain_row;

HF_BITS_INLINE bool find_rounding(plain_row *row, const hf_tally *plain, double objects, double usable) {
    const unsigned last = row->form & ROUNDING_MASK;
    if (last < ROUNDING_UNKNOWN && is_kept(plain_usable(plain, objects, slack_by(last, row->size)), usable))
        return true;
    row->form &= ~ROUNDING_MASK;
    if (usable == 0) return row->form |= ROUNDING_UNKNOWN, true;
    const double slack = nearest((usable - plain->bytes) / plain->objects);
    if (!(slack >= 0 && slack < MAX_PLAIN)) return false;
    row->slack = (uint64_t)slack;
    row->form |= row->slack == slack_by(ROUNDING_GLIBC, row->size)     ? ROUNDING_GLIBC
                 : row->slack == slack_by(ROUNDING_CLASSES, row->size) ? ROUNDING_CLASSES
                                                                       : ROUNDING_GIVEN;
    return is_kept(plain_usable(plain, objects, row->slack), usable);
}

/* What a row's samples would be, were it plain. */
typedef struct {
    double size, objects;
} guess;

HF_BITS_INLINE guess guess_sample(const hf_tally *tally, double gap) {
    const double size = nearest(tally->bytes / tally->objects);
    return (guess){size, objects_of_sample(size, gap)};
}

/* `row->form` comes in as the last plain row's. */
HF_BITS_INLINE bool find_plain(plain_row *row, const hf_tally *tally, guess sample) {
    const double size = sample.size, objects = sample.objects;
    if (!(size >= 1 && size < MAX_PLAIN && tally->samples > 0 && tally->samples < MAX_PLAIN)) return false;
    const bool is_whole = tally->samples == nearest(tally->samples);
    const hf_tally plain = plain_tally(is_whole ? tally->samples : (float)tally->samples, size, objects);
    row->size = (uint64_t)(int64_t)size;
    row->form |= (is_whole ? 0 : FORM_HAS_FRACTION) | (tally->birth_byte_s > 0 ? FORM_HAS_BIRTH : 0);
    return is_kept(plain.bytes, tally->bytes) && is_kept(plain.objects, tally->objects) &&
           is_near(plain.bytes_variance, tally->bytes_variance, 0x1p-16) &&
           is_near(plain.objects_variance, tally->objects_variance, 0x1p-16) &&
           find_rounding(row, &plain, objects, tally->usable_bytes);
}

/* The gap by which some row is plain. The last rows are the rarest, and so the likeliest to have one size. */
static uint64_t find_gap(const hf_profile *profile) {
    for (size_t i = 1; i <= MIN(profile->count, GAP_TRIALS); i++) {
        const hf_tally *tally = &profile->rows[profile->count - i].tally;
        if (!(tally->samples > 0 && tally->objects > 2 * tally->samples)) continue;
        const double gap = nearest(nearest(tally->bytes / tally->objects) / -log1p(-tally->samples / tally->objects));
        if (gap > 1 && gap < MAX_PLAIN && find_plain(&(plain_row){0}, tally, guess_sample(tally, gap)))
            return (uint64_t)gap;
    }
    return 1;
}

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

HF_BITS_INLINE void put_plain(hf_bit_writer *out, const hf_row *row, plain_row plain) {
    hf_put_small(out, plain.size / 8, SIZE_ORDER);
    hf_put_small(out, plain.size % 8, 0);
    if (plain.form & FORM_HAS_FRACTION)
        put_number(out, row->tally.samples);
    else
        hf_put_small(out, (uint64_t)(int64_t)row->tally.samples - 1, 0);
    if ((plain.form & ROUNDING_MASK) == ROUNDING_GIVEN) hf_put_small(out, plain.slack, SLACK_ORDER);
    if (plain.form & FORM_HAS_CLASS) hf_put_small(out, row->size_class, CLASS_ORDER);
    if (plain.form & FORM_HAS_BIRTH) put_number(out, row->tally.birth_byte_s);
}

HF_BITS_INLINE void take_plain(hf_row *out, hf_bit_reader *in, unsigned form, double gap) {
    uint64_t size = hf_take_small(in, SIZE_ORDER) * 8;
    size += hf_take_small(in, 0);
    const double samples = form & FORM_HAS_FRACTION ? take_number(in) : (double)(int64_t)(hf_take_small(in, 0) + 1);
    const unsigned rounding = form & ROUNDING_MASK;
    const uint64_t slack = rounding == ROUNDING_GIVEN ? hf_take_small(in, SLACK_ORDER) : slack_by(rounding, size);
    out->size_class = form & FORM_HAS_CLASS ? (uint8_t)hf_take_small(in, CLASS_ORDER) : hf_size_class_of(size);
    const double objects = objects_of_sample((double)(int64_t)size, gap);
    hf_tally tally = plain_tally(samples, (double)(int64_t)size, objects);
    if (rounding != ROUNDING_UNKNOWN) tally.usable_bytes = plain_usable(&tally, objects, slack);
    if (form & FORM_HAS_BIRTH) tally.birth_byte_s = take_number(in);
    out->tally = tally;
}

HF_BITS_INLINE bool is_all_zeros(const hf_tally *t) {
    return hf_tally_is_empty(t) && t->samples == 0 && t->usable_bytes == 0 && t->birth_byte_s == 0 &&
           t->bytes_variance == 0 && t->objects_variance == 0;
}

/* Writes the heading of a table, and makes room for its rows. */
HF_BITS_INLINE hf_bit_writer begin(GByteArray *out, size_t count, uint64_t gap) {
    hf_put_varint(out, count);
    hf_put_varint(out, gap);
    const guint before = out->len;
    return (hf_bit_writer){.at =
                               g_byte_array_set_size(out, before + (guint)(count + 1) * MAX_ROW_BYTES)->data + before};
}

FOR_EACH_CPU void hf_packed_put_profile(GByteArray *out, const hf_profile *profile) {
    g_autofree hf_ordered *order = g_new(hf_ordered, profile->count);
    g_autofree guess *guesses = g_new(guess, profile->count);
    const double gap = (double)find_gap(profile);
    /* Here no branch waits for a division, so those of many rows overlap. */
    for (size_t i = 0; i < profile->count; i++) {
        order[i] = (hf_ordered){(uint32_t)profile->rows[i].stack, i};
        guesses[i] = guess_sample(&profile->rows[i].tally, gap);
    }
    hf_order_sort(order, profile->count);
    hf_bit_writer bits = begin(out, profile->count, (uint64_t)gap);
    hf_climb stacks = {0};
    unsigned form = 0;
    for (size_t i = 0, count = profile->count; i < count; i++) {
        const hf_row *row = &profile->rows[order[i].index];
        const size_t ahead = order[MIN(i + FETCH_AHEAD, count - 1)].index;
        __builtin_prefetch(&profile->rows[ahead]);
        __builtin_prefetch(&profile->rows[ahead].tally.birth_byte_s);
        __builtin_prefetch(&guesses[ahead]);
        hf_put_climb(&bits, &stacks, order[i].key);
        plain_row plain = {.form = form};
        if (find_plain(&plain, &row->tally, guesses[order[i].index])) {
            if (row->size_class != hf_size_class_of(plain.size)) plain.form |= FORM_HAS_CLASS;
            hf_put_small(&bits, plain.form == form ? ROW_PLAIN : ROW_OF_FORM + plain.form, 0);
            put_plain(&bits, row, plain);
            form = plain.form;
            continue;
        }
        const bool is_empty = is_all_zeros(&row->tally);
        hf_put_small(&bits, is_empty ? ROW_EMPTY : ROW_SPELLED, 0);
        hf_put_bits(&bits, (uint8_t)row->size_class, 8);
        if (!is_empty) put_spelled(&bits, &row->tally);
    }
    g_byte_array_set_size(out, (guint)(hf_bits_end(&bits) - out->data));
}

FOR_EACH_CPU void hf_packed_take_profile(hf_profile *out, hf_bytes *in, uint32_t service) {
    const size_t count = hf_take_count(in, SIZE_MAX);
    const double gap = (double)hf_take_varint(in);
    hf_row *rows = hf_profile_extend(out, count);
    hf_bit_reader bits = {in->next, in->left_bytes, 0};
    hf_climb stacks = {0};
    unsigned form = 0;
    for (size_t i = 0; i < count; i++) {
        rows[i].stack = hf_stored_id(service, (uint32_t)hf_take_climb(&bits, &stacks));
        const uint64_t opening = hf_take_small(&bits, 0);
        if (opening == ROW_EMPTY || opening == ROW_SPELLED) {
            rows[i].size_class = (uint32_t)hf_take_bits(&bits, 8);
            rows[i].tally = (hf_tally){0};
            if (opening == ROW_SPELLED) take_spelled(&rows[i].tally, &bits);
            continue;
        }
        if (opening != ROW_PLAIN) form = (unsigned)opening - ROW_OF_FORM;
        take_plain(&rows[i], &bits, form, gap);
    }
    hf_bits_finish(&bits, in);
}

/* Zero for a size that is never plain. */
HF_BITS_INLINE uint64_t bytes_of_sample(uint64_t size, double gap) {
    const double real = (double)(int64_t)size;
    return real < 1 || real > (gap > 1 ? gap : MAX_PLAIN)
               ? 0
               : (uint64_t)(int64_t)nearest(real * objects_of_sample(real, gap));
}

/* An item is its size and a number of samples, or else zero and its bounds. */
void hf_packed_put_sketch(GByteArray *out, const hf_sketch_list *list, const hf_profile *allocated) {
    g_autofree hf_ordered *order = g_new(hf_ordered, list->count);
    for (size_t i = 0; i < list->count; i++) order[i] = (hf_ordered){list->items[i].size_bytes, i};
    hf_order_sort(order, list->count);
    const double gap = list->count ? (double)find_gap(allocated) : 1;
    hf_put_varint(out, list->floor_bytes);
    hf_bit_writer bits = begin(out, list->count, (uint64_t)gap);
    hf_climb sizes = {0};
    for (size_t i = 0; i < list->count; i++) {
        const hf_sketch_item *item = &list->items[order[i].index];
        const uint64_t each = bytes_of_sample(item->size_bytes, gap);
        const uint64_t samples = each && !item->error_bytes && item->bytes % each == 0 ? item->bytes / each : 0;
        hf_put_climb(&bits, &sizes, item->size_bytes);
        hf_put_small(&bits, samples, 1);
        if (samples) continue;
        hf_put_wide(&bits, item->bytes);
        hf_put_wide(&bits, item->error_bytes);
    }
    g_byte_array_set_size(out, (guint)(hf_bits_end(&bits) - out->data));
}

void hf_packed_take_sketch(hf_sketch_list *out, hf_bytes *in) {
    out->floor_bytes = hf_take_varint(in);
    const uint64_t count = hf_take_varint(in), gap = hf_take_varint(in);
    in->damaged |= count > HF_MAX_SKETCH_ITEMS || (double)gap > MAX_PLAIN;
    out->count = in->damaged ? 0 : count;
    out->items = hf_resize(out->items, out->count, sizeof *out->items);
    hf_bit_reader bits = {in->next, in->left_bytes, 0};
    hf_climb sizes = {0};
    for (hf_sketch_item *item = out->items, *end = item + out->count; item < end; item++) {
        item->size_bytes = hf_take_climb(&bits, &sizes);
        const uint64_t samples = hf_take_small(&bits, 1);
        item->bytes = samples ? samples * bytes_of_sample(item->size_bytes, (double)gap) : hf_take_wide(&bits);
        item->error_bytes = samples ? 0 : hf_take_wide(&bits);
    }
    hf_bits_finish(&bits, in);
}
