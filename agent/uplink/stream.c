#include "uplink/stream.h"

#include "ledger/reader_allocator.h"
#include "ledger/reader_collector.h"
#include "uplink/backoff.h"
#include "uplink/compose.h"
#include "uplink/gauges.h"
#include "uplink/journal_dir.h"
#include "uplink/log.h"
#include "uplink/snapshots.h"
#include "wire/codec.h"

/* The first reading comes early, so that a service shows up soon after it starts. */
static const int64_t FIRST_READING_AGE_NS = HF_NS_PER_S;
static const int64_t SHORTEST_INTERVAL_NS = 10 * HF_NS_PER_MS, LONGEST_INTERVAL_NS = HF_SPOOL_MAX_AGE_S * HF_NS_PER_S;

enum { TICKS_PER_INTERVAL = 5 };

typedef enum { RESTING, COMPOSING, NAMING, READY, IN_FLIGHT, FINISHED } phase;
/* What the latest answer means for the journal. It is applied when that is next loaded. */
typedef enum { NO_NEWS, DELIVERED, NEEDS_STATE, OVERTAKEN } outcome;

struct hf_stream {
    hf_stream_context *context;
    char id[HF_SPOOL_ID_CHARS + 1];
    hf_source source;
    hf_journal *journal; /* Between steps, only in the context's keeper or if it could not be saved. */
    hf_journal_file file;
    bool is_unsaved, was_lost;

    phase phase;
    int64_t reading_ns;  /* When the next reading is due. */
    int64_t patience_ns; /* How long past that it may wait for the link. */
    bool is_new, has_ended, has_backlog;
    hf_backoff send_backoff, read_backoff;
    int64_t held_until_ns; /* Not zero while the server's latest answer is that the service must wait. */

    uint64_t sent_sequence, server_sequence;
    outcome outcome;
    bool was_overtaken; /* And nothing has been delivered since. */
};

hf_stream *hf_stream_new(hf_stream_context *context, const hf_spool_entry *entry) {
    hf_stream *stream = g_new(hf_stream, 1);
    *stream = (hf_stream){context, .phase = COMPOSING, .reading_ns = INT64_MAX, .is_new = true};
    g_strlcpy(stream->id, entry->id, sizeof stream->id);
    hf_source_init(&stream->source, entry->path, context->modules);
    return stream;
}

void hf_stream_free(hf_stream *stream) {
    hf_source_fini(&stream->source);
    hf_journal_free(stream->journal);
    hf_journal_file_close(&stream->file);
    if (stream->context->keeper == stream) stream->context->keeper = NULL;
    g_free(stream);
}

/* With a `problem`, the ledger is kept for a person to look at. */
static void finish(hf_stream *stream, const char *problem) {
    hf_spool *spool = stream->context->spool;
    if (problem) {
        hf_log("skipping %s: %s", stream->source.path, problem);
        hf_spool_set_aside(spool, stream->id);
    } else {
        hf_spool_remove(spool, stream->id);
    }
    hf_journal_dir_remove(spool, stream->id);
    stream->phase = FINISHED;
}

static hf_status load(hf_stream *stream, hf_error *error) {
    hf_journal *journal = stream->journal;
    if (!journal) {
        const uint64_t answered = stream->outcome ? stream->sent_sequence : 0;
        const hf_status status =
            hf_journal_dir_load(&journal, &stream->file, stream->context->spool, stream->id, answered, error);
        if (status == HF_ERR_IO) return status;
        if (status) journal = hf_journal_new();
        if (status == HF_ERR_MALFORMED) hf_log("%s; some of its instance's allocations may be missing", error->message);
        if (status) stream->was_lost = status == HF_ERR_MALFORMED || !stream->is_new;
        stream->journal = journal;
    }
    if (journal->sent.head.last_sequence == stream->sent_sequence && stream->outcome) {
        if (stream->outcome == DELIVERED) hf_journal_settle(journal);
        if (stream->outcome == NEEDS_STATE) hf_journal_forget_base(journal);
        if (stream->outcome == OVERTAKEN) hf_journal_skip_past(journal, stream->server_sequence);
        stream->is_unsaved = true;
    }
    stream->outcome = NO_NEWS;
    return HF_OK;
}

