/* The rows of one measure, each with its figures and its p-value. */
#include "analysis/trial.h"

#include <math.h>
#include <stdlib.h>

static const double LEAST_SHARE = 0.01;
/* A row's part of the false alarms follows its share, within these bounds, so large sites are judged most keenly. */
static const double LEAST_WEIGHT = 0.002, MOST_WEIGHT = 0.1;
/* What any other measure's rows get, beside those of allocated bytes. */
static const double SIDE_MEASURE_WEIGHT = 0.5;
/* A function is tested on its own and against the others; this is the first test's part of its false alarms. */
static const double OWN_PART = 0.5;
/* The second test shows only that it moved against the others. This much evidence shows that it was the one. */
static const double OWN_SUPPORT = 0.02;
static const double REPEATING_PART = 0.8;
/* If nothing at all grows with the work, then the head simply did less of it for the same cost. */
static const double MOST_FIXED_SHARE = 0.98;

static const hf_kin ALONE = {.known_as = HF_TOTAL};

static void rates_of(hf_rates out[HF_SIDE_COUNT], const hf_question *question, const hf_finding *finding,
                     const GArray *group) {
    for (int side = 0; side < HF_SIDE_COUNT; side++) {
        hf_rates_init(&out[side], hf_question_evidence(question, side, finding->measure),
                      hf_measure_amount(finding->measure));
        if (!group) hf_rates_add(&out[side], finding->function, 1);
        for (guint i = 0; group && i < group->len; i++) hf_rates_add(&out[side], g_array_index(group, uint32_t, i), 1);
    }
}

void hf_finding_rates(hf_rates out[HF_SIDE_COUNT], const hf_question *question, const hf_finding *finding) {
    rates_of(out, question, finding, finding->has_net ? NULL : finding->kin->group);
}

static void contrast_alone(hf_contrast *out, const hf_trial *trial, const hf_rates rates[HF_SIDE_COUNT]) {
    hf_contrast_init(out, rates, NULL, hf_spread_usual());
    out->is_direct = trial->repeats && hf_rates_repeat(rates);
}

static bool has_second_test(const hf_trial *trial, const hf_contrast *alone) {
    return trial->yardstick.scales[HF_BASE] && !alone->is_direct && hf_spread_is_seen(alone->sides);
}

static double growth_of(const hf_contrast *contrast) {
    return contrast->sides[HF_HEAD].mean - contrast->sides[HF_BASE].mean;
}

static double p_of_function(const hf_trial *trial, uint32_t function, const hf_rates rates[HF_SIDE_COUNT],
                            const hf_contrast *alone) {
    const double p = hf_contrast_p(alone);
    if (!has_second_test(trial, alone)) return p;
    hf_contrast warned, relative;
    hf_yardstick_contrasts(&warned, &relative, &trial->yardstick, function, rates);
    const bool supported = p <= OWN_SUPPORT && growth_of(&relative) * growth_of(alone) > 0;
    return fmin(fmax(p, hf_contrast_p(&warned)) / OWN_PART, supported ? hf_contrast_p(&relative) / (1 - OWN_PART) : 1);
}

static double mean_of(const hf_question *question, int side, hf_measure measure, uint32_t function) {
    return hf_evidence_mean(hf_question_evidence(question, side, measure), function, hf_measure_amount(measure));
}

/* A peak that moves to a function finds it holding far more than the old peak did, though it may have grown little. So
 * it answers only for `room`, the growth of the peak that no other accepted function has answered for. */
static hf_change growth_to_accept(const hf_finding *finding, double room) {
    hf_change net = finding->net;
    if (net.head - net.base <= room) return net;
    net.base = net.head - room;
    const double change = room / net.base;
    /* It keeps the same margin below, in proportion. */
    net.low = isfinite(net.change) ? change * net.low / net.change : change;
    net.change = change;
    return net;
}

static void apply_acceptance(const hf_question *question, hf_finding *finding, double room) {
    const hf_rule *rule =
        hf_budget_find(question->budget, HF_RULE_ACCEPT, question->catalog, finding->function, finding->measure);
    const hf_change *net = &finding->net;
    if (!rule || net->change < finding->min_effect || net->low <= 0 || finding->own.change <= 0) return;
    const hf_change growth = growth_to_accept(finding, room);
    finding->is_accepted = growth.change <= rule->value * (1 + 1e-9);
    finding->holds_back = !finding->is_accepted && growth.low <= rule->value;
    if (finding->is_accepted) finding->allowed = fmin(growth.head - growth.base, finding->own.head - finding->own.base);
}

