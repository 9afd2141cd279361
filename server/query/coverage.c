#include "query/coverage.h"

#include "query/internal.h"

static const char *const WINDOWS[] = {"push", "minute", "hour", "day"};

static hf_level level_across(const hf_selection *selection, int64_t edge_ms) {
    hf_level level = HF_LEVEL_PUSH;
    for (size_t i = 0; i < selection->count; i++) {
        const hf_progress *progress = &selection->instances[i]->progress;
        if (progress->first_end_ms <= edge_ms && edge_ms < progress->end_ms)
            level = MAX(level, hf_progress_finest(progress, edge_ms));
    }
    return level;
}

hf_range hf_coverage_widen(const hf_selection *selection) {
    hf_range range = selection->given;
    if (range.from_ms > 0) range.from_ms = hf_level_floor_ms(level_across(selection, range.from_ms), range.from_ms);
    const hf_level level = level_across(selection, range.to_ms);
    if (level) range.to_ms = hf_level_window_ms(level, range.to_ms);
    return range;
}

hf_level hf_coverage_level(const hf_selection *selection) {
    hf_level level = HF_LEVEL_PUSH;
    for (size_t i = 0; i < selection->count; i++) {
        const hf_progress *progress = &selection->instances[i]->progress;
        const int64_t first_ms = MAX(progress->first_end_ms, selection->range.from_ms + 1);
        /* An instance's only push is as fine in a roll-up as it was. */
        if (progress->first_end_ms < progress->end_ms) level = MAX(level, hf_progress_finest(progress, first_ms));
    }
    return level;
}

static char *spell(int64_t time_ms) {
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(time_ms / 1000);
    return g_date_time_format_iso8601(time);
}

static const char *excuse(hf_drop_cause cause) {
    return cause == HF_DROP_FOR_DISK        ? " early, to stay within --max-disk"
           : cause == HF_DROP_FOR_INSTANCES ? " early, to stay within --max-instances"
                                            : "";
}

const char *hf_coverage_expiry(const hf_selection *selection) {
    g_autofree char *time = spell(selection->expired_ms);
    g_autofree char *text =
        g_strdup_printf("data up to %s has expired%s", time, excuse(selection->causes[HF_LEVEL_DAY]));
    return hf_query_text(selection->query, text);
}

static void report_edge(const hf_selection *selection, const char *verb, int64_t asked_ms, int64_t edge_ms) {
    if (asked_ms == edge_ms) return;
    g_autofree char *time = spell(edge_ms);
    hf_query_note_retention(selection->query, "the range was widened to %s at %s, since finer detail is no longer kept",
                            verb, time);
}

void hf_coverage_report(const hf_selection *selection, hf_range asked) {
    if (selection->expired_ms) hf_query_note_retention(selection->query, "%s", hf_coverage_expiry(selection));
    report_edge(selection, "start", asked.from_ms, selection->given.from_ms);
    report_edge(selection, "end", asked.to_ms, selection->given.to_ms);
    const hf_level level = hf_coverage_level(selection);
    if (level && selection->causes[level - 1])
        hf_query_note_retention(selection->query, "detail finer than the %s was dropped%s", WINDOWS[level],
                                excuse(selection->causes[level - 1]));
}

int64_t hf_coverage_fit_step_ms(const hf_selection *selection, int64_t step_ms, bool was_asked) {
    const hf_level level = hf_coverage_level(selection);
    const int64_t fitted_ms = hf_level_window_ms(level, step_ms);
    if (was_asked && fitted_ms != step_ms)
        hf_query_note_retention(
            selection->query, "the step was raised to whole %ss, since finer detail is no longer kept", WINDOWS[level]);
    return fitted_ms;
}
