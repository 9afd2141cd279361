#include "pyroscope/keeper.h"

#include "pyroscope/counters.h"
#include "pyroscope/heap.h"
#include "pyroscope/span.h"

enum { LOCKS = 256, MAX_TRIES = 8, FIRST_PAUSE_MS = 10 };

struct hf_keeper {
    const hf_intake *intake;
    hf_shelf *shelf;
    GMutex locks[LOCKS]; /* By sender's key: held from reading its tracks until the push is stored. */
};

hf_keeper *hf_keeper_new(const hf_intake *intake) {
    hf_keeper *keeper = g_new(hf_keeper, 1);
    *keeper = (hf_keeper){intake, .shelf = hf_shelf_new()};
    for (size_t i = 0; i < LOCKS; i++) g_mutex_init(&keeper->locks[i]);
    return keeper;
}

void hf_keeper_free(hf_keeper *keeper) {
    for (size_t i = 0; i < LOCKS; i++) g_mutex_clear(&keeper->locks[i]);
    hf_shelf_free(keeper->shelf);
    g_free(keeper);
}

typedef struct {
    hf_keeper *keeper;
    hf_heap heap;
    hf_sender sender;
    hf_arrival arrival;
    hf_counts counts;
    hf_counters *previous; /* From the upload's own earlier profile. */

    hf_track track;
    hf_track_verdict verdict;
    bool knows_allocated, was_overtaken;
} job;

static void forget_allocated(job *j) {
    hf_push *push = &j->heap.reading.push;
    hf_profile_clear(&push->allocated);
    push->sizes = push->large_sizes = (hf_sketch_list){0};
    j->knows_allocated = false;
}

/* Pyroscope takes an undeclared profile for a span's, but a script that posts Go's own sends counters. A real span
 * soon shows by blocks that are older than it, or by a site that allocated less than before. */
static hf_counts judge_counts(const job *j) {
    const hf_pprof_facts *facts = &j->heap.facts;
    if (!(facts->source.metrics & HF_HAS_ALLOCATED) || facts->negative_allocated) return HF_COUNTS_SPAN;
    if (j->previous) return HF_COUNTS_LIFE;
    if (facts->source.duration_ns) return HF_COUNTS_SPAN;
    if (j->counts) return j->counts;
    if (j->track.memory.counts_up) return HF_COUNTS_LIFE;
    const bool may_count_up =
        facts->is_from_go && !facts->holds_older_blocks && facts->source.end_unix_ns > j->track.memory.taken_ns;
    return may_count_up ? HF_COUNTS_UNDECLARED : HF_COUNTS_SPAN;
}

/* Leaves in the push what was allocated in its span. Counters that fall are those of a new process. */
static void find_allocated(job *j, hf_counts counts, const hf_counters *shelved) {
    const hf_counters *earlier = j->previous ? j->previous : shelved;
    const bool subtracts = counts != HF_COUNTS_SPAN && earlier;
    const bool has_risen = subtracts && hf_counters_subtract(&j->heap.reading.push, earlier);
    j->knows_allocated = true;
    if (counts == HF_COUNTS_UNDECLARED) j->track.memory.counts_up = has_risen;
    if (has_risen && !j->previous) j->arrival.from_ns = j->track.memory.end_ns;
    if (!j->heap.facts.negative_allocated && (counts != HF_COUNTS_LIFE || has_risen)) return;
    forget_allocated(j);
    if ((subtracts || j->heap.facts.negative_allocated) && j->track.last_sequence) j->verdict = HF_TRACK_REPLACED;
}

/* In a cluster another server may have used the number, or the one that was asked for the track may have been behind.
 */
static hf_status send_push(job *j, const hf_push *push, hf_error *error) {
    hf_ack ack;
    const hf_status status = hf_intake_write(&ack, j->keeper->intake, push, error);
    j->was_overtaken = status ? status == HF_ERR_MISMATCH : ack.result == HF_ACK_DUPLICATE;
    return !status && j->was_overtaken
               ? hf_fail(error, HF_ERR_FULL, "other uploads with these labels keep coming first")
               : status;
}

/* Ends the instance with the levels that it had, so that it is not counted beside the one that follows it. */
static hf_status end_instance(job *j, hf_error *error) {
    const hf_track *track = &j->track;
    hf_push last = {.identity = j->heap.reading.push.identity,
                    .first_sequence = track->last_sequence + 1,
                    .last_sequence = track->last_sequence + 1,
                    .start_age_ns = track->end_age_ns,
                    .end_age_ns = track->end_age_ns,
                    .final = true};
    memcpy(last.identity.instance_id, track->id, sizeof track->id);
    last.identity.push_interval_ns = (uint64_t)track->interval_ns;
    return send_push(j, &last, error);
}