/* With no room for the journal, delivery goes on from memory, since only that makes room. An ended host's ledger gives
 * the same last reading again, so the keeper need not save that before its push is composed. */
static void save(hf_stream *stream) {
    hf_stream_context *context = stream->context;
    if (!context->keeper || context->keeper == stream) context->keeper = stream->phase == NAMING ? stream : NULL;
    const bool keeps = context->keeper == stream;
    if (stream->is_unsaved && !(keeps && stream->has_ended))
        stream->is_unsaved = !hf_journal_dir_save(stream->journal, &stream->file, context->spool, stream->id);
    if (stream->has_ended || !stream->file.can_stay) hf_journal_file_close(&stream->file);
    if (!stream->is_unsaved && !keeps) g_clear_pointer(&stream->journal, hf_journal_free);
}

static int64_t interval_ns(const hf_stream *stream) {
    const uint64_t asked_ns = hf_ledger_peek_identity(stream->source.reader)->push_interval_ns;
    return MAX((int64_t)MIN(asked_ns, (uint64_t)LONGEST_INTERVAL_NS), SHORTEST_INTERVAL_NS);
}

static hf_status take_sketches(hf_record *record, hf_stream *stream, hf_error *error) {
    hf_sketch_sum sizes = {0}, large_sizes = {0};
    const hf_status status = hf_ledger_take_sketches(&sizes, &large_sizes, &stream->journal->marks.sketch_turn,
                                                     stream->source.reader, error);
    if (!status) {
        record->sizes = hf_sketch_sum_cut(&sizes, HF_MAX_SKETCH_ITEMS);
        record->large_sizes = hf_sketch_sum_cut(&large_sizes, HF_MAX_SKETCH_ITEMS);
    }
    hf_sketch_sum_fini(&sizes);
    hf_sketch_sum_fini(&large_sizes);
    return status;
}

/* Such is the ledger of a child that changes user and calls exec, as those of cron and sshd do. */
static bool is_no_instance(const hf_stream *stream, const hf_ledger_reading *reading) {
    const hf_ledger_reader *reader = stream->source.reader;
    return reading->ended && !stream->journal->marks.sequence && !stream->was_lost && hf_ledger_is_on_demand(reader) &&
           !reading->allocated.count && !reading->work_count && !hf_ledger_scan_count(reader) &&
           !*hf_ledger_peek_identity(reader)->warning;
}

static hf_status take_reading(hf_stream *stream, int64_t now_ns, hf_error *error) {
    hf_ledger_reader *reader = stream->source.reader;
    hf_ledger_reading reading = {0};
    hf_record record = {0};
    hf_gc collections, collected;
    hf_ledger_statistics statistics = {0};
    hf_status status = hf_source_read(&reading, &stream->source, error);
    if (!status) status = hf_ledger_read_gc(&collections, &collected, stream->journal->gc, reader, error);
    if (!status && is_no_instance(stream, &reading) && hf_gc_is_empty(&collections))
        status = hf_fail(error, HF_ERR_NOT_FOUND, "it is empty");
    if (!status) status = hf_snapshots_take(stream->journal, reader, &reading, error);
    if (!status) status = hf_ledger_read_statistics(&statistics, reader, error);
    if (!status) status = take_sketches(&record, stream, error);
    if (!status) {
        /* Readings fall on common ticks: a burst of them costs far less than waking with cold caches for each. */
        const int64_t tick_ns = interval_ns(stream) / TICKS_PER_INTERVAL;
        if (reading.ended) hf_link_hasten(stream->context->link);
        if (!reading.ended)
            record.head.gauges =
                hf_gauges_read(&stream->source.gauge_files, "", hf_ledger_local_pid(reader), tick_ns / 2);
        if (!reading.ended) hf_gauges_set_statistics(&record.head.gauges, &statistics);
        if (!reading.ended) hf_ledger_stamp_heartbeat(reader);
        if (!hf_gc_is_empty(&collections)) {
            record.gc = g_memdup2(&collections, sizeof collections);
            g_free(stream->journal->gc);
            stream->journal->gc = g_memdup2(&collected, sizeof collected);
        }
        hf_journal_add_reading(stream->journal, &reading, record);
        stream->is_unsaved = true;
        stream->reading_ns = (now_ns / tick_ns + TICKS_PER_INTERVAL) * tick_ns;
        stream->patience_ns = MIN(tick_ns / 2, HF_NS_PER_S);
    }
    hf_ledger_reading_fini(&reading);
    return status;
}

