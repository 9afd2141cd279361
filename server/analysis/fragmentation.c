#include "analysis/fragmentation.h"

#include <glib.h>
#include <math.h>
#include <stdlib.h>

#include "summary/size_class.h"

/* A round asks for one part in ROUNDS of the free bytes. With ten, where in its round a request happened to fail would
 * move the estimate by a tenth of them. */
enum { ROUNDS = 100, MAX_ROUNDS = 4 * ROUNDS, SPREAD_STEPS = 16, MULTIPLES = 8 };
enum { CHUNK_HEADER_BYTES = 8, CHUNK_ALIGNMENT = 16, MIN_CHUNK_BYTES = 32 }; /* glibc's. */
static const double MIN_SHARE = 0.0003, MAJOR_SHARE = 0.05, EXHAUSTED_SHARE = 0.01;

typedef struct {
    double size_bytes, share;
    double owed; /* The fraction of an object that is carried to the next round. */
} request;

/* The blocks from `min_bytes` up to the next shelf's, taken to be all of their mean size. A shelf begins at each size
 * class and at each requested size, so that a request fits either all of its blocks or none; and at the first
 * multiples of a major size, so that it fits each of them equally often. */
typedef struct {
    double min_bytes, count, bytes;
} shelf;

typedef struct {
    GArray *requests; /* The largest first. */
    GArray *shelves;
    bool is_glibc;
    double small_share; /* That is served in whole blocks, and not by size. */
} model;

static double needed_bytes(const model *m, double size_bytes) {
    if (!m->is_glibc) return fmax(1, size_bytes);
    return fmax(MIN_CHUNK_BYTES, ceil((size_bytes + CHUNK_HEADER_BYTES) / CHUNK_ALIGNMENT) * CHUNK_ALIGNMENT);
}

/* glibc gives small requests the best fit too, where other allocators give them whole blocks to divide. Returns whether
 * the size is a large one that counts. */
static bool add_request(model *m, const hf_demand *demand, double size_bytes, double share) {
    const bool is_large = size_bytes >= (double)demand->large_bytes;
    if (share < MIN_SHARE) return false;
    if (!is_large && !m->is_glibc) {
        m->small_share += share;
        return false;
    }
    /* Were all to start from nothing, no size of many would come to a whole object in a small heap. */
    const double owed = fmod((m->requests->len + 1) * 0.6180339887, 1), block_bytes = needed_bytes(m, size_bytes);
    g_array_append_vals(m->requests, &(request){block_bytes, share * block_bytes / fmax(1, size_bytes), owed}, 1);
    return is_large;
}

static int largest_first(const void *left, const void *right) {
    const double a = ((const request *)left)->size_bytes, b = ((const request *)right)->size_bytes;
    return (a < b) - (a > b);
}

/* What a class holds beyond its listed sizes is asked for at its middle. Returns whether any size is large. */
static bool list_requests(model *m, const hf_demand *demand) {
    double listed_shares[HF_SIZE_CLASS_COUNT] = {0};
    bool has_large = false;
    for (size_t i = 0; i < demand->sizes->count; i++) {
        const hf_row *row = &demand->sizes->rows[i];
        if (row->tally.bytes < MIN_SHARE) continue;
        listed_shares[hf_size_class_of(row->stack)] += row->tally.bytes;
        has_large |= add_request(m, demand, (double)row->stack, row->tally.bytes);
    }
    for (size_t i = 0; i < demand->classes->count; i++) {
        const hf_row *row = &demand->classes->rows[i];
        const unsigned size_class = (unsigned)row->stack;
        const double middle_bytes = ((double)hf_size_class_min(size_class) + (double)hf_size_class_max(size_class)) / 2;
        has_large |= add_request(m, demand, ceil(middle_bytes), row->tally.bytes - listed_shares[size_class]);
    }
    g_array_sort(m->requests, largest_first);
    request *requests = (request *)m->requests->data;
    double total = m->small_share;
    for (guint i = 0; i < m->requests->len; i++) total += requests[i].share;
    for (guint i = 0; i < m->requests->len; i++) requests[i].share /= total;
    if (total > 0) m->small_share /= total;
    return has_large;
}

static int lowest_first(const void *left, const void *right) {
    const double a = ((const shelf *)left)->min_bytes, b = ((const shelf *)right)->min_bytes;
    return (a > b) - (a < b);
}

/* The last that begins at or below the size. */
static shelf *shelf_of(const model *m, double size_bytes) {
    shelf *shelves = (shelf *)m->shelves->data;
    guint low = 0, high = m->shelves->len;
    while (high - low > 1) {
        const guint middle = (low + high) / 2;
        *(shelves[middle].min_bytes <= size_bytes ? &low : &high) = middle;
    }
    return &shelves[low];
}

/* A negative count takes blocks away. */
static void put(shelf *on, double size_bytes, double count) {
    on->count += count;
    on->bytes = on->count > 0 ? on->bytes + count * size_bytes : 0;
}

static void put_back(const model *m, double size_bytes, double count) {
    /* glibc leaves a remainder that is too small for a chunk with the block. */
    if (size_bytes >= (m->is_glibc ? MIN_CHUNK_BYTES : 1)) put(shelf_of(m, size_bytes), size_bytes, count);
}

/* Evenly, up to `reach_bytes` either side of the mean. In pairs, so that their bytes are kept. */
static void spread(const model *m, double mean_bytes, double reach_bytes, double count) {
    const double pairs = floor(count / 2), steps = fmin(pairs, SPREAD_STEPS);
    for (int step = 0; step < (int)steps; step++) {
        const double each = floor(pairs * (step + 1) / steps) - floor(pairs * step / steps);
        const double offset_bytes = reach_bytes * (step + 0.5) / steps;
        put_back(m, mean_bytes - offset_bytes, each);
        put_back(m, mean_bytes + offset_bytes, each);
    }
    put_back(m, mean_bytes, count - 2 * pairs);
}

