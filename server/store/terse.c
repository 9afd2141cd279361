#include "store/terse.h"

#include <stdlib.h>

#include "base/hash.h"
#include "base/memory.h"

/* A sparse index costs less than the mispredicted branches of a crowded one. */
enum { SLOTS_PER_ROW = 4, LEAST_ROWS = 64 };
/* Rows are added in batches, so that in a table which has left the nearest caches a batch's misses overlap. */
enum { BATCH_ROWS = 64, CACHED_ROWS = 2048 };

void hf_terse_fini(hf_terse *table) {
    free(table->rows);
    free(table->tallies);
    free(table->slots);
    memset(table, 0, sizeof *table);
}

void hf_terse_clear(hf_terse *table) {
    /* Otherwise one large use would make every later small one pay for wiping its index. */
    if (table->capacity > 4096 && table->count && table->count < table->capacity / 16) hf_terse_fini(table);
    table->count = table->tally_count = table->indexed = table->gap = table->traits = 0;
}

static void reserve(hf_terse *table, size_t count) {
    if (table->rows && count <= table->capacity) return;
    do table->capacity = MAX(2 * table->capacity, LEAST_ROWS);
    while (table->capacity < count);
    table->rows = hf_resize(table->rows, table->capacity, sizeof *table->rows);
    g_clear_pointer(&table->slots, free);
    table->indexed = 0;
}

hf_terse_row *hf_terse_extend(hf_terse *table, size_t count) {
    reserve(table, table->count += count);
    return table->rows + table->count - count;
}

uint64_t hf_terse_keep(hf_terse *table, const hf_tally *tally) {
    if (table->tally_count == table->tally_capacity) {
        table->tally_capacity = MAX(2 * table->tally_capacity, LEAST_ROWS);
        table->tallies = hf_resize(table->tallies, table->tally_capacity, sizeof *table->tallies);
    }
    table->tallies[table->tally_count] = *tally;
    return HF_SHAPE_SPELLED + table->tally_count++;
}

HF_BITS_INLINE hf_tally tally_of(const hf_terse *table, const hf_terse_row *row) {
    if (hf_shape_is_plain(row->shape)) return hf_plain_spell(hf_terse_plain(row), (double)(int64_t)table->gap);
    return row->shape ? *hf_terse_spelled(table, row->shape) : (hf_tally){0};
}

HF_BITS_INLINE hf_terse_row spell(hf_terse *dst, const hf_terse *src, const hf_terse_row *row) {
    const hf_tally tally = tally_of(src, row);
    return (hf_terse_row){row->key, .shape = hf_terse_keep(dst, &tally)};
}

/* Whether the plain rows of `src` are plain in `dst`. A gap of 1 gives way, since it also stands for "not known". */
static bool share_gap(hf_terse *dst, const hf_terse *src) {
    if (dst->gap > 1 || src->gap <= 1) return MAX(dst->gap, 1) == MAX(src->gap, 1);
    for (size_t i = 0; i < dst->count; i++)
        if (hf_shape_is_plain(dst->rows[i].shape)) dst->rows[i] = spell(dst, dst, &dst->rows[i]);
    dst->gap = src->gap;
    return true;
}

HF_BITS_INLINE size_t first_slot(const hf_terse *table, uint64_t key) {
    return hf_hash_spread(key) >> __builtin_clzll(SLOTS_PER_ROW * table->capacity - 1);
}

/* Indexes every row, and makes room for more. */
static void prepare(hf_terse *table, size_t room) {
    reserve(table, table->count + room);
    const size_t slot_count = SLOTS_PER_ROW * table->capacity;
    if (!table->slots) table->slots = hf_resize(NULL, slot_count, sizeof *table->slots);
    if (!table->indexed) memset(table->slots, 0, slot_count * sizeof *table->slots);
    for (size_t i = table->indexed; i < table->count; i++) {
        size_t at = first_slot(table, table->rows[i].key);
        while (table->slots[at]) at = (at + 1) & (slot_count - 1);
        table->slots[at] = (uint32_t)i + 1;
    }
    table->indexed = table->count;
}

