#include "analysis/lineage.h"

#include <math.h>

#include "base/hash.h"

#define NO_CALLER UINT32_MAX

/* Smaller functions are not traced, which keeps the search for pairs short. */
static const double LEAST_SHARE = 0.002;
/* A side that should have had this many samples of a function, and has none, does not run it. */
static const double TELLING_SAMPLES = 5;
/* Ratios within which two mean block sizes, or two amounts, are the same; and within which amounts are comparable. */
static const double SAME_SIZE = 1.02, SAME_AMOUNT = 1.15, COMPARABLE_AMOUNT = 1.75;
/* Sampling may add this many standard errors to the distance between two amounts. */
static const double SAMPLING_SLACK = 3;

/* What a function allocates itself under one caller: the nearest that both sides have. */
typedef struct {
    uint64_t key; /* The function in the upper half, the caller in the lower. */
    double bytes[HF_SIDE_COUNT];
    double largest_row;
    uint32_t size_class; /* Of that row. */
} edge;

typedef struct {
    bool appears[HF_SIDE_COUNT], allocates[HF_SIDE_COUNT];
    const edge *main_edge; /* In the reading at hand. */
} presence;

typedef struct {
    const hf_catalog *catalog;
    const hf_side *sides;
    GArray *kin;
    presence *functions;

    const hf_evidence *evidence[HF_SIDE_COUNT]; /* The reading at hand. */
    double samples_per_byte[HF_SIDE_COUNT];
    GHashTable *edges;
    hf_profile classes[HF_SIDE_COUNT]; /* By function and size class. */
} tracer;

const char *hf_kin_status_name(hf_kin_status status) {
    return (const char *const[]){"matched", "new", "vanished", "renamed", "moved"}[status];
}

static hf_kin *kin_of(const tracer *t, uint32_t function) { return &g_array_index(t->kin, hf_kin, function); }

static double mean_of(const tracer *t, int side, uint32_t function, hf_amount amount) {
    return hf_evidence_mean(t->evidence[side], function, amount);
}

static void mark_presence(tracer *t, const hf_profile *stacks, int side) {
    for (size_t i = 0; i < stacks->count; i++) {
        const hf_calls *stack = hf_catalog_stack(t->catalog, stacks->rows[i].stack);
        t->functions[stack->calls[0].function].allocates[side] = true;
        for (size_t depth = 0; depth < stack->depth; depth++)
            t->functions[stack->calls[depth].function].appears[side] = true;
    }
}

/* How many samples a side takes for each byte of a mean. Infinite if any witness is exact. */
static double samples_per_byte(const hf_evidence *evidence) {
    double sum = 0;
    for (guint i = 0; i < evidence->witnesses->len; i++) {
        const hf_witness *witness = hf_evidence_witness(evidence, i);
        sum += witness->sample_bytes > 1 ? witness->exposure / (double)witness->sample_bytes : INFINITY;
    }
    return sum;
}

static void mark_one_sided(tracer *t, int side) {
    const double samples = t->samples_per_byte[!side];
    for (uint32_t function = 0; function < t->kin->len; function++)
        if (!t->functions[function].allocates[!side] && !kin_of(t, function)->group &&
            mean_of(t, side, function, HF_AMOUNT_BYTES) * samples >= TELLING_SAMPLES)
            kin_of(t, function)->status = side == HF_HEAD ? HF_KIN_NEW : HF_KIN_VANISHED;
}

static uint32_t shared_caller(const tracer *t, const hf_calls *stack) {
    for (size_t depth = 1; depth < stack->depth; depth++) {
        const uint32_t function = stack->calls[depth].function;
        const bool *appears = t->functions[function].appears;
        if (appears[HF_BASE] && appears[HF_HEAD] && function != stack->calls[0].function) return function;
    }
    return NO_CALLER;
}

static void add_edges(tracer *t, int side) {
    const hf_evidence *evidence = t->evidence[side];
    for (size_t i = 0; i < evidence->stacks.count; i++) {
        const hf_row *row = &evidence->stacks.rows[i];
        const hf_calls *stack = hf_catalog_stack(t->catalog, row->stack);
        const uint32_t function = stack->calls[0].function;
        const edge wanted = {.key = (uint64_t)function << 32 | shared_caller(t, stack)};
        edge *found = g_hash_table_lookup(t->edges, &wanted);
        if (!found) g_hash_table_add(t->edges, found = g_memdup2(&wanted, sizeof wanted));
        const double bytes = row->tally.bytes / evidence->weight;
        found->bytes[side] += bytes;
        if (bytes > found->largest_row) found->largest_row = bytes, found->size_class = row->size_class;
        const edge **main_edge = &t->functions[function].main_edge;
        if (!*main_edge || found->bytes[side] > (*main_edge)->bytes[side]) *main_edge = found;
        hf_profile_at(&t->classes[side], function, row->size_class)->bytes += bytes;
    }
}