/* A host that is too young for a reading has its modules opened all the same, before a deployment replaces them. */
static hf_status greet(hf_stream *stream, int64_t now_ns, hf_error *error) {
    hf_ledger_reader *reader = stream->source.reader;
    const int64_t early_ns = MIN(FIRST_READING_AGE_NS, interval_ns(stream)) - (int64_t)hf_ledger_age_ns(reader);
    const bool waits = early_ns > 0 && !stream->context->is_stopping && hf_ledger_is_alive(reader);
    stream->reading_ns = now_ns + (waits ? early_ns : 0);
    stream->is_new = false;
    stream->is_unsaved |= waits;
    if (waits) hf_ledger_stamp_heartbeat(reader);
    return waits ? hf_source_read(NULL, &stream->source, error) : HF_OK;
}

static hf_status compose(hf_stream *stream, hf_error *error) {
    hf_journal *journal = stream->journal;
    const bool has_record = hf_journal_advance(journal);
    hf_status status = HF_OK;
    if (has_record && !journal->body->len) {
        stream->is_unsaved = true;
        if (!stream->source.was_read) status = hf_source_read(NULL, &stream->source, error);
        if (!status) status = hf_compose(journal, &stream->source, error);
    }
    stream->phase = status ? COMPOSING : !has_record ? RESTING : journal->body->len ? READY : NAMING;
    return status;
}

static void on_answer(void *context, hf_status status, const hf_ack *ack, int64_t retry_ns) {
    hf_stream *stream = context;
    stream->held_until_ns = status == HF_ERR_FULL ? retry_ns : 0;
    if (status == HF_ERR_IO || status == HF_ERR_FULL) {
        hf_backoff_fail(&stream->send_backoff, hf_clock_mono_ns());
        stream->phase = READY;
        return;
    }
    stream->phase = COMPOSING;
    stream->server_sequence = status ? 0 : ack->last_sequence;
    if (!status && ack->result == HF_ACK_NEED_STATE) {
        /* At once the first time, but not in a tight loop with a server that never says anything else. */
        const bool is_first = !stream->send_backoff.ceiling_ns;
        hf_backoff_fail(&stream->send_backoff, is_first ? 0 : hf_clock_mono_ns());
        stream->outcome = NEEDS_STATE;
        return;
    }
    const bool is_overtaken =
        status || ack->last_sequence > stream->sent_sequence || (stream->was_lost && ack->result == HF_ACK_DUPLICATE);
    if (is_overtaken && stream->was_overtaken)
        finish(stream, "the server takes no more of this instance");
    else if (!is_overtaken && !stream->has_backlog && stream->has_ended)
        finish(stream, NULL);
    else if (!is_overtaken && !stream->has_backlog)
        stream->phase = RESTING;
    stream->outcome = is_overtaken ? OVERTAKEN : DELIVERED;
    stream->was_overtaken = is_overtaken;
    stream->was_lost = false;
    stream->send_backoff = (hf_backoff){0};
}

static int64_t send_ns(const hf_stream *stream) {
    return MAX(hf_link_ready_ns(stream->context->link), MAX(stream->send_backoff.retry_ns, stream->held_until_ns));
}