/* The slot that holds the row, or the empty one where it belongs. */
HF_BITS_INLINE uint32_t *find_slot(const hf_terse *table, uint64_t key) {
    size_t at = first_slot(table, key);
    while (table->slots[at] && table->rows[table->slots[at] - 1].key != key)
        at = (at + 1) & (SLOTS_PER_ROW * table->capacity - 1);
    return &table->slots[at];
}

HF_BITS_INLINE void fetch_places(const hf_terse *table, const hf_terse_row *rows, size_t count) {
    const uint32_t *slots[BATCH_ROWS];
    for (size_t i = 0; i < count; i++) __builtin_prefetch(slots[i] = &table->slots[first_slot(table, rows[i].key)]);
    for (size_t i = 0; i < count; i++) __builtin_prefetch(&table->rows[*slots[i] - (*slots[i] > 0)]);
}

/* A row that is yet to be added to a spelled one. */
typedef struct {
    const hf_terse_row *row;
    hf_terse_row *sum;
} addend;

/* Adds the rows that are plain and stay so, and lists the others. `dst` has room for all. */
HF_BITS_INLINE size_t add_plain(addend *out, hf_terse *dst, const hf_terse_row *rows, size_t count, bool has_same_gap) {
    hf_terse table = *dst;
    addend *next = out;
    for (const hf_terse_row *row = rows; row < rows + count; row++) {
        uint32_t *slot = find_slot(&table, row->key);
        const bool is_plain = has_same_gap && hf_shape_is_plain(row->shape);
        hf_terse_row *sum;
        if (!*slot) {
            sum = &table.rows[table.count];
            *slot = (uint32_t)++table.count;
            *sum = *row;
            if (is_plain) continue;
            *sum = (hf_terse_row){.key = row->key};
        } else if ((sum = &table.rows[*slot - 1])->shape == row->shape && is_plain) {
            sum->samples += row->samples;
            sum->birth_byte_s += row->birth_byte_s;
            continue;
        }
        if (row->shape) *next++ = (addend){row, sum};
    }
    dst->indexed = dst->count = table.count;
    return (size_t)(next - out);
}

HF_FOR_EACH_CPU void hf_terse_add(hf_terse *dst, const hf_terse *src) {
    const bool has_same_gap = share_gap(dst, src);
    dst->traits |= src->traits;
    for (size_t done = 0; done < src->count; done += BATCH_ROWS) {
        const size_t count = MIN(src->count - done, BATCH_ROWS);
        prepare(dst, count);
        if (dst->count > CACHED_ROWS) fetch_places(dst, src->rows + done, count);
        addend left[BATCH_ROWS];
        const addend *end = left + add_plain(left, dst, src->rows + done, count, has_same_gap);
        for (const addend *a = left; a < end; a++) {
            if (a->sum->shape < HF_SHAPE_SPELLED) *a->sum = spell(dst, dst, a->sum);
            __builtin_prefetch(hf_terse_spelled(dst, a->sum->shape));
            __builtin_prefetch(&hf_terse_spelled(dst, a->sum->shape)->birth_byte_s);
        }
        for (const addend *a = left; a < end; a++) {
            const hf_tally tally = tally_of(src, a->row);
            hf_tally_add(hf_terse_spelled(dst, a->sum->shape), &tally);
        }
    }
}

HF_BITS_INLINE hf_terse_row copy(hf_terse *dst, const hf_terse *src, const hf_terse_row *row, bool has_same_gap) {
    return !row->shape || (has_same_gap && row->shape < HF_SHAPE_SPELLED) ? *row : spell(dst, src, row);
}

void hf_terse_overlay(hf_terse *out_replaced, uint32_t *out_places, hf_terse *dst, const hf_terse *src) {
    const bool has_same_gap = share_gap(dst, src);
    hf_terse_clear(out_replaced);
    out_replaced->gap = dst->gap;
    hf_terse_row *replaced = hf_terse_extend(out_replaced, src->count);
    out_replaced->traits = dst->traits |= src->traits;
    prepare(dst, src->count);
    for (size_t i = 0; i < src->count; i++) {
        uint32_t *slot = find_slot(dst, src->rows[i].key);
        if (!*slot) {
            dst->rows[dst->count] = (hf_terse_row){.key = src->rows[i].key};
            *slot = (uint32_t)(dst->indexed = ++dst->count);
        }
        hf_terse_row *row = &dst->rows[out_places[i] = *slot - 1];
        replaced[i] = copy(out_replaced, dst, row, true);
        *row = copy(dst, src, &src->rows[i], has_same_gap);
    }
}