static void list_add(GArray **list, uint32_t function) {
    if (!*list) *list = g_array_new(false, false, sizeof function);
    for (guint i = 0; i < (*list)->len; i++)
        if (g_array_index(*list, uint32_t, i) == function) return;
    g_array_append_val(*list, function);
}

static void link_functions(tracer *t, uint32_t from, uint32_t to, hf_kin_status status) {
    hf_kin *giver = kin_of(t, from), *taker = kin_of(t, to);
    giver->status = taker->status = status;
    if (status == HF_KIN_RENAMED) giver->known_as = to;
    list_add(&giver->to, to);
    list_add(&taker->from, from);
    list_add(&giver->group, from);
    list_add(&taker->group, to);
    if (giver->group == taker->group) return;
    g_autoptr(GArray) joining = g_array_ref(taker->group);
    g_array_append_vals(giver->group, joining->data, joining->len);
    for (guint i = 0; i < joining->len; i++) {
        hf_kin *member = kin_of(t, g_array_index(joining, uint32_t, i));
        g_array_unref(member->group);
        member->group = g_array_ref(giver->group);
    }
}

static bool is_traced(const tracer *t, int side, double bytes) {
    return bytes > 0 && bytes >= LEAST_SHARE * mean_of(t, side, HF_TOTAL, HF_AMOUNT_BYTES);
}

static double distance(double a, double b) { return fabs(log(a / b)); }

/* A vanished and a new function that may be the same code. */
typedef struct {
    uint32_t from, to;
    hf_kin_status status;
    double misfit;
} pairing;

static pairing pair_up(const tracer *t, uint32_t from, uint32_t to) {
    const double base = mean_of(t, HF_BASE, from, HF_AMOUNT_BYTES), head = mean_of(t, HF_HEAD, to, HF_AMOUNT_BYTES);
    const double error = sqrt(1 / (base * t->samples_per_byte[HF_BASE]) + 1 / (head * t->samples_per_byte[HF_HEAD]));
    const double bytes = fmax(0, distance(base, head) - SAMPLING_SLACK * error);
    const double size = distance(base / mean_of(t, HF_BASE, from, HF_AMOUNT_OBJECTS),
                                 head / mean_of(t, HF_HEAD, to, HF_AMOUNT_OBJECTS));
    const edge *before = t->functions[from].main_edge, *after = t->functions[to].main_edge;
    const bool same_caller = (uint32_t)before->key == (uint32_t)after->key;
    const bool same_size = size <= log(SAME_SIZE) || (size <= log(SAME_AMOUNT) && bytes <= log(SAME_AMOUNT));
    pairing out = {from, to, HF_KIN_MATCHED, 4 * size + distance(base, head) + !same_caller};
    const bool names_are_lost = !t->functions[from].appears[HF_HEAD] && !t->functions[to].appears[HF_BASE];
    if (names_are_lost && same_size && bytes <= log(same_caller ? COMPARABLE_AMOUNT : SAME_AMOUNT))
        out.status = HF_KIN_RENAMED;
    else if ((same_caller || same_size) && bytes <= log(SAME_AMOUNT))
        out.status = HF_KIN_MOVED;
    return out;
}

static int by_misfit(const void *left, const void *right) {
    const pairing *a = left, *b = right;
    return (a->misfit > b->misfit) - (a->misfit < b->misfit);
}

static GArray *list_traced(const tracer *t, int side, hf_kin_status status) {
    GArray *list = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t function = 0; function < t->kin->len; function++)
        if (kin_of(t, function)->status == status && is_traced(t, side, mean_of(t, side, function, HF_AMOUNT_BYTES)))
            g_array_append_val(list, function);
    return list;
}

