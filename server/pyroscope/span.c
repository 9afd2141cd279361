#include "pyroscope/span.h"

#include <stdlib.h>

#include "base/clock.h"

/* That of pyroscope-go and of Alloy, assumed until a sender's own shows. */
static const int64_t USUAL_INTERVAL_NS = 15 * HF_NS_PER_S, LEAST_INTERVAL_NS = HF_NS_PER_S;

bool hf_span_is_late(const hf_track *track, const hf_arrival *arrival) {
    return arrival->end_ns < track->memory.end_ns;
}

/* The stored interval changes only by more than jitter, and one outage does not pass for a slow cadence. */
static int64_t choose_interval_ns(const hf_track *track, const hf_arrival *arrival) {
    const int64_t known_ns = track->interval_ns, since_last_ns = arrival->end_ns - track->memory.end_ns;
    const int64_t seen_ns = arrival->from_ns ? arrival->end_ns - arrival->from_ns
                            : known_ns       ? 4 * MIN(since_last_ns / 4, known_ns)
                                             : USUAL_INTERVAL_NS;
    return llabs(seen_ns - known_ns) > known_ns / 4 || !known_ns ? MAX(seen_ns, LEAST_INTERVAL_NS) : known_ns;
}

static void remember(hf_track_memory *memory, const hf_arrival *arrival) {
    memmove(memory->digests + 1, memory->digests, sizeof memory->digests - sizeof *memory->digests);
    memory->digests[0] = arrival->digest;
    if (arrival->end_ns < memory->end_ns) return;
    memory->end_ns = arrival->end_ns;
    memory->peer = arrival->peer;
    memory->live_bytes = arrival->live_bytes;
}

void hf_span_place(hf_push *push, hf_track *track, const hf_arrival *arrival, bool knows_allocated) {
    hf_track_memory *memory = &track->memory;
    const bool is_first = !track->last_sequence, is_late = hf_span_is_late(track, arrival);
    const int64_t interval_ns = is_late ? track->interval_ns : choose_interval_ns(track, arrival);
    const int64_t start_ns = !knows_allocated      ? arrival->end_ns
                             : arrival->from_ns    ? arrival->from_ns
                             : is_first || is_late ? arrival->end_ns - interval_ns
                                                   : memory->end_ns;
    if (is_first) memory->birth_ns = start_ns;
    /* A number that is skipped marks the time before the span as unknown. */
    const bool follows_gap = !is_first && start_ns - memory->end_ns > interval_ns / 2;
    push->first_sequence = push->last_sequence = track->last_sequence + 1 + follows_gap;
    push->start_age_ns = (uint64_t)MAX(start_ns - memory->birth_ns, 0);
    push->end_age_ns = (uint64_t)MAX(arrival->end_ns - memory->birth_ns, 0);
    push->complete = !is_late;
    push->final = false;
    memcpy(push->identity.instance_id, track->id, sizeof track->id);
    push->identity.push_interval_ns = (uint64_t)interval_ns;
    /* A clock that is ahead is set back to ours. One that is behind cannot be told from a backlog. */
    push->identity.start_unix_ns = MAX(memory->birth_ns - MAX(arrival->end_ns - hf_clock_unix_ns(), 0), 1);
    remember(memory, arrival);
}
