/* An exact run of a script, or of a program that forks, is many processes that do different things. They are parts of
 * one result, not repeats of it, so they are added up. */
#include "compare/study.h"

#include <string.h>

static guint common_divisor(guint a, guint b) { return b ? common_divisor(b, a % b) : a; }

/* Repeating a run repeats each kind of process equally often. Returns zero if the members are of several releases. */
static size_t count_runs(bool *has_kinds, hf_query *query, const hf_cohort *cohort) {
    static const uint8_t NO_PARENT[HF_INSTANCE_ID_BYTES];
    g_autoptr(GHashTable) counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < cohort->members->len; i++) {
        const hf_instance *instance = hf_cohort_member(cohort, i)->instance;
        if (instance->release != hf_cohort_member(cohort, 0)->instance->release) return 0;
        const bool is_forked = memcmp(instance->identity.parent_id, NO_PARENT, sizeof NO_PARENT) != 0;
        char *kind = g_strdup_printf("%d %s", is_forked, hf_instance_label(query, instance, "exe"));
        g_hash_table_insert(counts, kind, GUINT_TO_POINTER(GPOINTER_TO_UINT(g_hash_table_lookup(counts, kind)) + 1));
    }
    *has_kinds |= g_hash_table_size(counts) > 1;
    guint runs = 0;
    GHashTableIter each;
    gpointer count;
    g_hash_table_iter_init(&each, counts);
    while (g_hash_table_iter_next(&each, NULL, &count)) runs = common_divisor(runs, GPOINTER_TO_UINT(count));
    return runs;
}

static int by_birth(const void *left, const void *right) {
    const int64_t a = ((const hf_member *)left)->instance->progress.birth_ms,
                  b = ((const hf_member *)right)->instance->progress.birth_ms;
    return (a > b) - (a < b);
}

/* Runs that followed one another are witnesses of their own, so that their spread shows. Processes that overlap may be
 * parts of one run that merely come in even numbers. */
static void split_runs(hf_cohort *cohort) {
    if (cohort->runs < 2) return;
    g_array_sort(cohort->members, by_birth);
    const size_t each = cohort->members->len / cohort->runs;
    int64_t end_ms = INT64_MIN;
    for (guint i = 0; i < cohort->members->len; i++) {
        const hf_progress *progress = &hf_cohort_member(cohort, i)->instance->progress;
        if (i % each == 0 && progress->birth_ms < end_ms) return;
        end_ms = MAX(end_ms, progress->end_ms);
    }
    cohort->parts = cohort->runs;
    for (guint i = 0; i < cohort->members->len; i++) hf_cohort_member(cohort, i)->part = i / each;
}

void hf_study_find_runs(hf_study *study) {
    bool has_kinds = false, are_countable = true;
    for (guint i = 0; i < study->cohorts->len; i++) {
        hf_cohort *cohort = hf_study_cohort(study, i);
        cohort->runs = count_runs(&has_kinds, study->query, cohort);
        are_countable &=
            (cohort->runs || !cohort->members->len) && cohort->quality.instances <= HF_MAX_COHORT_INSTANCES;
    }
    study->adds_processes = has_kinds && are_countable;
    for (guint i = 0; study->adds_processes && i < study->cohorts->len; i++) {
        hf_cohort *cohort = hf_study_cohort(study, i);
        split_runs(cohort);
        if (cohort->runs < cohort->members->len)
            hf_study_note(study, "The %u processes of %s are added up, and count as %zu instance%s.",
                          cohort->members->len, cohort->name, cohort->runs, cohort->runs > 1 ? "s" : "");
    }
}
