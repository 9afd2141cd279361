#include "compare/study.h"

#include <math.h>

#include "compare/files.h"
#include "query/history.h"
#include "query/imports.h"

static void cohort_fini(void *cohort) { g_array_unref(((hf_cohort *)cohort)->members); }

void hf_study_init(hf_study *study, hf_query *query) {
    *study = (hf_study){query, g_array_new(false, false, sizeof(hf_cohort)), g_ptr_array_new_with_free_func(g_free),
                        .age_s = NAN};
    g_array_set_clear_func(study->cohorts, cohort_fini);
    hf_catalog_init(&study->catalog);
}

void hf_study_fini(hf_study *study) {
    for (guint i = 0; study->sides && i < study->cohorts->len; i++) hf_side_fini(&study->sides[i]);
    g_free(study->sides);
    hf_catalog_fini(&study->catalog);
    g_array_unref(study->cohorts);
    g_ptr_array_unref(study->notes);
}

void hf_study_note(hf_study *study, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(study->notes, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

/* Such an instance reports no allocations, which would read as an improvement. */
static bool is_blind(const hf_instance *instance) { return g_str_has_prefix(instance->identity.warning, "shadowed"); }

hf_status hf_study_add(hf_study *study, const char *name, const GPtrArray *instances, hf_range range, hf_error *error) {
    hf_cohort cohort = {name, range, g_array_new(false, false, sizeof(hf_member)), .parts = 1, .age_s = NAN};
    g_autoptr(GPtrArray) seeing = g_ptr_array_new();
    for (guint i = 0; i < instances->len; i++) {
        hf_quality_add_instance(&cohort.quality, instances->pdata[i], hf_query_now_ms(study->query));
        if (!is_blind(instances->pdata[i])) g_ptr_array_add(seeing, instances->pdata[i]);
    }
    if (seeing->len < instances->len)
        hf_study_note(study, "Left out of %s, because the agent cannot see their allocations: %u of %u instances.",
                      name, instances->len - seeing->len, instances->len);
    const size_t count = MIN(seeing->len, HF_MAX_COHORT_INSTANCES);
    if (count < seeing->len)
        hf_study_note(study, "Of the %u instances of %s, %zu were read, spread evenly.", seeing->len, name, count);
    hf_status status = HF_OK;
    for (size_t i = 0; !status && i < count; i++) {
        hf_member member = {seeing->pdata[i * seeing->len / count], .counted = range};
        status = hf_history_allocated(NULL, &member.span, study->query, member.instance, range, error);
        if (status || !member.span.end_ms) continue;
        hf_loss_add(&cohort.quality.loss, &member.span.loss);
        g_array_append_val(cohort.members, member);
    }
    g_array_append_val(study->cohorts, cohort);
    return status;
}

static bool is_whole_runs(const hf_study *study) {
    for (guint i = 0; i < study->cohorts->len; i++) {
        const hf_cohort *cohort = hf_study_cohort(study, i);
        for (guint j = 0; j < cohort->members->len; j++) {
            const hf_instance *instance = hf_cohort_member(cohort, j)->instance;
            if (instance->identity.sample_bytes > 1 || !instance->progress.exited) return false;
            if (instance->identity.lacks & HF_LACKS_WHOLE_RUN) return false;
            if (instance->progress.first_end_ms <= cohort->range.from_ms) return false;
            if (instance->progress.end_ms > cohort->range.to_ms) return false;
            if (instance->progress.gone_ms[HF_LEVEL_DAY]) return false;
        }
    }
    return true;
}

/* Returns whether any member tells a duration. */
static bool survey_files(hf_study *study, bool has_per) {
    bool is_timed = false;
    study->is_of_files = true;
    study->told = study->usable = ~0U;
    for (guint i = 0; i < study->cohorts->len; i++) {
        const hf_cohort *cohort = hf_study_cohort(study, i);
        for (guint j = 0; j < cohort->members->len; j++) {
            const hf_instance *instance = hf_cohort_member(cohort, j)->instance;
            study->is_of_files &= instance->identity.imported;
            study->told &= hf_measures_told(instance);
            study->usable &= hf_measures_usable(instance, has_per);
            is_timed |= !hf_instance_lacks_duration(instance);
        }
    }
    return is_timed;
}

hf_status hf_study_plan(hf_study *study, const hf_study_options *options, bool is_strict, hf_error *error) {
    const bool is_timed = survey_files(study, options->per);
    study->is_whole_runs = is_whole_runs(study);
    if (study->is_whole_runs)
        hf_study_find_runs(study);
    else if (!study->is_of_files)
        hf_study_choose_age(study);
    const hf_status status =
        hf_study_choose_unit(study, options->per || is_timed ? options->per : "instance", is_strict, error);
    return status ? status : hf_study_choose_warmup(study, options->warmup_ns, error);
}

const char *hf_study_per(const hf_study *study, hf_measure measure) {
    return hf_measure_reading(measure) == HF_READING_ALLOCATED ? study->unit : "instance";
}

bool hf_study_can_compare(const hf_study *study, size_t cohort, hf_reading reading) {
    if (!study->sides[cohort].readings[reading].witnesses->len) return false;
    return reading != HF_READING_LIVE || hf_study_takes_last_states(study) ||
           hf_study_cohort(study, cohort)->age_s == study->age_s;
}

bool hf_study_has(const hf_study *study, uint32_t function) {
    for (guint i = 0; i < study->cohorts->len; i++)
        for (hf_reading reading = 0; reading < HF_READING_COUNT; reading++)
            if (hf_evidence_column(&study->sides[i].readings[reading], function)->cells) return true;
    return false;
}

/* A new module without symbols adds unnamed cost, and leaves the named cost alone. Missing symbols turn one into the
 * other. */
unsigned hf_study_named_unlike(const hf_study *study, size_t one, size_t other) {
    static const double LEAST_SHIFT = 0.25;
    unsigned unlike = 0;
    for (hf_reading reading = 0; reading < HF_READING_COUNT; reading++) {
        if (!study->sides[one].readings[reading].witnesses->len ||
            !study->sides[other].readings[reading].witnesses->len)
            continue;
        const double first = hf_evidence_mean(&study->sides[one].readings[reading], HF_TOTAL, HF_AMOUNT_BYTES);
        const double second = hf_evidence_mean(&study->sides[other].readings[reading], HF_TOTAL, HF_AMOUNT_BYTES);
        const double unnamed = second * hf_study_cohort(study, other)->unnamed_shares[reading] -
                               first * hf_study_cohort(study, one)->unnamed_shares[reading];
        const double named = second - first - unnamed;
        if (named * unnamed < 0 && fmin(fabs(named), fabs(unnamed)) >= LEAST_SHIFT * fmin(first, second))
            unlike |= hf_reading_measures(reading);
    }
    return unlike;
}