void hf_trial_examine(const hf_trial *trial, hf_finding *finding) {
    if (finding->is_examined) return;
    finding->is_examined = true;
    hf_rates rates[HF_SIDE_COUNT];
    hf_contrast alone;
    rates_of(rates, trial->question, finding, finding->kin->group);
    contrast_alone(&alone, trial, rates);
    finding->own = finding->net = hf_contrast_change(&alone);
    finding->p = alone.is_direct ? NAN : p_of_function(trial, finding->function, rates, &alone);
    finding->follows_traffic = hf_follows_traffic(trial->question, finding, rates, alone.sides);
    hf_rates_fini_sides(rates);
    if (finding->has_net) {
        hf_finding_rates(rates, trial->question, finding);
        contrast_alone(&alone, trial, rates);
        finding->own = hf_contrast_change(&alone);
        hf_rates_fini_sides(rates);
    }
}

double hf_trial_detectable(const hf_trial *trial, const hf_finding *finding, double alpha) {
    if (finding->function == HF_TOTAL) return hf_contrast_detectable(&trial->total, alpha, finding->min_effect);
    hf_rates rates[HF_SIDE_COUNT];
    hf_contrast alone, warned, relative;
    rates_of(rates, trial->question, finding, finding->kin->group);
    contrast_alone(&alone, trial, rates);
    const bool twice = has_second_test(trial, &alone);
    double detectable = hf_contrast_detectable(&alone, twice ? OWN_PART * alpha : alpha, finding->min_effect);
    if (twice) {
        hf_yardstick_contrasts(&warned, &relative, &trial->yardstick, finding->function, rates);
        detectable = fmax(detectable, hf_contrast_detectable(&warned, OWN_PART * alpha, 0));
        detectable = fmin(detectable, fmax(hf_contrast_detectable(&alone, OWN_SUPPORT, finding->min_effect),
                                           hf_contrast_detectable(&relative, (1 - OWN_PART) * alpha, 0)));
    }
    hf_rates_fini_sides(rates);
    return detectable;
}

static uint32_t name_in_base(const hf_finding *finding) {
    return finding->kin->status == HF_KIN_RENAMED ? g_array_index(finding->kin->from, uint32_t, 0) : finding->function;
}

/* What can be told without looking at single instances. */
static hf_finding outline(const hf_question *question, hf_measure measure, uint32_t function, const hf_kin *kin) {
    hf_finding out = {function, measure, kin, .has_net = kin->status == HF_KIN_MOVED};
    const double base = mean_of(question, HF_BASE, measure, name_in_base(&out));
    const double head = mean_of(question, HF_HEAD, measure, function);
    const double base_total = mean_of(question, HF_BASE, measure, HF_TOTAL);
    const double head_total = mean_of(question, HF_HEAD, measure, HF_TOTAL);
    const hf_rule *rule = hf_budget_find(question->budget, HF_RULE_THRESHOLD, question->catalog, function, measure);
    out.min_effect = rule ? rule->value : question->min_effect;
    out.share = fmax(base > 0 ? base / base_total : 0, head > 0 ? head / head_total : 0);
    out.size = out.share > 0 ? fabs(head - base) / fmax(base_total, head_total) : 0;
    if (rule || out.share >= LEAST_SHARE || function == HF_TOTAL)
        out.weight =
            CLAMP(out.share, LEAST_WEIGHT, MOST_WEIGHT) * (measure == HF_MEASURE_ALLOC_BYTES ? 1 : SIDE_MEASURE_WEIGHT);
    return out;
}

static int by_share(const void *left, const void *right) {
    const hf_finding *a = left, *b = right;
    return a->share != b->share ? (a->share < b->share) - (a->share > b->share) : a->function < b->function ? -1 : 1;
}

