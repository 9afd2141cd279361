/* Why a row changed. Allocated bytes are calls times block size, and live bytes are that times retention, so the log of
 * a change splits into the logs of its causes. */
#include "analysis/trial.h"

#include <math.h>

/* A cause is named if it explains this part of the change. */
static const double TELLING_PART = 0.25;
/* Rounding that moved by less is the chance of which sizes were sampled. */
static const double LEAST_ROUNDING = 0.03;

typedef struct {
    double bytes, objects, usable;
} amounts;

static amounts amounts_of(const hf_question *question, const hf_finding *finding, int side, hf_reading reading) {
    const hf_evidence *evidence = &question->sides[side].readings[reading];
    const GArray *group = finding->kin->group;
    amounts out = {0};
    for (guint i = 0; i < (group ? group->len : 1); i++) {
        const uint32_t function = group ? g_array_index(group, uint32_t, i) : finding->function;
        out.bytes += hf_evidence_mean(evidence, function, HF_AMOUNT_BYTES);
        out.objects += hf_evidence_mean(evidence, function, HF_AMOUNT_OBJECTS);
        out.usable += hf_evidence_mean(evidence, function, HF_AMOUNT_USABLE);
    }
    return out;
}

static double log_change(const hf_cause *cause) { return log(cause->head / cause->base); }

/* Keeps the causes in order of size. One that cannot be computed is NAN, and is left out. */
static void consider(hf_finding *finding, hf_cause_kind kind, double base, double head, double whole) {
    const hf_cause cause = {kind, finding->function, base, head};
    if (!(log_change(&cause) / whole >= TELLING_PART)) return;
    size_t place = finding->cause_count++;
    for (; place && fabs(log_change(&finding->causes[place - 1])) < fabs(log_change(&cause)); place--)
        finding->causes[place] = finding->causes[place - 1];
    finding->causes[place] = cause;
}

/* How much more the usable size of a block grew than the size requested, as a log. */
static double rounding_change(const amounts *base, const amounts *head) {
    return log(head->usable / head->bytes) - log(base->usable / base->bytes);
}

static void consider_size_class(hf_finding *finding, const amounts *base, const amounts *head, double least) {
    const double rounding = rounding_change(base, head),
                 requested = log(head->bytes / head->objects / (base->bytes / base->objects));
    if (rounding / least >= 1 && requested * least >= 0)
        consider(finding, HF_CAUSE_SIZE_CLASS, base->usable / base->objects, head->usable / head->objects, least);
}

/* A function that allocates all along holds more either because it allocates more or because it frees later. */
static void explain_held(hf_finding *finding, const hf_question *question, const amounts held[HF_SIDE_COUNT],
                         double whole) {
    amounts made[HF_SIDE_COUNT];
    double retention[HF_SIDE_COUNT];
    for (int side = 0; side < HF_SIDE_COUNT; side++) {
        made[side] = amounts_of(question, finding, side, HF_READING_ALLOCATED);
        /* How long a whole run took says more of the machine than of the code, so both go by the base's clock. */
        const hf_side *clock = &question->sides[question->is_whole_runs ? HF_BASE : side];
        retention[side] = held[side].bytes / (made[side].bytes * hf_side_exposure_per_second(clock));
    }
    const bool is_flow = isfinite(retention[HF_BASE]) && isfinite(retention[HF_HEAD]);
    const amounts *sized = is_flow ? made : held;
    consider(finding, is_flow ? HF_CAUSE_CALLS : HF_CAUSE_LIVE_BLOCKS, sized[HF_BASE].objects, sized[HF_HEAD].objects,
             whole);
    if (hf_measure_amount(finding->measure) != HF_AMOUNT_OBJECTS)
        consider(finding, HF_CAUSE_BLOCKS, sized[HF_BASE].bytes / sized[HF_BASE].objects,
                 sized[HF_HEAD].bytes / sized[HF_HEAD].objects, whole);
    /* Retention in seconds follows the speed of the host too, so it is named only for what the others leave over. */
    const hf_amount amount = hf_measure_amount(finding->measure);
    const double flow = amount == HF_AMOUNT_OBJECTS ? made[HF_HEAD].objects / made[HF_BASE].objects
                                                    : made[HF_HEAD].bytes / made[HF_BASE].bytes;
    if (is_flow && 1 - log(flow) / whole >= TELLING_PART)
        consider(finding, HF_CAUSE_RETENTION, retention[HF_BASE], retention[HF_HEAD], whole);
    if (!finding->cause_count)
        consider(finding, HF_CAUSE_LIVE_BLOCKS, held[HF_BASE].objects, held[HF_HEAD].objects, whole);
}

