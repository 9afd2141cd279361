/* The verdict in words. */
#include "compare/comparison.h"

#include <math.h>

#include "present/fields.h"

static const struct {
    const char *name, *verb, *noun, *after_amount;
} WORDS[HF_MEASURE_COUNT] = {
    [HF_MEASURE_ALLOC_BYTES] = {"allocated bytes", "allocates", "bytes", ""},
    [HF_MEASURE_ALLOC_OBJECTS] = {"allocations", "allocates", "objects", " objects"},
    [HF_MEASURE_USABLE_BYTES] = {"usable bytes", "allocates", "usable bytes", " of usable memory"},
    [HF_MEASURE_LIVE_BYTES] = {"live bytes", "holds", "live bytes", ""},
    [HF_MEASURE_LIVE_OBJECTS] = {"live objects", "holds", "live objects", " objects"},
    [HF_MEASURE_PEAK_BYTES] = {"peak bytes", "holds", "bytes at the peak", " at the peak"},
};

const char *hf_cause_name(const hf_cause *cause) {
    static const char *const NAMES[HF_CAUSE_COUNT][2] = {
        [HF_CAUSE_CALLS] = {"fewer_calls", "more_calls"},
        [HF_CAUSE_BLOCKS] = {"smaller_blocks", "larger_blocks"},
        [HF_CAUSE_SIZE_CLASS] = {"size_class", "size_class"},
        [HF_CAUSE_RETENTION] = {"shorter_retention", "longer_retention"},
        [HF_CAUSE_LIVE_BLOCKS] = {"fewer_calls", "more_calls"},
        [HF_CAUSE_SITE] = {"vanished_site", "new_site"},
    };
    return NAMES[cause->kind][cause->head > cause->base];
}

/* Exact where rounding would hide the point: 4096 to 4100. */
static hf_short_text format_block(double bytes) {
    hf_short_text out = hf_format_bytes(bytes);
    if (bytes < 1e4) g_snprintf(out.text, sizeof out.text, "%.0f B", bytes);
    return out;
}

/* Seconds say little of a whole run, whose pace is the machine's, and nothing of a block that is freed at once. */
static char *describe_retention(const hf_comparison *comparison, const hf_finding *finding, const hf_cause *cause) {
    static const double LEAST_TELLING_S = 1e-4;
    if (cause->base <= 0 || cause->head <= 0)
        return g_strdup_printf(finding->measure == HF_MEASURE_PEAK_BYTES ? "it holds nothing at the peak of the %s"
                                                                         : "it keeps no blocks in the %s",
                               cause->base <= 0 ? "base" : "head");
    if (comparison->study.is_whole_runs || fmin(cause->base, cause->head) < LEAST_TELLING_S)
        return g_strdup_printf("a byte stays live %s %s", hf_format_share(fabs(cause->head / cause->base - 1)).text,
                               cause->head > cause->base ? "longer" : "less long");
    return g_strdup_printf("a byte stays live for %s instead of %s", hf_format_duration(cause->head).text,
                           hf_format_duration(cause->base).text);
}

static char *describe_cause(const hf_comparison *comparison, const hf_finding *finding, const hf_cause *cause) {
    const bool rose = cause->head > cause->base;
    switch (cause->kind) {
    case HF_CAUSE_CALLS:
        return g_strdup_printf("allocations per %s %s from %s to %s", comparison->study.unit, rose ? "rose" : "fell",
                               hf_format_count(cause->base).text, hf_format_count(cause->head).text);
    case HF_CAUSE_LIVE_BLOCKS:
        return g_strdup_printf("the blocks that it holds %s from %s to %s", rose ? "rose" : "fell",
                               hf_format_count(cause->base).text, hf_format_count(cause->head).text);
    case HF_CAUSE_BLOCKS:
        return g_strdup_printf("blocks %s from %s to %s", rose ? "grew" : "shrank", format_block(cause->base).text,
                               format_block(cause->head).text);
    case HF_CAUSE_SIZE_CLASS:
        return g_strdup_printf("blocks crossed a size class, and take %s from the allocator instead of %s",
                               format_block(cause->head).text, format_block(cause->base).text);
    case HF_CAUSE_RETENTION:
        return describe_retention(comparison, finding, cause);
    default:
        return g_strdup_printf("it %s nothing in the %s", WORDS[finding->measure].verb, rose ? "base" : "head");
    }
}

char *hf_cause_text(const hf_comparison *comparison, const hf_finding *finding, const hf_cause *cause) {
    g_autofree char *text = describe_cause(comparison, finding, cause);
    if (cause->function == finding->function) return g_steal_pointer(&text);
    return g_strdup_printf("%s: %s", hf_catalog_name(&comparison->study.catalog, cause->function), text);
}