/* Gives the body to send now, if any. */
static hf_status work(GByteArray **out_body, hf_stream *stream, hf_error *error) {
    hf_journal *journal = stream->journal;
    const int64_t now_ns = hf_clock_mono_ns();
    hf_status status = stream->is_new ? greet(stream, now_ns, error) : HF_OK;
    if (!status && now_ns >= stream->reading_ns && !(journal->marks.flags & HF_JOURNAL_ENDED))
        status = take_reading(stream, now_ns, error);
    if (!status && stream->phase != IN_FLIGHT && stream->phase != NAMING) status = compose(stream, error);
    stream->has_ended = journal->marks.flags & HF_JOURNAL_ENDED;
    stream->has_backlog = journal->backlog.count;
    if (stream->has_ended) stream->reading_ns = INT64_MAX;
    if (status || stream->phase != READY || now_ns < send_ns(stream)) return status;
    stream->sent_sequence = journal->sent.head.last_sequence;
    *out_body = g_byte_array_ref(journal->body);
    return HF_OK;
}

/* Stamping changes the body, so one that the journal still has is copied. */
static void send_body(hf_stream *stream, GByteArray *body) {
    if (stream->journal) {
        g_autoptr(GByteArray) shared = body;
        body = g_byte_array_append(g_byte_array_new(), shared->data, shared->len);
    }
    hf_push_stamp(body, hf_ledger_age_ns(stream->source.reader), hf_clock_unix_ns());
    stream->phase = IN_FLIGHT;
    hf_link_send(stream->context->link, body, on_answer, stream);
}

static void fail(hf_stream *stream, hf_status status, const hf_error *error) {
    if (status == HF_ERR_IO || stream->phase == IN_FLIGHT) {
        hf_log("cannot read %s just now: %s", stream->source.path, error->message);
        hf_backoff_fail(&stream->read_backoff, hf_clock_mono_ns());
    } else {
        finish(stream, status == HF_ERR_NOT_FOUND ? NULL : error->message);
    }
}

void hf_stream_step(hf_stream *stream) {
    hf_error error;
    GByteArray *body = NULL;
    hf_status status = hf_source_open(&stream->source, &error);
    if (!status) status = load(stream, &error);
    if (!status) {
        status = work(&body, stream, &error);
        save(stream);
    }
    if (status)
        fail(stream, status, &error);
    else
        stream->read_backoff = (hf_backoff){0};
    if (body) send_body(stream, body);
    /* Thousands of these may pile up while the server is away. */
    if (stream->has_ended) hf_source_close(&stream->source);
}

/* A reading that can leave at once takes one step, and one that must queue for the link takes two. */
static int64_t read_ns(const hf_stream *stream) {
    const bool waits = stream->phase == RESTING && stream->reading_ns != INT64_MAX &&
                       hf_link_ready_ns(stream->context->link) == INT64_MAX;
    return stream->reading_ns + (waits ? stream->patience_ns : 0);
}

int64_t hf_stream_due_ns(const hf_stream *stream) {
    if (stream->phase == FINISHED) return INT64_MAX;
    const int64_t push_ns = stream->phase == COMPOSING ? 0 : stream->phase == READY ? send_ns(stream) : INT64_MAX;
    return MAX(MIN(push_ns, read_ns(stream)), stream->read_backoff.retry_ns);
}

static bool has_more_readings(const hf_stream *stream) { return !stream->is_new && !stream->has_ended; }

void hf_stream_check_host(hf_stream *stream) {
    if (has_more_readings(stream) && !hf_ledger_is_alive(stream->source.reader)) stream->reading_ns = 0;
}

void hf_stream_flush(hf_stream *stream) {
    if (has_more_readings(stream)) stream->reading_ns = 0;
    stream->send_backoff = (hf_backoff){0};
}

void hf_stream_offer_names(hf_stream *stream) {
    if (stream->phase == NAMING && !hf_source_awaits_names(&stream->source)) stream->phase = COMPOSING;
}

bool hf_stream_is_held_back(const hf_stream *stream) { return stream->held_until_ns; }

bool hf_stream_abandon(hf_stream *stream) {
    if (!stream->has_ended || stream->phase == IN_FLIGHT || stream->phase == FINISHED) return false;
    finish(stream, NULL);
    return true;
}

hf_stream_state hf_stream_state_of(const hf_stream *stream) {
    if (stream->phase == FINISHED) return HF_STREAM_FINISHED;
    if (stream->phase == NAMING) return HF_STREAM_NAMING;
    return stream->phase == RESTING && stream->reading_ns ? HF_STREAM_RESTING : HF_STREAM_BUSY;
}