void hf_terse_weigh(hf_terse *out, const hf_terse *src, const double *weights) {
    hf_terse_clear(out);
    out->gap = src->gap;
    out->traits = src->traits | (weights ? HF_TRAIT_FRACTION : 0);
    reserve(out, src->count);
    for (size_t i = 0; i < src->count; i++) {
        hf_terse_row row = src->rows[i];
        const double weight = weights ? weights[i] : 1;
        row.samples *= weight;
        row.birth_byte_s *= weight;
        if (row.shape >= HF_SHAPE_SPELLED) {
            hf_tally tally = {0};
            hf_tally_add_weighted(&tally, hf_terse_spelled(src, row.shape), weight);
            if (hf_tally_is_empty(&tally)) continue;
            row.shape = hf_terse_keep(out, &tally);
        }
        out->rows[out->count] = row;
        out->count += (row.shape >= HF_SHAPE_SPELLED) | (row.samples > 0);
    }
}

HF_FOR_EACH_CPU hf_tally hf_terse_total(const hf_terse *table) {
    hf_tally total = {0};
    for (size_t i = 0; i < table->count; i++) {
        const hf_tally tally = tally_of(table, &table->rows[i]);
        hf_tally_add(&total, &tally);
    }
    return total;
}

HF_FOR_EACH_CPU uint64_t *hf_terse_order(const hf_terse *table) {
    enum { FEW_ROWS = 1024, NARROW_DIGIT_BITS = 8, WIDE_DIGIT_BITS = 11 };
    const size_t count = table->count;
    uint64_t *items = g_new(uint64_t, count + HF_TERSE_ORDER_PADDING), differing = 0;
    g_autofree uint64_t *spare = g_new(uint64_t, count + HF_TERSE_ORDER_PADDING);
    for (size_t i = 0; i < count; i++) {
        items[i] = table->rows[i].key >> 8 << 32 | i;
        differing |= items[i] ^ items[0];
    }
    const unsigned bits = hf_highest_bit(differing >> 32) + 1;
    const unsigned widest = count < FEW_ROWS ? NARROW_DIGIT_BITS : WIDE_DIGIT_BITS;
    const unsigned passes = (bits + widest - 1) / widest, digit_bits = (bits + passes - 1) / passes;
    const size_t mask = ((size_t)1 << digit_bits) - 1;
    for (unsigned shift = 32; shift < 32 + bits; shift += digit_bits) {
        /* Neighbours often have the same digit, so the two halves count apart and do not wait for each other. */
        uint32_t fronts[1 << WIDE_DIGIT_BITS], backs[1 << WIDE_DIGIT_BITS];
        memset(fronts, 0, (mask + 1) * sizeof *fronts);
        memset(backs, 0, (mask + 1) * sizeof *backs);
        const size_t half = count / 2;
        for (size_t i = 0; i < half; i++) {
            fronts[items[i] >> shift & mask]++;
            backs[items[count - 1 - i] >> shift & mask]++;
        }
        if (count % 2) fronts[items[half] >> shift & mask]++;
        for (uint32_t digit = 0, start = 0; digit <= mask; digit++) {
            const uint32_t end = start + fronts[digit] + backs[digit];
            fronts[digit] = start;
            backs[digit] = start = end;
        }
        for (size_t i = 0; i < half; i++) {
            const uint64_t front = items[i], back = items[count - 1 - i];
            spare[fronts[front >> shift & mask]++] = front;
            spare[--backs[back >> shift & mask]] = back;
        }
        if (count % 2) spare[fronts[items[half] >> shift & mask]] = items[half];
        uint64_t *sorted = spare;
        spare = items;
        items = sorted;
    }
    memset(items + count, 0, HF_TERSE_ORDER_PADDING * sizeof *items);
    return items;
}