static void link_pairs(tracer *t, hf_kin_status status) {
    g_autoptr(GArray) vanished = list_traced(t, HF_BASE, HF_KIN_VANISHED);
    g_autoptr(GArray) arrived = list_traced(t, HF_HEAD, HF_KIN_NEW);
    g_autoptr(GArray) pairs = g_array_new(false, false, sizeof(pairing));
    for (guint i = 0; i < vanished->len; i++) {
        for (guint j = 0; j < arrived->len; j++) {
            const pairing pair = pair_up(t, g_array_index(vanished, uint32_t, i), g_array_index(arrived, uint32_t, j));
            if (pair.status == status) g_array_append_val(pairs, pair);
        }
    }
    g_array_sort(pairs, by_misfit);
    for (guint i = 0; i < pairs->len; i++) {
        const pairing *pair = &g_array_index(pairs, pairing, i);
        if (!kin_of(t, pair->from)->group && !kin_of(t, pair->to)->group)
            link_functions(t, pair->from, pair->to, status);
    }
}

static double class_bytes(const tracer *t, int side, uint32_t function, uint32_t size_class) {
    const hf_tally *tally = hf_profile_peek(&t->classes[side], function, size_class);
    return tally ? tally->bytes : 0;
}

/* An edge that only `side` has was inlined into its caller on the other, if the caller has its blocks there. */
static void link_inlined(tracer *t, const edge *e, int side) {
    const uint32_t function = (uint32_t)(e->key >> 32), caller = (uint32_t)e->key;
    if (e->bytes[!side] > 0 || caller == NO_CALLER || !is_traced(t, side, e->bytes[side])) return;
    if (kin_of(t, function)->status == HF_KIN_RENAMED) return;
    const double whole = mean_of(t, !side, caller, HF_AMOUNT_BYTES);
    const double gain = whole - mean_of(t, side, caller, HF_AMOUNT_BYTES);
    const double class_gain =
        class_bytes(t, !side, caller, e->size_class) - class_bytes(t, side, caller, e->size_class);
    const bool gained_as_much = gain >= whole / 4 && distance(gain, e->bytes[side]) <= log(SAME_AMOUNT);
    if (class_gain < e->largest_row / 2 && !gained_as_much) return;
    link_functions(t, side == HF_BASE ? function : caller, side == HF_BASE ? caller : function, HF_KIN_MOVED);
}

static void trace_reading(tracer *t, hf_reading reading) {
    for (int side = 0; side < HF_SIDE_COUNT; side++) t->evidence[side] = &t->sides[side].readings[reading];
    if (!t->evidence[HF_BASE]->witnesses->len || !t->evidence[HF_HEAD]->witnesses->len) return;
    for (int side = 0; side < HF_SIDE_COUNT; side++) t->samples_per_byte[side] = samples_per_byte(t->evidence[side]);
    g_autoptr(GHashTable) edges = t->edges = g_hash_table_new_full(hf_hash_number_at, g_int64_equal, g_free, NULL);
    for (uint32_t function = 0; function < t->kin->len; function++) t->functions[function].main_edge = NULL;
    for (int side = 0; side < HF_SIDE_COUNT; side++) {
        hf_profile_clear(&t->classes[side]);
        mark_one_sided(t, side);
        add_edges(t, side);
    }
    link_pairs(t, HF_KIN_RENAMED);
    GHashTableIter each;
    gpointer found;
    g_hash_table_iter_init(&each, edges);
    while (g_hash_table_iter_next(&each, &found, NULL))
        for (int side = 0; side < HF_SIDE_COUNT; side++) link_inlined(t, found, side);
    link_pairs(t, HF_KIN_MOVED);
}

static void kin_fini(void *item) {
    hf_kin *kin = item;
    g_clear_pointer(&kin->from, g_array_unref);
    g_clear_pointer(&kin->to, g_array_unref);
    g_clear_pointer(&kin->group, g_array_unref);
}

GArray *hf_lineage_trace(const hf_catalog *catalog, const hf_side sides[HF_SIDE_COUNT]) {
    const guint count = catalog->names->len;
    g_autofree presence *functions = g_new0(presence, count);
    tracer t = {catalog, sides, g_array_set_size(g_array_new(false, true, sizeof(hf_kin)), count),
                .functions = functions};
    g_array_set_clear_func(t.kin, kin_fini);
    for (uint32_t function = 0; function < count; function++) kin_of(&t, function)->known_as = function;
    for (int side = 0; side < HF_SIDE_COUNT; side++)
        for (hf_reading reading = 0; reading < HF_READING_COUNT; reading++)
            mark_presence(&t, &sides[side].readings[reading].stacks, side);
    for (hf_reading reading = 0; reading < HF_READING_COUNT; reading++) trace_reading(&t, reading);
    for (int side = 0; side < HF_SIDE_COUNT; side++) hf_profile_fini(&t.classes[side]);
    return t.kin;
}
