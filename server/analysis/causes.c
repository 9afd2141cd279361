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
    const hf_cause cause = {kind, base, head};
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
        retention[side] = held[side].bytes / (made[side].bytes * hf_side_exposure_per_second(&question->sides[side]));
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

void hf_explain_causes(hf_finding *finding, const hf_question *question) {
    const bool is_told = hf_verdict_is_flag(finding->verdict) || (finding->is_accepted && finding->weight <= 0);
    if (!is_told &&
        (finding->weight <= 0 || finding->measure != HF_MEASURE_ALLOC_BYTES || finding->function == HF_TOTAL))
        return;
    const hf_reading reading = hf_measure_reading(finding->measure);
    const amounts sides[] = {amounts_of(question, finding, HF_BASE, reading),
                             amounts_of(question, finding, HF_HEAD, reading)};
    const amounts *base = &sides[HF_BASE], *head = &sides[HF_HEAD];
    if (!is_told) {
        consider_size_class(finding, base, head, fmax(log1p(finding->min_effect), LEAST_ROUNDING));
        return;
    }
    /* Bounded, so that the causes of a change from or to nothing still have parts. */
    const double whole = CLAMP(log1p(finding->net.change), -3, 3);
    const bool is_bytes = hf_measure_amount(finding->measure) != HF_AMOUNT_OBJECTS;
    const bool is_one_sided = finding->net.base <= 0 || finding->net.head <= 0;
    if (finding->kin->status == HF_KIN_NEW || finding->kin->status == HF_KIN_VANISHED ||
        (is_one_sided && reading == HF_READING_ALLOCATED)) {
        finding->causes[finding->cause_count++] = (hf_cause){HF_CAUSE_SITE, finding->net.base, finding->net.head};
    } else if (reading != HF_READING_ALLOCATED) {
        explain_held(finding, question, sides, whole);
    } else {
        consider(finding, HF_CAUSE_CALLS, base->objects, head->objects, whole);
        if (is_bytes)
            consider(finding, HF_CAUSE_BLOCKS, base->bytes / base->objects, head->bytes / head->objects, whole);
    }
    if (is_bytes) consider_size_class(finding, base, head, copysign(LEAST_ROUNDING, whole));
}
