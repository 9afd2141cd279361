#include "pyroscope/track.h"

#include <stdlib.h>
#include <xxhash.h>

#include "base/clock.h"

static const int64_t GONE_AFTER_MS = 3600000, UNDATED_RETRY_MS = 10000, MAX_LATE_NS = 600 * HF_NS_PER_S;
/* Spans come in whole seconds, and timers drift. */
static const int64_t SLACK_NS = 2 * HF_NS_PER_S;
enum { MAX_MISSED_UPLOADS = 3 };

G_STATIC_ASSERT(sizeof(hf_track_memory) <= sizeof(((hf_cursor *)0)->words));

hf_cursor hf_track_cursor(const hf_track_memory *memory) {
    hf_cursor cursor = {.count = sizeof *memory / sizeof *cursor.words};
    memcpy(cursor.words, memory, sizeof *memory);
    return cursor;
}

static hf_track new_track(const hf_sender *sender, uint64_t lane, uint64_t turn) {
    const uint64_t words[] = {GUINT64_TO_LE(sender->key[0]), GUINT64_TO_LE(sender->key[1]), GUINT64_TO_LE(lane),
                              GUINT64_TO_LE(turn)};
    hf_track track = {.lane = lane, .turn = turn};
    XXH128_canonicalFromHash((XXH128_canonical_t *)track.id, XXH3_128bits(words, sizeof words));
    return track;
}

void hf_track_pass_on(hf_track *track, const hf_sender *sender) {
    *track = new_track(sender, track->lane, track->turn + 1);
}

static hf_status load(hf_track *track, const hf_intake *intake, const hf_sender *sender, hf_error *error) {
    hf_standing standing;
    const hf_status status = intake->find(&standing, intake->self, sender->service, track->id, error);
    if (status) return status;
    track->last_sequence = standing.last_sequence;
    track->heard_ms = standing.heard_ms;
    track->interval_ns = (int64_t)standing.push_interval_ns;
    track->end_age_ns = standing.end_age_ns;
    track->has_ended = standing.has_exited;
    memcpy(&track->memory, standing.cursor.words, sizeof track->memory);
    return HF_OK;
}

/* Turns are taken without gaps, so the latest is found in steps that double, and start over when one goes too far. */
static hf_status load_latest(hf_track *out, const hf_intake *intake, const hf_sender *sender, uint64_t lane,
                             hf_error *error) {
    *out = new_track(sender, lane, 0);
    hf_status status = load(out, intake, sender, error);
    for (uint64_t step = 1; !status && out->last_sequence && step;) {
        hf_track later = new_track(sender, lane, out->turn + step);
        status = load(&later, intake, sender, error);
        if (later.last_sequence) *out = later;
        step = later.last_sequence ? 2 * step : step > 1;
    }
    return status;
}

static bool has_profile(const hf_track *track, const hf_arrival *arrival, int64_t now_ms) {
    const size_t remembered = arrival->is_dated ? HF_REMEMBERED_PROFILES : now_ms - track->heard_ms < UNDATED_RETRY_MS;
    for (size_t i = 0; i < remembered; i++)
        if (track->memory.digests[i] == arrival->digest) return true;
    return false;
}

static bool is_gone(const hf_track *track, int64_t now_ms) {
    return track->has_ended || now_ms - track->heard_ms > MAX(GONE_AFTER_MS, 3 * (track->interval_ns / HF_NS_PER_MS));
}

/* How well a lane suits a profile, worst first. */
typedef enum { FIT_NONE, FIT_VACANT, FIT_RESTARTED, FIT_LIKELY, FIT_ABUTS, FIT_ABUTS_FROM_PEER } fit;

/* Of a client whose spans abut. Its process has either lost whole uploads, or been replaced. */
static fit fit_after_gap(const hf_track *track, const hf_arrival *arrival) {
    const int64_t gap_ns = arrival->from_ns - track->memory.end_ns, span_ns = arrival->end_ns - arrival->from_ns;
    if (gap_ns < 0) return FIT_NONE;
    for (int missed = 1; missed <= MAX_MISSED_UPLOADS; missed++)
        if (llabs(gap_ns / missed - span_ns) <= SLACK_NS / missed) return FIT_LIKELY;
    return FIT_RESTARTED;
}

static fit fit_of(const hf_track *track, const hf_sender *sender, const hf_arrival *arrival, int64_t now_ms) {
    if (is_gone(track, now_ms)) return FIT_VACANT;
    const bool is_from_peer = sender->is_one_process || arrival->peer == track->memory.peer;
    if (arrival->from_ns == track->memory.end_ns) return is_from_peer ? FIT_ABUTS_FROM_PEER : FIT_ABUTS;
    if (!is_from_peer) return FIT_NONE;
    if (arrival->spans_abut && arrival->from_ns && !sender->is_one_process) return fit_after_gap(track, arrival);
    /* So far back is a clock that was set, and its levels must not wait for it to catch up. */
    return track->memory.end_ns - arrival->end_ns > MAX_LATE_NS ? FIT_RESTARTED : FIT_LIKELY;
}

static uint64_t distance_bytes(const hf_track *track, const hf_arrival *arrival) {
    return MAX(track->memory.live_bytes, arrival->live_bytes) - MIN(track->memory.live_bytes, arrival->live_bytes);
}

hf_status hf_track_find(hf_track *out, hf_track_verdict *out_verdict, const hf_intake *intake, const hf_sender *sender,
                        const hf_arrival *arrival, hf_error *error) {
    const int64_t now_ms = hf_clock_unix_ms();
    fit best = FIT_NONE;
    uint64_t lane = 0;
    for (hf_track track; lane < HF_MAX_LANES; lane++) {
        const hf_status status = load_latest(&track, intake, sender, lane, error);
        if (status) return status;
        if (!track.last_sequence) break;
        if (has_profile(&track, arrival, now_ms)) {
            *out_verdict = HF_TRACK_REPEATED;
            return HF_OK;
        }
        const fit found = fit_of(&track, sender, arrival, now_ms);
        if (!found || found < best) continue;
        if (found > best || distance_bytes(&track, arrival) < distance_bytes(out, arrival)) *out = track;
        best = found;
    }
    if (!best && lane == HF_MAX_LANES)
        return hf_fail(error, HF_ERR_LIMIT,
                       "more than %d processes send the same labels; give each a label that tells it apart",
                       HF_MAX_LANES);
    if (!best) *out = new_track(sender, lane, 0);
    if (best == FIT_VACANT) hf_track_pass_on(out, sender);
    *out_verdict = best == FIT_RESTARTED ? HF_TRACK_REPLACED : HF_TRACK_GOES_ON;
    return HF_OK;
}