/* A bin's blocks are taken to lie evenly above its mean and evenly below it, as many on each side as keep the mean. */
static void stock(const model *m, const hf_free_bin *bin) {
    const double min_bytes = (double)bin->min_bytes, max_bytes = (double)MIN(bin->max_bytes, bin->bytes);
    const double count = (double)bin->count, mean_bytes = (double)bin->bytes / count;
    const double above = floor(count * (mean_bytes - min_bytes) / (max_bytes - min_bytes + 1));
    const double upper_bytes = (mean_bytes + max_bytes) / 2;
    const double lower_bytes = ((double)bin->bytes - above * upper_bytes) / fmax(1, count - above);
    spread(m, upper_bytes, max_bytes - upper_bytes, above);
    spread(m, lower_bytes, fmin(lower_bytes - min_bytes, max_bytes - lower_bytes), count - above);
}

static void build_shelves(const model *m, const hf_free_blocks *blocks) {
    uint64_t largest_bytes = 0;
    for (size_t i = 0; i < blocks->bin_count; i++) largest_bytes = MAX(largest_bytes, blocks->bins[i].max_bytes);
    for (unsigned size_class = 0; size_class <= hf_size_class_of(largest_bytes); size_class++)
        g_array_append_vals(m->shelves, &(shelf){.min_bytes = (double)hf_size_class_min(size_class)}, 1);
    for (guint i = 0; i < m->requests->len; i++) {
        const request *asked = &g_array_index(m->requests, request, i);
        for (int times = 1; times <= (asked->share < MAJOR_SHARE ? 1 : MULTIPLES); times++)
            g_array_append_vals(m->shelves, &(shelf){.min_bytes = times * asked->size_bytes}, 1);
    }
    g_array_sort(m->shelves, lowest_first);
    for (size_t i = 0; i < blocks->bin_count; i++)
        if (blocks->bins[i].count) stock(m, &blocks->bins[i]);
}

/* Cuts `count` objects from the smallest blocks that fit. False if the blocks run out. */
static bool serve(const model *m, double size_bytes, double count) {
    const shelf *end = (const shelf *)m->shelves->data + m->shelves->len;
    for (shelf *from = shelf_of(m, size_bytes); count > 0 && from < end;) {
        if (from->count < 1) {
            from++;
            continue;
        }
        const double block_bytes = fmax(from->bytes / from->count, size_bytes);
        const double each = fmin(floor(block_bytes / size_bytes), count);
        const double taken = fmin(floor(from->count), floor(count / each));
        put(from, block_bytes, -taken);
        put_back(m, block_bytes - each * size_bytes, taken);
        count -= each * taken;
    }
    return count <= 0;
}

static double left_bytes(const model *m) {
    double bytes = 0;
    for (guint i = 0; i < m->shelves->len; i++) bytes += g_array_index(m->shelves, shelf, i).bytes;
    return bytes;
}

/* Takes from each shelf in proportion to its bytes, and carries what is short of a whole block to the next larger. The
 * largest block is divided if need be. */
static void serve_small(const model *m, double wanted_bytes) {
    const double share = fmin(1, wanted_bytes / left_bytes(m));
    shelf *shelves = (shelf *)m->shelves->data, *largest = NULL;
    double owed_bytes = 0;
    for (shelf *from = shelves; from < shelves + m->shelves->len; from++) {
        if (from->count < 1) continue;
        const double block_bytes = from->bytes / from->count;
        owed_bytes += share * from->bytes;
        const double taken = fmin(from->count, floor(owed_bytes / block_bytes));
        put(from, block_bytes, -taken);
        owed_bytes -= taken * block_bytes;
        if (from->count >= 1) largest = from;
    }
    if (!largest || owed_bytes < 1) return;
    const double block_bytes = largest->bytes / largest->count;
    put(largest, block_bytes, -1);
    put_back(m, block_bytes - owed_bytes, 1);
}

static bool play_round(const model *m, double round_bytes) {
    for (guint i = 0; i < m->requests->len; i++) {
        request *asked = &g_array_index(m->requests, request, i);
        asked->owed += round_bytes * asked->share / asked->size_bytes;
        const double count = floor(asked->owed);
        asked->owed -= count;
        if (count > 0 && !serve(m, asked->size_bytes, count)) return false;
    }
    if (m->small_share > 0) serve_small(m, round_bytes * m->small_share);
    return true;
}

hf_fragmentation hf_fragmentation_estimate(const hf_free_blocks *blocks, const hf_demand *demand) {
    hf_fragmentation out = {0};
    for (const hf_free_bin *bin = blocks->bins; bin < blocks->bins + blocks->bin_count; bin++) {
        out.free_bytes += (double)bin->bytes;
        if (bin->count > 1 && bin->max_bytes / 2 > bin->min_bytes) out.coarse_bytes += (double)bin->bytes;
    }
    g_autoptr(GArray) requests = g_array_new(false, false, sizeof(request));
    g_autoptr(GArray) shelves = g_array_new(false, false, sizeof(shelf));
    model m = {requests, shelves, .is_glibc = !*blocks->heap};
    out.has_large = list_requests(&m, demand);
    if (!out.has_large) return out;
    build_shelves(&m, blocks);
    for (int round = 0; round < MAX_ROUNDS && left_bytes(&m) > EXHAUSTED_SHARE * out.free_bytes; round++)
        if (!play_round(&m, out.free_bytes / ROUNDS)) break;
    out.unusable_bytes = fmin(left_bytes(&m), out.free_bytes);
    return out;
}
