/* What allocations are divided by, and how much of each process's start is left out of them. */
#include "compare/study.h"

#include <math.h>
#include <string.h>

#include "analysis/median.h"
#include "base/clock.h"
#include "query/history.h"

static const double WARMUP_PART = 0.1, LONGEST_WARMUP_S = 60;
/* Start-up is left out only if this much of every cohort's exposure remains, and this much of some cohort's bytes. */
static const double LEAST_EXPOSURE_LEFT = 0.4, LEAST_BYTES_LEFT = 0.01;
/* Exposures this close spread start-up equally thin. */
static const double SAME_EXPOSURE = 1.02;
/* A push that begins this little before the end of the warm-up counts as beginning after it. */
static const double PUSH_JITTER = 0.05;

static double work_of(const hf_span *span, const char *unit) {
    for (size_t i = 0; i < span->work_count; i++)
        if (strcmp(span->work[i].unit, unit) == 0) return (double)span->work[i].count;
    return 0;
}

double hf_study_exposure(const hf_study *study, const hf_span *span) {
    if (study->per == HF_PER_WORK) return work_of(span, study->unit);
    return study->per == HF_PER_SECOND ? (double)span->duration_ns / HF_NS_PER_S : span->end_ms != 0;
}

/* How widely a unit is reported. */
typedef struct {
    const char *unit;
    size_t cohorts, last_cohort, instances;
    double count;
} report;

static GTree *list_units(const hf_study *study, size_t first, size_t end) {
    GTree *units = g_tree_new_full((GCompareDataFunc)(void (*)(void))strcmp, NULL, NULL, g_free);
    for (size_t i = first; i < end; i++) {
        const hf_cohort *cohort = hf_study_cohort(study, i);
        for (guint j = 0; j < cohort->members->len; j++) {
            const hf_span *span = &hf_cohort_member(cohort, j)->span;
            for (const hf_work *work = span->work; work < span->work + span->work_count; work++) {
                if (!work->count) continue;
                report *found = g_tree_lookup(units, work->unit);
                if (!found) g_tree_insert(units, (void *)work->unit, found = g_new0(report, 1));
                *found = (report){work->unit, found->cohorts + (!found->cohorts || found->last_cohort != i), i,
                                  found->instances + 1, found->count + (double)work->count};
            }
        }
    }
    return units;
}

/* Of those that all cohorts report, the most widely reported, then the most frequent: requests rather than errors. */
static const char *best_unit(const hf_study *study) {
    g_autoptr(GTree) units = list_units(study, 0, study->cohorts->len);
    size_t cohorts = 0;
    for (guint i = 0; i < study->cohorts->len; i++) cohorts += hf_study_cohort(study, i)->members->len > 0;
    report best = {0};
    for (GTreeNode *node = g_tree_node_first(units); node; node = g_tree_node_next(node)) {
        const report *r = g_tree_node_value(node);
        if (r->cohorts < cohorts || strcmp(r->unit, "second") == 0 || strcmp(r->unit, "instance") == 0) continue;
        if (r->instances > best.instances || (r->instances == best.instances && r->count > best.count)) best = *r;
    }
    return best.unit;
}

static hf_status require_unit(const hf_study *study, size_t first, size_t end, const char *who, hf_error *error) {
    g_autoptr(GTree) units = list_units(study, first, end);
    if (g_tree_lookup(units, study->unit)) return HF_OK;
    g_autoptr(GString) list = g_string_new("second, instance");
    for (GTreeNode *node = g_tree_node_first(units); node; node = g_tree_node_next(node))
        g_string_append_printf(list, ", %s", (const char *)g_tree_node_key(node));
    return hf_fail(error, HF_ERR_MISMATCH, "`per` is \"%.80s\", but %s reports no such work; it can be read per %s",
                   study->unit, who, list->str);
}

hf_status hf_study_choose_unit(hf_study *study, const char *per, bool is_strict, hf_error *error) {
    study->unit = per ? per : best_unit(study);
    if (!study->unit) study->unit = study->is_whole_runs ? "instance" : "second";
    study->per = strcmp(study->unit, "second") == 0     ? HF_PER_SECOND
                 : strcmp(study->unit, "instance") == 0 ? HF_PER_INSTANCE
                                                        : HF_PER_WORK;
    if (study->per != HF_PER_WORK) return HF_OK;
    if (!is_strict) return require_unit(study, 0, study->cohorts->len, "the selection", error);
    hf_status status = HF_OK;
    for (guint i = 0; !status && i < study->cohorts->len; i++)
        status = require_unit(study, i, i + 1, hf_study_cohort(study, i)->name, error);
    return status;
}

hf_status hf_study_await_work(const hf_study *study, const char *per, hf_error *error) {
    g_autoptr(GTree) base = list_units(study, HF_BASE, HF_BASE + 1);
    g_autoptr(GTree) head = list_units(study, HF_HEAD, HF_HEAD + 1);
    const bool is_late =
        per ? g_tree_lookup(base, per) && !g_tree_lookup(head, per) : g_tree_nnodes(base) && !g_tree_nnodes(head);
    if (!is_late) return HF_OK;
    return hf_fail(error, HF_ERR_NOT_FOUND,
                   "the head has done none of the base's work yet; if it has no work counter, set `per` to second");
}