static void explain_change(hf_finding *finding, const hf_question *question) {
    const hf_reading reading = hf_measure_reading(finding->measure);
    const amounts sides[] = {amounts_of(question, finding, HF_BASE, reading),
                             amounts_of(question, finding, HF_HEAD, reading)};
    const amounts *base = &sides[HF_BASE], *head = &sides[HF_HEAD];
    /* Bounded, so that the causes of a change from or to nothing still have parts. */
    const double whole = CLAMP(log1p(finding->net.change), -3, 3);
    const bool is_bytes = hf_measure_amount(finding->measure) != HF_AMOUNT_OBJECTS;
    const bool is_one_sided = finding->net.base <= 0 || finding->net.head <= 0;
    if (finding->kin->status == HF_KIN_NEW || finding->kin->status == HF_KIN_VANISHED ||
        (is_one_sided && reading == HF_READING_ALLOCATED)) {
        finding->causes[finding->cause_count++] =
            (hf_cause){HF_CAUSE_SITE, finding->function, finding->net.base, finding->net.head};
    } else if (reading != HF_READING_ALLOCATED) {
        explain_held(finding, question, sides, whole);
    } else {
        consider(finding, HF_CAUSE_CALLS, base->objects, head->objects, whole);
        if (is_bytes)
            consider(finding, HF_CAUSE_BLOCKS, base->bytes / base->objects, head->bytes / head->objects, whole);
    }
    if (is_bytes) consider_size_class(finding, base, head, copysign(LEAST_ROUNDING, whole));
}

static double amount_of(const hf_question *question, const hf_finding *finding, int side) {
    const amounts all = amounts_of(question, finding, side, hf_measure_reading(finding->measure));
    const hf_amount amount = hf_measure_amount(finding->measure);
    return amount == HF_AMOUNT_OBJECTS ? all.objects : amount == HF_AMOUNT_USABLE ? all.usable : all.bytes;
}

/* A function, or the group that shares its cost, as a part of the total. */
static hf_finding explain_part(const hf_finding *finding, const hf_question *question, double total_change) {
    hf_finding part = {finding->function, finding->measure, .kin = finding->kin};
    hf_change *net = &part.net;
    net->base = amount_of(question, &part, HF_BASE);
    net->head = amount_of(question, &part, HF_HEAD);
    /* Where the peak has moved to a function, it answers for no more than the peak's change. */
    if (finding->measure == HF_MEASURE_PEAK_BYTES && (net->head - net->base) / total_change > 1)
        *(total_change > 0 ? &net->base : &net->head) = fmax(net->base, net->head) - fabs(total_change);
    net->change = net->head / net->base - 1;
    if (net->head != net->base) explain_change(&part, question);
    return part;
}

/* The service's mean block size and retention shift whenever its mix of functions does, so they explain nothing. The
 * total's causes are those of its functions, each told by the function that it changed most. */
static void explain_total(hf_finding *total, const hf_answer *answer, const hf_question *question) {
    const double change = total->net.head - total->net.base;
    double sums[HF_CAUSE_COUNT] = {0}, largest[HF_CAUSE_COUNT] = {0};
    hf_cause causes[HF_CAUSE_COUNT];
    g_autoptr(GHashTable) groups = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < answer->findings->len; i++) {
        const hf_finding *finding = &g_array_index(answer->findings, hf_finding, i);
        if (finding->measure != total->measure || finding->function == HF_TOTAL) continue;
        if (finding->is_accepted || finding->follows_traffic) continue;
        if (finding->kin->group && !g_hash_table_add(groups, finding->kin->group)) continue;
        const hf_finding part = explain_part(finding, question, change);
        const double share = (part.net.head - part.net.base) / change;
        if (!part.cause_count) continue;
        const hf_cause_kind kind = part.causes[0].kind;
        /* In a peak that has moved, the functions that it left say nothing of why. */
        if (share > 0 || total->measure != HF_MEASURE_PEAK_BYTES) sums[kind] += share;
        if (share > largest[kind]) largest[kind] = share, causes[kind] = part.causes[0];
    }
    while (true) {
        hf_cause_kind best = 0;
        for (hf_cause_kind kind = 1; kind < HF_CAUSE_COUNT; kind++)
            if (sums[kind] > sums[best]) best = kind;
        if (sums[best] <= 0 || (total->cause_count && sums[best] < TELLING_PART)) return;
        total->causes[total->cause_count++] = causes[best];
        sums[best] = 0;
    }
}

void hf_explain_causes(hf_finding *finding, const hf_answer *answer, const hf_question *question) {
    const bool is_told = hf_verdict_is_flag(finding->verdict) || (finding->is_accepted && finding->weight <= 0);
    if (finding->function == HF_TOTAL) {
        if (is_told && !(question->totals_only & hf_measure_bit(finding->measure)))
            explain_total(finding, answer, question);
    } else if (is_told) {
        explain_change(finding, question);
    } else if (finding->weight > 0 && finding->measure == HF_MEASURE_ALLOC_BYTES) {
        const amounts base = amounts_of(question, finding, HF_BASE, HF_READING_ALLOCATED),
                      head = amounts_of(question, finding, HF_HEAD, HF_READING_ALLOCATED);
        consider_size_class(finding, &base, &head, fmax(log1p(finding->min_effect), LEAST_ROUNDING));
    }
}
