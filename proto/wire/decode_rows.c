/* Tables of rows, spelled out and plain. */
#include "wire/decoder.h"

#include "summary/size_class.h"

static bool is_class(uint32_t size_class) {
    return size_class < HF_SIZE_CLASS_COUNT || size_class == HF_SIZE_CLASS_UNKNOWN;
}

static hf_status refuse_class(hf_error *error, size_t row, const char *table, uint32_t size_class) {
    return hf_fail(error, HF_ERR_MALFORMED, "row %zu of `%s` has size class %u, which does not exist", row, table,
                   size_class);
}

static hf_status check_shape(hf_error *error, bool is_even, size_t count, const char *table) {
    if (!is_even) return hf_fail(error, HF_ERR_MALFORMED, "the columns of `%s` differ in length", table);
    if (count <= HF_MAX_PUSH_ROWS) return HF_OK;
    return hf_fail(error, HF_ERR_LIMIT, "`%s` has %zu rows; the limit is %d", table, count, HF_MAX_PUSH_ROWS);
}

hf_status hf_decode_rows(hf_profile *out, hf_error *error, const Hf__Rows *m, const char *table) {
    if (!m) return HF_OK;
    const size_t count = m->n_stacks;
    const bool is_even = m->n_size_classes == count && m->n_bytes == count && m->n_objects == count &&
                         m->n_bytes_variances == count && m->n_objects_variances == count && m->n_samples == count &&
                         (!m->n_usable_bytes || m->n_usable_bytes == count) &&
                         (!m->n_birth_byte_seconds || m->n_birth_byte_seconds == count);
    const hf_status status = check_shape(error, is_even, count, table);
    if (status) return status;
    hf_row *rows = hf_profile_extend(out, count);
    for (size_t i = 0; i < count; i++) {
        const uint64_t bytes = m->bytes[i], samples = m->samples[i],
                       usable = m->n_usable_bytes ? m->usable_bytes[i] : 0;
        const double birth = m->n_birth_byte_seconds ? m->birth_byte_seconds[i] : 0;
        if (!is_class(m->size_classes[i])) return refuse_class(error, i, table, m->size_classes[i]);
        if (MAX(MAX(bytes, samples), usable) > (uint64_t)HF_MAX_QUANTITY ||
            !hf_is_within(m->objects[i], HF_MAX_QUANTITY) || !hf_is_within(m->bytes_variances[i], HF_MAX_SQUARED) ||
            !hf_is_within(m->objects_variances[i], HF_MAX_SQUARED) || !hf_is_within(birth, HF_MAX_SQUARED))
            return hf_fail(error, HF_ERR_MALFORMED,
                           "row %zu of `%s` has a value that is negative, not a number or too large", i, table);
        rows[i] = (hf_row){m->stacks[i],
                           m->size_classes[i],
                           {(double)(int64_t)bytes, m->objects[i], m->bytes_variances[i], m->objects_variances[i],
                            (double)(int64_t)samples, (double)(int64_t)usable, birth}};
    }
    hf_profile_merge_repeats(out);
    return HF_OK;
}

static const void *keep(hf_decoder *decoder, const void *column, size_t size_bytes) {
    return size_bytes ? hf_decoder_copy(decoder, (ProtobufCBinaryData){size_bytes, (uint8_t *)column}) : NULL;
}

/* A set of hashes. It may take two rows for one, which costs only time. */
typedef struct {
    uint32_t *marks;
    unsigned shift;
} sieve;

static inline bool is_repeat(sieve seen, uint64_t stack, uint32_t size_class) {
    const uint64_t mixed = hf_row_hash(stack, size_class);
    const uint32_t mark = (uint32_t)(mixed >> 12) | 1;
    size_t at = mixed >> seen.shift;
    for (; seen.marks[at]; at = (at + 1) & UINT64_MAX >> seen.shift)
        if (seen.marks[at] == mark) return true;
    seen.marks[at] = mark;
    return false;
}

static bool may_repeat(hf_decoder *decoder, const hf_plain_rows *plain, const hf_profile *others) {
    const unsigned bits = g_bit_storage(plain->count + others->count) + 2;
    const sieve seen = {hf_arena_take(&decoder->message, sizeof *seen.marks << bits), 64 - bits};
    memset(seen.marks, 0, sizeof *seen.marks << bits);
    for (size_t i = 0; i < plain->count; i++)
        if (is_repeat(seen, plain->stacks[i], plain->classes[i])) return true;
    for (size_t i = 0; i < others->count; i++)
        if (is_repeat(seen, others->rows[i].stack, others->rows[i].size_class)) return true;
    return false;
}

hf_status hf_decode_plain_rows(hf_plain_rows *out, hf_profile *others, hf_decoder *decoder, const Hf__PlainRows *m,
                               const char *table) {
    if (!m) return HF_OK;
    const size_t count = m->n_stacks;
    const uint64_t gap = decoder->push.identity.sample_bytes;
    const bool is_even = m->size_classes.len == count && m->n_sizes == count && m->n_usable_sizes == count &&
                         m->n_samples == count && (!m->n_birth_byte_seconds || m->n_birth_byte_seconds == count);
    const hf_status status = check_shape(decoder->error, is_even, count + others->count, table);
    if (status || !count) return status;
    for (size_t i = 0; i < count; i++) {
        if (!is_class(m->size_classes.data[i])) return refuse_class(decoder->error, i, table, m->size_classes.data[i]);
        if (!hf_plain_rows_can_hold(gap, m->sizes[i], m->usable_sizes[i], m->samples[i]) ||
            (m->n_birth_byte_seconds && !hf_is_within(m->birth_byte_seconds[i], HF_MAX_SQUARED)))
            return hf_fail(decoder->error, HF_ERR_MALFORMED,
                           "row %zu of `%s` has a size, a usable size, a count or a birth that a plain row cannot have",
                           i, table);
    }
    *out = (hf_plain_rows){count,
                           gap,
                           keep(decoder, m->stacks, count * sizeof *m->stacks),
                           keep(decoder, m->size_classes.data, count),
                           keep(decoder, m->sizes, count * sizeof *m->sizes),
                           keep(decoder, m->usable_sizes, count * sizeof *m->usable_sizes),
                           keep(decoder, m->samples, count * sizeof *m->samples),
                           keep(decoder, m->birth_byte_seconds, m->n_birth_byte_seconds * sizeof(double))};
    if (!may_repeat(decoder, out, others)) return HF_OK;
    hf_plain_rows_spell(others, out);
    *out = (hf_plain_rows){0};
    return HF_OK;
}