static void append_unit(GString *out, const hf_comparison *c, hf_measure measure) {
    if (hf_measure_reading(measure) == HF_READING_ALLOCATED) g_string_append_printf(out, " per %s", c->study.unit);
}

static void append_finding(GString *out, const hf_comparison *c, const hf_finding *finding) {
    const hf_change *net = &finding->net;
    const char *verb = WORDS[finding->measure].verb, *noun = WORDS[finding->measure].noun;
    g_string_append(out, finding->function == HF_TOTAL ? "The service"
                                                       : hf_catalog_name(&c->study.catalog, finding->function));
    if (finding->kin->status == HF_KIN_MOVED) g_string_append(out, ", with the functions that share its cost,");
    if (finding->kin->status == HF_KIN_RENAMED)
        g_string_append_printf(out, ", formerly %s,",
                               hf_catalog_name(&c->study.catalog, g_array_index(finding->kin->from, uint32_t, 0)));
    if (isinf(net->change))
        g_string_append_printf(out, " now %s %s%s", verb,
                               hf_format_metric(hf_measure_names[finding->measure], net->head).text,
                               WORDS[finding->measure].after_amount);
    else
        g_string_append_printf(out, " %s %s %s %s", verb, hf_format_share(fabs(net->change)).text,
                               net->change > 0 ? "more" : "fewer", noun);
    append_unit(out, c, finding->measure);
    for (size_t i = 0; i < finding->cause_count; i++) {
        g_autofree char *cause = g_strdelimit(g_strdup(hf_cause_name(&finding->causes[i])), "_", ' ');
        g_string_append_printf(out, "%s%s%s", i ? ", " : " (", cause, i + 1 == finding->cause_count ? ")" : "");
    }
}

/* The first limit with that verdict, if there is one. */
static bool append_limit(GString *out, const hf_comparison *c, hf_limit_verdict verdict) {
    for (guint i = 0; i < c->answer.limits->len; i++) {
        const hf_limit_check *limit = &g_array_index(c->answer.limits, hf_limit_check, i);
        if (limit->verdict != verdict) continue;
        const char *metric = hf_measure_names[limit->measure];
        g_string_append_printf(out, "%s%s of %s", out->len ? "; " : "", metric, limit->name);
        if (isnan(limit->head)) {
            g_string_append(out, " has a limit, but the head has no such reading");
            return true;
        }
        g_string_append_printf(out, " is %s", hf_format_metric(metric, limit->head).text);
        append_unit(out, c, limit->measure);
        g_string_append_printf(out, ", %s its limit of %s",
                               verdict == HF_LIMIT_EXCEEDED ? "over" : "and not surely within",
                               hf_format_metric(metric, limit->rule->value).text);
        return true;
    }
    return false;
}

static void append_first_flag(GString *out, const hf_comparison *c, const hf_finding *first) {
    append_finding(out, c, first);
    const size_t count = c->answer.flagged_functions;
    if (count > 1)
        g_string_append_printf(out, ", and %zu more function%s %s", count - 1, count > 2 ? "s" : "",
                               first->verdict == HF_REGRESSION ? "grew" : "shrank");
    const hf_finding *total = hf_answer_total(&c->answer, first->measure);
    /* Even at the edge of its interval, the total shows less than half of the function's change. */
    const double most_shown = first->verdict == HF_REGRESSION ? total->net.high : -total->net.low;
    if (first != total && !total->is_accepted && total->verdict == HF_NO_CHANGE && most_shown < first->size / 2)
        g_string_append(out, ", but the total is unchanged, so the cost may only have moved");
}

static void append_flags(GString *out, const hf_comparison *c) {
    for (guint i = 0; !out->len && i < c->answer.findings->len; i++) {
        const hf_finding *finding = &g_array_index(c->answer.findings, hf_finding, i);
        if (finding->verdict == c->answer.verdict) append_first_flag(out, c, finding);
    }
    if (!append_limit(out, c, HF_LIMIT_EXCEEDED) && !out->len)
        g_string_append(out, "The functions that shrank are not listed, because of `limit`");
}

static void append_total(GString *out, const hf_comparison *c, const hf_finding *total) {
    g_string_append(out, WORDS[total->measure].name);
    append_unit(out, c, total->measure);
    if (!isfinite(total->net.high)) {
        g_string_append(out, total->own.base > 0 ? " are all fixed cost, so compare them per instance"
                                                 : " have no samples in the base");
        return;
    }
    g_string_append_printf(out, " changed by %s", hf_format_change(total->net.change).text);
    if (total->net.low < total->net.high)
        g_string_append_printf(out, " (%s to %s)", hf_format_change(total->net.low).text,
                               hf_format_change(total->net.high).text);
}