static hf_status start_next_instance(job *j, hf_error *error) {
    const hf_status status = end_instance(j, error);
    const uint64_t counts_up = j->track.memory.counts_up;
    hf_track_pass_on(&j->track, &j->sender);
    j->track.memory.counts_up = counts_up;
    return status;
}

static hf_status write_push(job *j, hf_error *error) {
    hf_push *push = &j->heap.reading.push;
    if (hf_span_is_late(&j->track, &j->arrival)) hf_profile_clear(&push->live);
    j->track.memory.taken_ns = j->heap.facts.source.end_unix_ns;
    hf_span_place(push, &j->track, &j->arrival, j->knows_allocated);
    const hf_cursor cursor = hf_track_cursor(&j->track.memory);
    hf_push whole = *push;
    whole.cursor = &cursor;
    return send_push(j, &whole, error);
}

static hf_status keep(hf_fate *out, job *j, hf_error *error) {
    hf_shelf *shelf = j->keeper->shelf;
    const hf_push *push = &j->heap.reading.push;
    hf_status status = hf_track_find(&j->track, &j->verdict, j->keeper->intake, &j->sender, &j->arrival, error);
    *out = HF_FATE_DUPLICATE;
    if (status || j->verdict == HF_TRACK_REPEATED) return status;
    if (j->verdict == HF_TRACK_REPLACED && (status = start_next_instance(j, error))) return status;
    j->verdict = HF_TRACK_GOES_ON;
    const hf_counts counts = judge_counts(j);
    const bool needs_shelf = counts != HF_COUNTS_SPAN && !j->previous;
    /* A later reading of the counters has covered it. */
    if (needs_shelf && counts == HF_COUNTS_LIFE && hf_span_is_late(&j->track, &j->arrival)) return HF_OK;

    g_autoptr(hf_counters) latest = needs_shelf ? hf_counters_new(push) : NULL;
    g_autoptr(hf_counters) shelved = hf_shelf_take(shelf, j->track.id, j->track.last_sequence);
    find_allocated(j, counts, shelved);
    if (j->verdict == HF_TRACK_REPLACED) status = start_next_instance(j, error);
    if (!status) status = write_push(j, error);
    if (status && shelved && j->verdict != HF_TRACK_REPLACED)
        hf_shelf_put(shelf, j->track.id, j->track.last_sequence, g_steal_pointer(&shelved));
    if (!status && latest) hf_shelf_put(shelf, j->track.id, push->last_sequence, g_steal_pointer(&latest));
    *out = HF_FATE_STORED;
    return status;
}

static hf_status read_previous(hf_counters **out, hf_slice packed, size_t *budget_bytes, hf_error *error) {
    hf_heap heap;
    hf_error why = {"it is no heap profile"};
    const hf_status status = hf_heap_read(&heap, packed, budget_bytes, &why);
    if (!status) *out = hf_counters_new(&heap.reading.push);
    hf_heap_fini(&heap);
    if (!status) return HF_OK;
    return hf_fail(error, status == HF_ERR_NOT_FOUND ? HF_ERR_MALFORMED : status, "prev_profile: %s", why.message);
}

static hf_status try_taking(hf_fate *out, bool *out_was_overtaken, hf_keeper *keeper, const hf_upload *upload,
                            size_t *budget_bytes, hf_error *error) {
    job j = {keeper, .counts = upload->counts};
    hf_status status = hf_heap_read(&j.heap, upload->profile, budget_bytes, error);
    const bool is_other_type = status == HF_ERR_NOT_FOUND;
    if (!status && upload->previous.data && upload->counts == HF_COUNTS_LIFE)
        status = read_previous(&j.previous, upload->previous, budget_bytes, error);
    if (!status) status = hf_sender_identify(&j.sender, upload, &j.heap.facts, error);
    if (!status) {
        hf_sender_name(&j.heap.reading.push.identity, &j.sender);
        j.arrival = hf_heap_arrival(&j.heap, upload);
        GMutex *lock = &keeper->locks[j.sender.key[0] % LOCKS];
        g_mutex_lock(lock);
        status = keep(out, &j, error);
        g_mutex_unlock(lock);
    }
    hf_counters_free(j.previous);
    hf_heap_fini(&j.heap);
    *out_was_overtaken = j.was_overtaken;
    if (is_other_type) *out = HF_FATE_OTHER_TYPE;
    return is_other_type ? HF_OK : status;
}

hf_status hf_keeper_take(hf_fate *out, hf_keeper *keeper, const hf_upload *upload, size_t *budget_bytes,
                         hf_error *error) {
    const size_t given_bytes = *budget_bytes;
    for (int tries = 1;; tries++) {
        bool was_overtaken;
        *budget_bytes = given_bytes;
        const hf_status status = try_taking(out, &was_overtaken, keeper, upload, budget_bytes, error);
        if (!was_overtaken || tries == MAX_TRIES) return status;
        g_usleep(FIRST_PAUSE_MS * 1000UL << (tries - 1));
    }
}
