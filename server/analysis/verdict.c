#include "analysis/trial.h"

#include <math.h>

/* In standard errors: the half-width of a 95% interval, and the margin that makes an outcome likely nine times in ten.
 */
static const double Z_95 = 1.959964, Z_90 = 1.644854;
/* About what a total must reach to be flagged. */
static const double Z_FLAGGED = 3.5;
/* A missed regression costs more than a missed improvement, so growth gets this part of the false alarms. */
static const double GROWTH_PART = 0.8;
enum { LEAST_USEFUL_INSTANCES = 3 };

double hf_alpha_of_look(int64_t look) { return HF_ALPHA * (1 / sqrt((double)look) - 1 / sqrt((double)look + 1)); }

static hf_finding *finding_at(const hf_answer *answer, guint index) {
    return &g_array_index(answer->findings, hf_finding, index);
}

const hf_finding *hf_answer_total(const hf_answer *answer, hf_measure measure) {
    for (guint i = answer->findings->len; i-- > 0;)
        if (finding_at(answer, i)->function == HF_TOTAL && finding_at(answer, i)->measure == measure)
            return finding_at(answer, i);
    return NULL;
}

bool hf_answer_awaits_start_up(const hf_answer *answer) {
    bool awaits = false;
    for (guint i = 0; i < answer->findings->len; i++) awaits |= finding_at(answer, i)->may_be_start_up;
    for (guint i = 0; i < answer->limits->len; i++)
        awaits |= g_array_index(answer->limits, hf_limit_check, i).may_be_start_up;
    return awaits;
}

static double weighted_p(const hf_finding *finding) {
    if (finding->weight <= 0) return INFINITY;
    const double part = finding->net.change > 0 ? GROWTH_PART : 1 - GROWTH_PART;
    return isnan(finding->p) ? 0 : finding->p / 2 / (part * finding->weight);
}

static int by_weighted_p(const void *left, const void *right) {
    const double a = weighted_p(left), b = weighted_p(right);
    return (a > b) - (a < b);
}

/* Cost that left one function for another is no fault of the one that it left. And a peak that merely falls at another
 * moment is made of other functions, so they count only as far as the peak itself moved. */
static bool takes_blame(const hf_finding *finding, const hf_change *peak) {
    if (finding->function == HF_TOTAL) return true;
    if (finding->own.change * finding->net.change <= 0) return false;
    return finding->measure != HF_MEASURE_PEAK_BYTES ||
           (peak->head - peak->base) / (finding->net.head - finding->net.base) >= 0.5;
}

static void decide(hf_finding *finding, const hf_question *question, bool is_significant, const hf_change *peak) {
    const bool excused = finding->follows_traffic || (finding->is_accepted && finding->weight <= 0);
    finding->verdict = hf_change_verdict(&finding->net, is_significant && !finding->holds_back, finding->min_effect);
    if (excused || (hf_verdict_is_flag(finding->verdict) && !takes_blame(finding, peak)))
        finding->verdict = HF_NO_CHANGE;
    finding->may_be_start_up = hf_verdict_is_flag(finding->verdict) &&
                               hf_measure_reading(finding->measure) == HF_READING_ALLOCATED &&
                               question->is_starting[finding->verdict == HF_REGRESSION ? HF_HEAD : HF_BASE];
    if (finding->may_be_start_up) finding->verdict = HF_INCONCLUSIVE;
}

/* Holm's step-down procedure, with weights. Returns the level that a grown row had to meet, for each unit of its
 * weight. */
static double flag_findings(hf_answer *answer, const hf_question *question) {
    const double alpha = question->alpha;
    g_array_sort(answer->findings, by_weighted_p);
    const hf_finding *peak = hf_answer_total(answer, HF_MEASURE_PEAK_BYTES);
    double weight = 0;
    for (guint i = 0; i < answer->findings->len; i++) weight += finding_at(answer, i)->weight;
    const double level = 2 * GROWTH_PART * alpha / fmax(weight, 1e-3);
    bool is_significant = true;
    for (guint i = 0; i < answer->findings->len; i++) {
        hf_finding *finding = finding_at(answer, i);
        is_significant &= finding->weight > 0 && weighted_p(finding) * weight <= alpha;
        weight -= finding->weight;
        if (finding->is_examined) decide(finding, question, is_significant, peak ? &peak->net : &finding->net);
    }
    return level;
}

