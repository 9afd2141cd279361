/* What a reader of a comparison should also know. */
#include "compare/comparison.h"

#include <math.h>

#include "present/fields.h"

/* Of each kind. */
enum { MOST_NOTES = 5 };
static const double MUCH_UNNAMED = 0.1, UNEQUAL_TRAFFIC = 1.2;

static void note_side(hf_comparison *c, int side) {
    hf_study *study = &c->study;
    const hf_cohort *cohort = hf_study_cohort(study, side);
    const hf_evidence *readings = study->sides[side].readings;
    const guint count = study->adds_processes ? (guint)cohort->parts : cohort->members->len;
    const guint allocating = readings[HF_READING_ALLOCATED].witnesses->len,
                live = readings[HF_READING_LIVE].witnesses->len;
    if (c->question.measures & hf_reading_measures(HF_READING_ALLOCATED) && allocating < count)
        hf_study_note(study, "Left out of the allocations of %s, for having no %s%s: %u of %u instances.", cohort->name,
                      study->per == HF_PER_WORK ? study->unit : "data", study->warmup_s > 0 ? " after start-up" : "",
                      count - allocating, count);
    if (c->question.measures & hf_reading_measures(HF_READING_LIVE) && live < count)
        hf_study_note(study,
                      "Left out of the live heap of %s, for having no reading at the age of %s: %u of %u instances.",
                      cohort->name, hf_format_duration(study->age_s).text, count - live, count);
    for (guint i = 1; i < cohort->members->len; i++) {
        const hf_instance *first = hf_cohort_member(cohort, 0)->instance,
                          *other = hf_cohort_member(cohort, i)->instance;
        if (other->service == first->service) continue;
        hf_study_note(study, "Several services are mixed in %s, among them %s and %s.", cohort->name,
                      first->identity.service, other->identity.service);
        break;
    }
    const hf_loss *loss = &cohort->quality.loss;
    if (loss->dropped_samples || loss->untracked_samples || loss->dropped_frees || loss->dropped_work)
        hf_study_note(study, "The agents of %s lost samples, frees or work; `quality` has the counts.", cohort->name);
    if (cohort->quality.unnamed_share >= MUCH_UNNAMED)
        hf_study_note(study, "In %s, %s of the bytes come from code without symbols, which is compared by module.",
                      cohort->name, hf_format_share(cohort->quality.unnamed_share).text);
}

/* Each function is mentioned once for each kind of note. */
static bool is_fresh(GHashTable *mentioned, const hf_finding *finding) {
    return g_hash_table_size(mentioned) < MOST_NOTES &&
           g_hash_table_add(mentioned, GUINT_TO_POINTER(finding->function));
}

static void note_findings(hf_comparison *c) {
    hf_study *study = &c->study;
    g_autoptr(GHashTable) fixed = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) rounded = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) suspected = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < c->answer.findings->len; i++) {
        const hf_finding *finding = &g_array_index(c->answer.findings, hf_finding, i);
        const char *name = hf_catalog_name(&study->catalog, finding->function);
        if (hf_verdict_is_flag(finding->verdict) || finding->is_accepted) continue;
        if (finding->follows_traffic && is_fresh(fixed, finding))
            hf_study_note(study,
                          hf_measure_reading(finding->measure) == HF_READING_ALLOCATED
                              ? "%s costs the same however many of \"%s\" there are, so it is not judged in that unit."
                              : "What %s holds grows with each %s, so unequal traffic explains its heap.",
                          name, study->unit);
        if (finding->cause_count && is_fresh(rounded, finding)) {
            g_autofree char *text = hf_cause_text(c, finding, &finding->causes[0]);
            hf_study_note(study, "In %s, %s; metric=usable_bytes judges that.", name, text);
        }
        if (c->answer.verdict != HF_REGRESSION && finding->weight > 0 && finding->verdict == HF_INCONCLUSIVE &&
            finding->net.low > finding->min_effect && isfinite(finding->net.change) && is_fresh(suspected, finding))
            hf_study_note(study, "%s of %s reads %s, which chance can still explain among this many rows.",
                          hf_measure_names[finding->measure], name, hf_format_change(finding->net.change).text);
    }
}

static bool has_match(const hf_rule *rule, const hf_study *study) {
    if (hf_rule_names(rule, &study->catalog, HF_TOTAL)) return true;
    for (uint32_t function = 0; function < study->catalog.names->len; function++)
        if (hf_study_has(study, function) && hf_rule_names(rule, &study->catalog, function)) return true;
    return false;
}

static bool was_checked(const hf_rule *rule, const hf_answer *answer) {
    for (guint i = 0; i < answer->limits->len; i++)
        if (g_array_index(answer->limits, hf_limit_check, i).rule == rule) return true;
    return false;
}

static void note_idle_rules(hf_comparison *c) {
    for (hf_rule_kind kind = 0; kind < HF_RULE_KIND_COUNT; kind++) {
        for (guint i = 0; i < c->budget.rules[kind]->len; i++) {
            const hf_rule *rule = &g_array_index(c->budget.rules[kind], hf_rule, i);
            if (!has_match(rule, &c->study))
                hf_study_note(&c->study, "The budget's rule for %s matches no function that allocates.",
                              rule->function);
            else if (kind == HF_RULE_LIMIT && !was_checked(rule, &c->answer))
                hf_study_note(&c->study, "The budget's limit on %s matches no function that allocates in the head.",
                              rule->function);
        }
    }
}

static void note_traffic(hf_comparison *c) {
    if (c->study.per == HF_PER_SECOND && c->question.measures & hf_reading_measures(HF_READING_ALLOCATED))
        hf_study_note(&c->study,
                      "Rates are per second, so they follow traffic. With hf_add_work they are per request.");
    const double ratio =
        hf_side_exposure_per_second(&c->study.sides[HF_HEAD]) / hf_side_exposure_per_second(&c->study.sides[HF_BASE]);
    if (c->study.per == HF_PER_WORK && !c->study.is_whole_runs && fabs(log(ratio)) >= log(UNEQUAL_TRAFFIC))
        hf_study_note(&c->study, "An instance of the %s has %.1f times the traffic of one of the %s.",
                      ratio > 1 ? "head" : "base", fmax(ratio, 1 / ratio), ratio > 1 ? "base" : "head");
}

void hf_comparison_add_notes(hf_comparison *comparison) {
    note_findings(comparison);
    note_idle_rules(comparison);
    if (comparison->study.warmup_s > 0)
        hf_study_note(&comparison->study, "The first %s of each process are left out as start-up.",
                      hf_format_duration(comparison->study.warmup_s).text);
    if (comparison->study.is_of_files && !comparison->study.is_whole_runs &&
        comparison->question.measures & hf_reading_measures(HF_READING_LIVE))
        hf_study_note(&comparison->study, "Each file's live heap is taken as it is, at whatever age its process had.");
    if (comparison->question.measures && comparison->unjudged & comparison->study.told & ~comparison->study.usable)
        hf_study_note(&comparison->study,
                      "If the files cover the same work, compare them per instance to judge allocations too.");
    note_traffic(comparison);
    for (int side = 0; side < HF_SIDE_COUNT; side++) note_side(comparison, side);
}
