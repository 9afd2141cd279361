#include "ingest/placement.h"

#include <glib.h>
#include <string.h>

#include "base/clock.h"

/* How much later than the truth the network may make a push seem before we suspect a clock instead. */
enum { USUAL_DELAY_MS = 2000, LONGEST_DELAY_MS = 60000 };

hf_place hf_place_of(const hf_progress *progress, const hf_push *push) {
    if (push->first_sequence > progress->last_sequence) {
        if (progress->exited) return HF_PLACE_AFTER_END;
        return push->first_sequence == progress->last_sequence + 1 ? HF_PLACE_NEXT : HF_PLACE_AFTER_GAP;
    }
    for (uint32_t i = 0; i < progress->gap_count; i++) {
        const hf_sequence_range gap = progress->gaps[i];
        if (push->first_sequence >= gap.first && push->last_sequence <= gap.last) return HF_PLACE_IN_GAP;
        if (push->first_sequence <= gap.last && push->last_sequence >= gap.first) return HF_PLACE_OVERLAP;
    }
    return push->last_sequence <= progress->last_sequence ? HF_PLACE_APPLIED : HF_PLACE_OVERLAP;
}

static void remove_gap(hf_progress *progress, uint32_t index) {
    memmove(&progress->gaps[index], &progress->gaps[index + 1],
            (--progress->gap_count - index) * sizeof *progress->gaps);
}

/* Forgetting a gap errs toward losing a very late push, never toward counting one twice. */
static void add_gap(hf_progress *progress, uint64_t first, uint64_t last) {
    if (first > last) return;
    if (progress->gap_count == HF_MAX_SEQUENCE_GAPS) remove_gap(progress, 0);
    progress->gaps[progress->gap_count++] = (hf_sequence_range){first, last};
}

static void fill_gap(hf_progress *progress, const hf_push *push) {
    uint32_t index = 0;
    while (push->first_sequence < progress->gaps[index].first || push->last_sequence > progress->gaps[index].last)
        index++;
    const hf_sequence_range gap = progress->gaps[index];
    remove_gap(progress, index);
    add_gap(progress, gap.first, push->first_sequence - 1);
    add_gap(progress, push->last_sequence + 1, gap.last);
    progress->missing_sequences -= push->last_sequence - push->first_sequence + 1;
}

static int64_t to_ms(uint64_t ns) { return (int64_t)(ns / HF_NS_PER_MS); }

/* The process's age at sending dates its birth on our clock, late by the network's delay. An earlier estimate, or the
 * host's own word, is better as long as it is consistent with that. */
static int64_t find_birth_ms(const hf_progress *progress, const hf_push *push, int64_t now_ms) {
    const bool known = progress->last_sequence;
    const int64_t claimed_ms = known ? progress->birth_ms : push->identity.start_unix_ns / HF_NS_PER_MS;
    if (!push->sent_age_ns) return claimed_ms ? claimed_ms : now_ms - to_ms(push->end_age_ns);
    const int64_t latest_ms = now_ms - to_ms(push->sent_age_ns);
    return claimed_ms >= latest_ms - (known ? LONGEST_DELAY_MS : USUAL_DELAY_MS) ? MIN(claimed_ms, latest_ms)
                                                                                 : latest_ms;
}

/* Retention closes the last windows of an instance that has long been silent. */
static int64_t earliest_end_ms(const hf_progress *progress) {
    int64_t end_ms = progress->end_ms;
    for (hf_level level = 0; level < HF_LEVEL_COUNT; level++) end_ms = MAX(end_ms, progress->rolled_ms[level] + 1);
    return end_ms;
}

int64_t hf_place_latest_ms(const hf_progress *progress, int64_t now_ms) {
    return MAX(MAX(now_ms, progress->met_ms), earliest_end_ms(progress));
}

static void advance(hf_span *span, hf_progress *progress, const hf_push *push, int64_t now_ms) {
    const bool first = !progress->last_sequence, gap = push->first_sequence > progress->last_sequence + 1;
    progress->birth_ms = find_birth_ms(progress, push, now_ms);
    span->end_ms = MAX(MIN(progress->birth_ms + to_ms(push->end_age_ns), now_ms), earliest_end_ms(progress));
    span->start_ms = progress->end_ms;
    if (first || gap)
        span->start_ms = MAX(span->start_ms, MIN(progress->birth_ms + to_ms(push->start_age_ns), span->end_ms - 1));
    span->start_age_ns = MAX(push->start_age_ns, progress->end_age_ns);
    span->end_age_ns = MAX(push->end_age_ns, progress->end_age_ns);
    if (first) {
        progress->met_ms = MAX(progress->met_ms, now_ms);
        progress->start_ms = span->start_ms;
        progress->first_end_ms = span->end_ms;
        progress->start_age_ns = span->start_age_ns;
        progress->first_end_age_ns = span->end_age_ns;
    }
    add_gap(progress, progress->last_sequence + 1, push->first_sequence - 1);
    progress->missing_sequences += push->first_sequence - progress->last_sequence - 1;
    progress->last_sequence = push->last_sequence;
    progress->end_ms = span->end_ms;
    progress->end_age_ns = span->end_age_ns;
    progress->exited = push->final;
}

void hf_place_record(hf_span *out_span, hf_progress *progress, const hf_push *push, int64_t now_ms) {
    if (hf_place_of(progress, push) == HF_PLACE_IN_GAP) {
        /* Its own time may have been rolled up. Counting it at the instance's end loses only time resolution. */
        fill_gap(progress, push);
        out_span->start_ms = out_span->end_ms = progress->end_ms = earliest_end_ms(progress);
        out_span->start_age_ns = out_span->end_age_ns = progress->end_age_ns;
    } else {
        advance(out_span, progress, push, now_ms);
    }
    out_span->first_end_ms = out_span->end_ms;
    out_span->duration_ns = push->end_age_ns - push->start_age_ns;
    progress->heard_ms = now_ms;
    if (push->sent_unix_ns > 0) progress->skew_ms = push->sent_unix_ns / HF_NS_PER_MS - now_ms;
}