static bool exposures_are_equal(const hf_study *study) {
    double least = INFINITY, most = 0;
    bool has_start = false, lacks_start = false;
    for (guint i = 0; i < study->cohorts->len; i++) {
        const hf_cohort *cohort = hf_study_cohort(study, i);
        for (guint j = 0; j < cohort->members->len; j++) {
            const hf_span *span = &hf_cohort_member(cohort, j)->span;
            least = fmin(least, hf_study_exposure(study, span));
            most = fmax(most, hf_study_exposure(study, span));
            *(span->start_age_ns ? &lacks_start : &has_start) = true;
        }
    }
    return most <= SAME_EXPOSURE * least && has_start != lacks_start;
}

/* A tenth of the typical life in the youngest cohort, and no less than its first push. */
static double usual_warmup_s(const hf_study *study) {
    double warmup_s = INFINITY;
    for (guint i = 0; i < study->cohorts->len; i++) {
        const hf_cohort *cohort = hf_study_cohort(study, i);
        g_autoptr(GArray) wishes = g_array_new(false, false, sizeof(double));
        for (guint j = 0; j < cohort->members->len; j++) {
            const hf_member *member = hf_cohort_member(cohort, j);
            const double wish_s = fmax(WARMUP_PART * (double)member->span.end_age_ns,
                                       (double)member->instance->progress.first_end_age_ns) /
                                  HF_NS_PER_S;
            g_array_append_val(wishes, wish_s);
        }
        if (wishes->len) warmup_s = fmin(warmup_s, hf_median((double *)wishes->data, wishes->len));
    }
    return round(1000 * fmin(warmup_s, LONGEST_WARMUP_S)) / 1000;
}

/* Drops every push that begins within the warm-up. */
static hf_status skip_start(hf_member *member, hf_query *query, double warmup_s, hf_error *error) {
    const double least_age_ns = (1 - PUSH_JITTER) * warmup_s * HF_NS_PER_S;
    int64_t from_ms = member->instance->progress.birth_ms + (int64_t)(least_age_ns / HF_NS_PER_MS);
    hf_status status = HF_OK;
    while (!status && member->span.end_ms && (double)member->span.start_age_ns < least_age_ns) {
        member->counted.from_ms = from_ms =
            hf_progress_block_end_ms(&member->instance->progress, MAX(from_ms, member->span.first_end_ms));
        if (from_ms >= member->counted.to_ms)
            member->span = (hf_span){0};
        else
            status = hf_history_allocated(NULL, &member->span, query, member->instance, member->counted, error);
    }
    return status;
}

static bool leaves_enough(hf_study *study, const GPtrArray *trimmed) {
    bool has_bytes = false;
    for (guint i = 0; i < study->cohorts->len; i++) {
        const GArray *before = hf_study_cohort(study, i)->members, *after = trimmed->pdata[i];
        double spare_exposure = 0, spare_bytes = 0;
        for (guint j = 0; j < before->len; j++) {
            const hf_span *whole = &g_array_index(before, hf_member, j).span;
            const hf_span *rest = &g_array_index(after, hf_member, j).span;
            spare_exposure += hf_study_exposure(study, rest) - LEAST_EXPOSURE_LEFT * hf_study_exposure(study, whole);
            spare_bytes += rest->allocated.bytes - LEAST_BYTES_LEFT * whole->allocated.bytes;
        }
        hf_study_cohort(study, i)->is_starting = spare_exposure < 0;
        study->is_starting |= spare_exposure < 0;
        has_bytes |= spare_bytes > 0;
    }
    return has_bytes && !study->is_starting;
}

hf_status hf_study_choose_warmup(hf_study *study, int64_t warmup_ns, hf_error *error) {
    const bool is_given = warmup_ns != HF_WARMUP_DEFAULT;
    if (!is_given && (study->per == HF_PER_INSTANCE || hf_study_takes_last_states(study) || exposures_are_equal(study)))
        return HF_OK;
    const double warmup_s = is_given ? (double)warmup_ns / HF_NS_PER_S : usual_warmup_s(study);
    g_autoptr(GPtrArray) trimmed = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    for (guint i = 0; i < study->cohorts->len; i++) {
        GArray *members = g_array_copy(hf_study_cohort(study, i)->members);
        g_ptr_array_add(trimmed, members);
        for (guint j = 0; j < members->len; j++) {
            const hf_status status = skip_start(&g_array_index(members, hf_member, j), study->query, warmup_s, error);
            if (status) return status;
        }
    }
    if (!is_given && !leaves_enough(study, trimmed)) {
        hf_study_note(study, "Start-up is included, since too little would be left without it.");
        return HF_OK;
    }
    study->warmup_s = warmup_s;
    for (guint i = 0; i < study->cohorts->len; i++) {
        g_array_unref(hf_study_cohort(study, i)->members);
        hf_study_cohort(study, i)->members = g_array_ref(trimmed->pdata[i]);
    }
    return HF_OK;
}
