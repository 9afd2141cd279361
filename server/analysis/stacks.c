/* The stack that changed most for each row. Stacks match across builds by their functions' names alone. */
#include "analysis/trial.h"

#include <math.h>

#include "base/hash.h"

/* The stacks that have the same functions. */
typedef struct {
    uint64_t key;
    uint32_t function;
    hf_tally sums[HF_SIDE_COUNT];
    /* Of those stacks, which differ in their lines, the largest on each side. */
    const hf_calls *largest[HF_SIDE_COUNT];
    double largest_bytes[HF_SIDE_COUNT];
} path;

static uint32_t known_as(const hf_answer *answer, uint32_t function) {
    return g_array_index(answer->kin, hf_kin, function).known_as;
}

static uint64_t key_of(const hf_answer *answer, const hf_calls *stack) {
    uint64_t key = 0;
    for (size_t depth = 0; depth < stack->depth; depth++) {
        key = hf_hash_spread(key + known_as(answer, stack->calls[depth].function) + 1);
        key ^= key >> 29;
    }
    return key;
}

static GHashTable *collect_paths(const hf_answer *answer, const hf_question *question, hf_reading reading) {
    GHashTable *paths = g_hash_table_new_full(hf_hash_number_at, g_int64_equal, g_free, NULL);
    for (int side = 0; side < HF_SIDE_COUNT; side++) {
        const hf_evidence *evidence = &question->sides[side].readings[reading];
        for (size_t i = 0; i < evidence->stacks.count; i++) {
            const hf_row *row = &evidence->stacks.rows[i];
            const hf_calls *stack = hf_catalog_stack(question->catalog, row->stack);
            const path wanted = {key_of(answer, stack), .function = known_as(answer, stack->calls[0].function)};
            path *found = g_hash_table_lookup(paths, &wanted);
            if (!found) g_hash_table_add(paths, found = g_memdup2(&wanted, sizeof wanted));
            hf_tally_add_weighted(&found->sums[side], &row->tally, 1 / evidence->weight);
            if (found->largest[side] && row->tally.bytes <= found->largest_bytes[side]) continue;
            found->largest[side] = stack;
            found->largest_bytes[side] = row->tally.bytes;
        }
    }
    return paths;
}

static void offer(hf_finding *finding, const path *candidate) {
    const hf_amount amount = hf_measure_amount(finding->measure);
    const double base = hf_tally_amount(&candidate->sums[HF_BASE], amount);
    const double head = hf_tally_amount(&candidate->sums[HF_HEAD], amount);
    const double direction = finding->own.change < 0 ? -1 : 1;
    const double best = finding->stack_values[HF_HEAD] - finding->stack_values[HF_BASE];
    if (finding->stack && direction * (head - base) <= direction * best) return;
    finding->stack = candidate->largest[candidate->largest[HF_HEAD] ? HF_HEAD : HF_BASE];
    finding->stack_values[HF_BASE] = base;
    finding->stack_values[HF_HEAD] = head;
}

static void explain_measure(hf_answer *answer, GHashTable *paths, hf_measure measure) {
    g_autofree hf_finding **findings = g_new0(hf_finding *, answer->kin->len + 1);
    hf_finding **total = &findings[answer->kin->len];
    for (guint i = 0; i < answer->findings->len; i++) {
        hf_finding *finding = &g_array_index(answer->findings, hf_finding, i);
        if (finding->measure != measure) continue;
        if (finding->function != HF_TOTAL) findings[finding->function] = finding;
        if (finding->function == HF_TOTAL && hf_verdict_is_flag(finding->verdict)) *total = finding;
    }
    GHashTableIter each;
    gpointer candidate;
    g_hash_table_iter_init(&each, paths);
    while (g_hash_table_iter_next(&each, &candidate, NULL)) {
        hf_finding *finding = findings[((const path *)candidate)->function];
        if (finding) offer(finding, candidate);
        if (*total) offer(*total, candidate);
    }
}

void hf_explain_stacks(hf_answer *answer, const hf_question *question) {
    for (hf_reading reading = 0; reading < HF_READING_COUNT; reading++) {
        const unsigned measures = question->measures & ~question->totals_only & hf_reading_measures(reading);
        if (!measures) continue;
        g_autoptr(GHashTable) paths = collect_paths(answer, question, reading);
        for (hf_measure measure = 0; measure < HF_MEASURE_COUNT; measure++)
            if (measures & hf_measure_bit(measure)) explain_measure(answer, paths, measure);
    }
}