static int rank_of(const hf_finding *finding) {
    if (finding->verdict == HF_REGRESSION) return 0;
    if (finding->is_accepted && finding->function != HF_TOTAL) return 1;
    if (finding->verdict == HF_IMPROVEMENT) return 2;
    return finding->holds_back || finding->may_be_start_up || finding->cause_count ? 3 : 4;
}

static int worst_first(const void *left, const void *right) {
    const hf_finding *a = left, *b = right;
    if (rank_of(a) != rank_of(b)) return rank_of(a) - rank_of(b);
    if ((a->function == HF_TOTAL) != (b->function == HF_TOTAL)) return a->function == HF_TOTAL ? 1 : -1;
    /* Sizes that differ only by chance must not reorder one function's metrics. */
    const double size_a = round(a->size * 1e6), size_b = round(b->size * 1e6);
    if (a->function != HF_TOTAL && size_a != size_b) return size_a > size_b ? -1 : 1;
    if (a->function != b->function && a->share != b->share) return a->share > b->share ? -1 : 1;
    return a->measure != b->measure ? (int)a->measure - (int)b->measure : a->function < b->function ? -1 : 1;
}

static hf_verdict overall_verdict(const hf_answer *answer, const hf_question *question) {
    hf_verdict verdict = question->decisive & ~question->measures ? HF_INCONCLUSIVE : HF_NO_CHANGE;
    bool held_back = false;
    for (guint i = 0; i < answer->findings->len; i++) {
        const hf_finding *finding = finding_at(answer, i);
        const bool decides = finding->function == HF_TOTAL && question->decisive & hf_measure_bit(finding->measure);
        if (decides || hf_verdict_is_flag(finding->verdict)) verdict = MAX(verdict, finding->verdict);
        held_back |= finding->holds_back || finding->may_be_start_up;
        /* One function's saving is no pass for a service that reads higher as a whole. */
        held_back |= decides && finding->verdict == HF_INCONCLUSIVE && finding->net.change >= finding->min_effect;
    }
    for (guint i = 0; i < answer->limits->len; i++) {
        const hf_limit_verdict limit = g_array_index(answer->limits, hf_limit_check, i).verdict;
        if (limit == HF_LIMIT_EXCEEDED) verdict = HF_REGRESSION;
        held_back |= limit == HF_LIMIT_INCONCLUSIVE;
    }
    return held_back && verdict != HF_REGRESSION ? HF_INCONCLUSIVE : verdict;
}

static size_t count_flagged_functions(const hf_answer *answer) {
    g_autoptr(GHashTable) functions = g_hash_table_new(NULL, NULL);
    for (guint i = 0; hf_verdict_is_flag(answer->verdict) && i < answer->findings->len; i++)
        if (finding_at(answer, i)->verdict == answer->verdict && finding_at(answer, i)->function != HF_TOTAL)
            g_hash_table_add(functions, GUINT_TO_POINTER(finding_at(answer, i)->function));
    return g_hash_table_size(functions);
}

static void cut_findings(hf_answer *answer, size_t limit) {
    guint kept = 0;
    for (guint i = 0, functions = 0; i < answer->findings->len; i++) {
        const hf_finding *finding = finding_at(answer, i);
        if (finding->function == HF_TOTAL || functions++ < limit) {
            *finding_at(answer, kept++) = *finding;
        } else {
            answer->omitted++;
            answer->omitted_flagged += hf_verdict_is_flag(finding->verdict);
        }
    }
    g_array_set_size(answer->findings, kept);
}

/* How much more data would make a total's verdict likely: enough to pass an unchanged one, or to flag the change seen.
 */