void hf_append_measures(GString *out, unsigned measures) {
    for (hf_measure measure = 0; measure < HF_MEASURE_COUNT; measure++) {
        if (!(measures & hf_measure_bit(measure))) continue;
        measures &= ~hf_measure_bit(measure);
        g_string_append_printf(out, "%s%s", WORDS[measure].name,
                               !measures                   ? ""
                               : measures & (measures - 1) ? ", "
                                                           : " and ");
    }
}

static void append_pass(GString *out, const hf_comparison *c) {
    unsigned unsure = 0;
    bool has_accepted = false;
    for (hf_measure measure = 0; measure < HF_MEASURE_COUNT; measure++) {
        const hf_finding *total = hf_answer_total(&c->answer, measure);
        if (total && total->verdict == HF_INCONCLUSIVE) unsure |= hf_measure_bit(measure);
        has_accepted |= total && total->is_accepted;
    }
    g_string_append_printf(
        out, "Nothing was found to change by %s or more%s: ", hf_format_share(c->question.min_effect).text,
        has_accepted ? " but what the budget accepts" : "");
    append_total(out, c, hf_answer_total(&c->answer, (hf_measure)g_bit_nth_lsf(c->question.decisive, -1)));
    if (!unsure) return;
    g_string_append(out, "; there is too little data to be as sure of ");
    hf_append_measures(out, unsure);
}

static void append_doubt(GString *out, const hf_comparison *c) {
    if (hf_answer_awaits_start_up(&c->answer)) {
        g_string_append_printf(out, "The %s is still starting, and its start-up can explain what it allocates more",
                               c->question.is_starting[HF_HEAD] ? "head" : "base");
        return;
    }
    for (guint i = 0; !out->len && i < c->answer.findings->len; i++) {
        const hf_finding *finding = &g_array_index(c->answer.findings, hf_finding, i);
        if (finding->holds_back) {
            append_finding(out, c, finding);
            g_string_append(out, ", which may be more than the budget accepts");
        } else if (finding->function == HF_TOTAL && finding->verdict == HF_INCONCLUSIVE &&
                   c->question.decisive & hf_measure_bit(finding->measure)) {
            g_string_append(out, "There is too little data to tell: ");
            append_total(out, c, finding);
            if (isfinite(finding->detectable))
                g_string_append_printf(out, ", and only growth of %s or more would surely show",
                                       hf_format_share(finding->detectable).text);
        }
    }
    if (!append_limit(out, c, HF_LIMIT_INCONCLUSIVE) && !out->len) g_string_append(out, "There is no verdict");
}

static void append_unmatched(GString *out, const hf_comparison *c) {
    const unsigned unmatched = c->question.totals_only & c->question.measures, bare = unmatched & c->study.bare;
    if (bare) {
        hf_append_measures(g_string_append(out, "; a file has no stacks for its "), bare);
        g_string_append(out, ", so only their total is judged");
    }
    if (unmatched & ~bare)
        g_string_append(out, "; only totals are judged where one side lacks the symbols that the other has");
}

static void append_caveats(GString *out, const hf_comparison *c) {
    const hf_answer *answer = &c->answer;
    if (c->question.per == HF_PER_SECOND && hf_verdict_is_flag(answer->verdict) &&
        fabs(answer->common_shift) >= c->question.min_effect)
        g_string_append(out, "; without a work counter, traffic can explain a change that all sites share");
    if (c->has_one_side) g_string_append(out, "; the base and the head are the same selection");
    if (answer->assumed) {
        g_string_append_printf(out, "; with one instance a side, a %s spread between instances is assumed",
                               hf_format_share(HF_ASSUMED_SPREAD).text);
        if (answer->assumed != c->question.measures) hf_append_measures(g_string_append(out, " for "), answer->assumed);
    }
    append_unmatched(out, c);
    const unsigned lacked = c->unjudged & ~c->study.told, untimed = c->unjudged & c->study.told & ~c->study.usable;
    if (lacked) hf_append_measures(g_string_append(out, "; the profiles do not all tell "), lacked);
    if (untimed)
        g_string_append(out, "; allocations are not judged, since the files do not say how long they were counted");
    if (c->unjudged & c->study.usable & hf_reading_measures(HF_READING_LIVE))
        g_string_append(out, "; live bytes are not judged, since the sides have no process age in common");
    if (c->unjudged & c->study.usable & c->question.decisive & hf_reading_measures(HF_READING_PEAK))
        g_string_append(out, "; peak bytes are not judged, since a side has reported no peak");
}

