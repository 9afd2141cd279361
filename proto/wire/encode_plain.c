/* Setting a table's plain rows apart. */
#include "wire/encoder.h"

#include "summary/plain_find.h"

/* As the other rows' columns would have it. */
static hf_tally as_sent(hf_tally tally) {
    tally.bytes = (double)hf_encode_whole(tally.bytes);
    tally.samples = (double)hf_encode_whole(tally.samples);
    tally.usable_bytes = (double)hf_encode_whole(tally.usable_bytes);
    tally.birth_byte_s = tally.birth_byte_s > 0 ? tally.birth_byte_s : 0;
    return tally;
}

static uint64_t usable_size_of(hf_plain row) {
    return row.rounding == HF_ROUNDING_UNKNOWN ? 0 : row.size + hf_plain_slack(row);
}

static bool find(hf_plain *out, const hf_row *row, uint64_t gap) {
    const hf_tally tally = as_sent(row->tally);
    if (row->size_class > UINT8_MAX) return false;
    if (hf_tally_is_all_zeros(&tally))
        *out = (hf_plain){1, .rounding = HF_ROUNDING_UNKNOWN};
    else if (!hf_plain_find(out, &tally, hf_plain_guess_of(&tally, (double)gap)))
        return false;
    return hf_plain_rows_can_hold(gap, out->size, usable_size_of(*out), (uint64_t)out->samples);
}

Hf__PlainRows *hf_encode_plain(GPtrArray *pool, hf_profile *rows, uint64_t gap) {
    if (!rows->count) return NULL;
    Hf__PlainRows *message = hf_pool_take(pool, 1, sizeof *message);
    hf__plain_rows__init(message);
    RESERVE(pool, message, stacks, rows->count);
    RESERVE(pool, message, sizes, rows->count);
    RESERVE(pool, message, usable_sizes, rows->count);
    RESERVE(pool, message, samples, rows->count);
    RESERVE(pool, message, birth_byte_seconds, rows->count);
    message->size_classes.data = hf_pool_take(pool, rows->count, 1);
    hf_profile others = {.rows = hf_pool_take(pool, rows->count, sizeof *others.rows)};
    hf_plain plain = {0};
    bool has_births = false;
    for (const hf_row *row = rows->rows; row < rows->rows + rows->count; row++) {
        if (!find(&plain, row, gap)) {
            others.rows[others.count++] = *row;
            continue;
        }
        APPEND(message, stacks, row->stack);
        message->size_classes.data[message->size_classes.len++] = (uint8_t)row->size_class;
        APPEND(message, sizes, (uint32_t)plain.size);
        APPEND(message, usable_sizes, (uint32_t)usable_size_of(plain));
        APPEND(message, samples, (uint32_t)plain.samples);
        APPEND(message, birth_byte_seconds, plain.birth_byte_s);
        has_births |= plain.birth_byte_s > 0;
    }
    if (!has_births) message->n_birth_byte_seconds = 0;
    *rows = others;
    return message->n_stacks ? message : NULL;
}