static void advise(hf_answer *answer, const hf_finding *total, const hf_contrast *contrast) {
    const double effect = log1p(total->min_effect), seen = fabs(log1p(total->net.change));
    const double error = fmax(effect / (Z_95 + Z_90), seen > effect && isfinite(seen) ? seen / (Z_FLAGGED + Z_90) : 0);
    const double instances = 2 / (contrast->sides[HF_BASE].concentration + contrast->sides[HF_HEAD].concentration);
    double sampling, spread;
    hf_contrast_variance(&sampling, &spread, contrast);
    const bool is_known = hf_spread_is_seen(contrast->sides);
    const double growth = (sampling + (is_known ? spread : 0)) / (error * error);
    const double needed = fmax(LEAST_USEFUL_INSTANCES, ceil(instances * fmax(growth, 1.5) - 1e-6));
    answer->needed_instances = fmax(answer->needed_instances, needed);
    /* A longer run takes more samples, but a heap does not grow for being watched. */
    const double factor = sampling / (error * error - spread);
    if (is_known && factor > 1 && hf_measure_reading(total->measure) == HF_READING_ALLOCATED)
        answer->needed_duration_factor = fmax(answer->needed_duration_factor, ceil(2 * factor) / 2);
}

static void describe_totals(hf_answer *answer, const hf_question *question, const hf_trial *trials) {
    for (hf_measure measure = 0; measure < HF_MEASURE_COUNT; measure++) {
        const hf_finding *total = hf_answer_total(answer, measure);
        if (!total) continue;
        const hf_contrast *contrast = &trials[measure].total;
        const bool is_lone = contrast->sides[HF_BASE].mean > 0 && !hf_spread_is_seen(contrast->sides);
        if (contrast->is_direct) answer->direct |= hf_measure_bit(measure);
        if (!contrast->is_direct && is_lone) answer->assumed |= hf_measure_bit(measure);
        if (isnan(answer->common_shift) && hf_measure_reading(measure) == HF_READING_ALLOCATED)
            answer->common_shift =
                isnan(trials[measure].yardstick.shift) ? total->net.change : trials[measure].yardstick.shift;
        if (answer->verdict == HF_INCONCLUSIVE && total->verdict == HF_INCONCLUSIVE &&
            !hf_answer_awaits_start_up(answer) && question->decisive & hf_measure_bit(measure))
            advise(answer, total, contrast);
    }
}

void hf_judge(hf_answer *out, const hf_question *question) {
    *out = (hf_answer){.findings = g_array_new(false, false, sizeof(hf_finding)),
                       .kin = hf_lineage_trace(question->catalog, question->sides),
                       .common_shift = NAN,
                       .needed_instances = NAN,
                       .needed_duration_factor = NAN};
    out->limits = hf_check_limits(question, out->kin);
    hf_trial trials[HF_MEASURE_COUNT] = {0};
    for (hf_measure measure = 0; measure < HF_MEASURE_COUNT; measure++)
        if (question->measures & hf_measure_bit(measure)) hf_trial_run(&trials[measure], out, question, measure);
    const double level = flag_findings(out, question);
    out->verdict = overall_verdict(out, question);
    out->flagged_functions = count_flagged_functions(out);

    for (guint i = 0; i < out->findings->len; i++) hf_explain_causes(finding_at(out, i), out, question);
    g_array_sort(out->findings, worst_first);
    cut_findings(out, question->limit);
    for (guint i = 0; i < out->findings->len; i++) {
        hf_finding *finding = finding_at(out, i);
        const hf_trial *trial = &trials[finding->measure];
        if (!finding->is_examined) {
            hf_trial_examine(trial, finding);
            decide(finding, question, false, &finding->net);
        }
        finding->detectable = finding->weight > 0 ? hf_trial_detectable(trial, finding, level * finding->weight) : NAN;
    }
    hf_explain_stacks(out, question);
    describe_totals(out, question, trials);
    for (hf_measure measure = 0; measure < HF_MEASURE_COUNT; measure++) hf_yardstick_fini(&trials[measure].yardstick);
}

void hf_answer_fini(hf_answer *answer) {
    g_array_unref(answer->findings);
    g_array_unref(answer->limits);
    g_array_unref(answer->kin);
}