char *hf_comparison_reason(const hf_comparison *comparison) {
    if (comparison->shortfall) return g_strdup_printf("There is no verdict, because %s.", comparison->shortfall);
    GString *out = g_string_new("");
    if (hf_verdict_is_flag(comparison->answer.verdict)) append_flags(out, comparison);
    if (comparison->answer.verdict == HF_NO_CHANGE) append_pass(out, comparison);
    if (comparison->answer.verdict == HF_INCONCLUSIVE) append_doubt(out, comparison);
    append_caveats(out, comparison);
    return g_string_free(g_string_append_c(out, '.'), false);
}

static const char *advice_without_figures(const hf_comparison *c) {
    if (c->unjudged & c->question.decisive & c->study.told & ~c->study.usable)
        return "If the files cover the same work, compare them per instance.";
    if (c->unjudged & c->question.decisive)
        return "Select instances that both sides have such readings of, at the same process age.";
    for (guint i = 0; i < c->answer.limits->len; i++)
        if (isnan(g_array_index(c->answer.limits, hf_limit_check, i).head))
            return "Select a head that reports the metric, or take its limit out of the budget.";
    return "The figure lies too near its budget to say how much more data would settle it.";
}

/* Dozens, or ten times what there is, but no more than a comparison reads. */
static bool is_within_reach(const hf_comparison *c) {
    enum { DOZENS = 50, MOST_GROWTH = 10 };
    const size_t present = MAX(hf_study_cohort(&c->study, HF_BASE)->compared_instances,
                               hf_study_cohort(&c->study, HF_HEAD)->compared_instances);
    return c->answer.needed_instances <= (double)CLAMP(MOST_GROWTH * present, DOZENS, HF_MAX_COHORT_INSTANCES);
}

static char *advice_beyond_reach(const hf_comparison *c) {
    enum { MOST_FACTOR = 100 };
    if (c->answer.needed_duration_factor <= MOST_FACTOR)
        return g_strdup_printf("About %g times the data from these instances should settle it.",
                               c->answer.needed_duration_factor);
    const hf_quality *base = &hf_study_cohort(&c->study, HF_BASE)->quality,
                     *head = &hf_study_cohort(&c->study, HF_HEAD)->quality;
    return g_strconcat("This data cannot tell, and no reasonable amount of the same kind would. ",
                       MAX(base->sample_bytes, head->sample_bytes) <= 1
                           ? "The instances differ too much among themselves."
                       : base->foreign_instances || head->foreign_instances
                           ? "Have the profiler sample more often."
                           : "Use a smaller HEAPFLEET_SAMPLE_BYTES, or one exact run a side.",
                       NULL);
}

char *hf_comparison_advice(const hf_comparison *comparison) {
    const hf_answer *answer = &comparison->answer;
    if (comparison->shortfall) return g_strdup("Ask again once a server for each partition has all of the range.");
    if (hf_answer_awaits_start_up(answer))
        return g_strdup("Ask again after its next push. To judge start-up too, set `warmup` to 0.");
    if (isnan(answer->needed_instances)) return g_strdup(advice_without_figures(comparison));
    if (!is_within_reach(comparison)) return advice_beyond_reach(comparison);
    if (hf_study_cohort(&comparison->study, HF_BASE)->quality.foreign_instances ||
        hf_study_cohort(&comparison->study, HF_HEAD)->quality.foreign_instances)
        return g_strdup_printf("About %.0f %s a side should settle it.", answer->needed_instances,
                               comparison->study.is_of_files ? "files" : "instances");
    if (answer->assumed & comparison->question.decisive)
        return g_strdup_printf("Run at least %.0f instances a side, so that their spread can be measured, or one exact "
                               "run a side.",
                               answer->needed_instances);
    if (!(comparison->question.decisive & hf_reading_measures(HF_READING_ALLOCATED)))
        return g_strdup_printf(
            "About %.0f instances a side should settle it, or fewer with a smaller HEAPFLEET_SAMPLE_BYTES.",
            answer->needed_instances);
    if (isnan(answer->needed_duration_factor))
        return g_strdup_printf("About %.0f instances a side should settle it; longer runs of these would not.",
                               answer->needed_instances);
    return g_strdup_printf("About %.0f instances a side, or %g times the data from these, should settle it.",
                           answer->needed_instances, answer->needed_duration_factor);
}