static bool runs_repeat(const hf_question *question, const hf_finding *findings, size_t count) {
    size_t tried = 0, repeated = 0;
    for (; tried < count && findings[tried].share >= LEAST_SHARE; tried++) {
        hf_rates rates[HF_SIDE_COUNT];
        hf_finding_rates(rates, question, &findings[tried]);
        repeated += hf_rates_repeat(rates);
        hf_rates_fini_sides(rates);
    }
    return (double)repeated >= REPEATING_PART * (double)tried;
}

/* Scales a function's cost in the head back to what it was in the base. */
static void take_out(hf_rates *head, const hf_finding *finding) {
    if (finding->own.head > 0) hf_rates_add(head, finding->function, -finding->allowed / finding->own.head);
}

static void examine_total(hf_trial *trial, hf_finding *total, const hf_finding *findings, size_t count) {
    hf_rates rates[HF_SIDE_COUNT];
    hf_finding_rates(rates, trial->question, total);
    bool has_accepted = false;
    for (size_t i = 0; i < count; i++) {
        if (findings[i].is_accepted) take_out(&rates[HF_HEAD], &findings[i]);
        has_accepted |= findings[i].is_accepted;
    }
    contrast_alone(&trial->total, trial, rates);
    total->own = hf_contrast_change(&trial->total);
    for (size_t i = 0; i < count; i++) {
        if (!findings[i].follows_traffic) continue;
        hf_rates_add(&rates[HF_BASE], name_in_base(&findings[i]), -1);
        hf_rates_add(&rates[HF_HEAD], findings[i].function, -1);
        total->has_net = true;
    }
    contrast_alone(&trial->total, trial, rates);
    hf_rates_fini_sides(rates);
    total->net = hf_contrast_change(&trial->total);
    total->p = trial->total.is_direct ? NAN : hf_contrast_p(&trial->total);
    total->is_examined = true;
    apply_acceptance(trial->question, total, INFINITY);
    if (total->is_accepted) total->weight = 0;
    total->is_accepted |= has_accepted;
}

static void excuse(const hf_question *question, hf_measure measure, hf_finding *findings, size_t count) {
    const double growth = mean_of(question, HF_HEAD, measure, HF_TOTAL) - mean_of(question, HF_BASE, measure, HF_TOTAL);
    double room = measure == HF_MEASURE_PEAK_BYTES ? growth : INFINITY;
    double fixed_share = 0;
    for (size_t i = 0; i < count; i++)
        if (findings[i].follows_traffic && hf_measure_reading(findings[i].measure) == HF_READING_ALLOCATED)
            fixed_share += findings[i].share;
    for (hf_finding *finding = findings; count--; finding++) {
        if (question->per == HF_PER_WORK && fixed_share > MOST_FIXED_SHARE) finding->follows_traffic = false;
        if (finding->is_examined && !finding->follows_traffic) apply_acceptance(question, finding, fmax(room, 0));
        room -= finding->allowed;
        if (finding->is_accepted || finding->follows_traffic) finding->weight = 0;
    }
}

void hf_trial_run(hf_trial *out, hf_answer *answer, const hf_question *question, hf_measure measure) {
    g_autoptr(GArray) rows = g_array_new(false, false, sizeof(hf_finding));
    const guint function_count = question->totals_only & hf_measure_bit(measure) ? 0 : answer->kin->len;
    for (uint32_t function = 0; function < function_count; function++) {
        const hf_kin *kin = &g_array_index(answer->kin, hf_kin, function);
        if (kin->known_as != function) continue;
        const hf_finding finding = outline(question, measure, function, kin);
        if (finding.share > 0) g_array_append_val(rows, finding);
    }
    g_array_sort(rows, by_share);
    hf_finding *findings = (hf_finding *)rows->data;
    *out = (hf_trial){question, .repeats = runs_repeat(question, findings, rows->len)};
    hf_yardstick_init(&out->yardstick, question, findings, rows->len);
    for (guint i = 0; i < rows->len; i++)
        if (findings[i].weight > 0 ||
            hf_budget_find(question->budget, HF_RULE_ACCEPT, question->catalog, findings[i].function, measure))
            hf_trial_examine(out, &findings[i]);
    excuse(question, measure, findings, rows->len);
    hf_finding total = outline(question, measure, HF_TOTAL, &ALONE);
    examine_total(out, &total, findings, rows->len);
    g_array_append_vals(answer->findings, findings, rows->len);
    g_array_append_val(answer->findings, total);
}
