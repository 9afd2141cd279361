#include "uplink/uplink.h"

#include <malloc.h>

#include "base/clock.h"
#include "uplink/journal_dir.h"
#include "uplink/log.h"
#include "uplink/stream.h"
#include "uplink/symbolizer.h"

/* A sweep lists the spool and asks each host whether it lives, so the pauses between sweeps grow with their number.
 * There is a short one after a hint of the spool's watch, and a long one without. */
static const int64_t SHORT_PAUSE_NS = 5 * HF_NS_PER_MS, SHORT_PAUSE_PER_LEDGER_NS = HF_NS_PER_MS / 2;
static const int64_t LONG_PAUSE_NS = 500 * HF_NS_PER_MS, LONG_PAUSE_PER_LEDGER_NS = 50 * HF_NS_PER_MS;
static const int64_t LONGEST_PAUSE_NS = 10 * HF_NS_PER_S, TIDY_EVERY_NS = HF_NS_PER_S;
/* Answers and signals are looked at this often, however many streams are due. */
static const int64_t TURN_NS = 50 * HF_NS_PER_MS;

enum { STOP_FD, WATCH_FD, SYMBOLS_FD };

typedef struct {
    char id[HF_SPOOL_ID_CHARS + 1];
    hf_stream *stream;
} member;

typedef struct {
    const hf_uplink_options *options;
    hf_stream_context context;
    hf_symbolizer symbolizer;
    GQueue members;    /* In the order of their turns. */
    GHashTable *by_id; /* The same. */
    int64_t swept_ns, sweep_ns, needed_ns, tidied_ns;
    int64_t stop_ns; /* INT64_MAX until it is told to stop. */
    bool has_hint;
} uplink;

static hf_status open_spool(uplink *self, hf_error *error) {
    hf_spool *spool;
    hf_status status = hf_spool_new(&spool, self->options->spool_directory, error);
    if (status) return status;
    status = hf_spool_lock(spool, error);
    if (status) {
        hf_spool_free(spool);
        return status;
    }
    if (self->context.spool) hf_spool_free(self->context.spool);
    self->context.spool = spool;
    hf_journal_dir_prepare(spool);
    return HF_OK;
}

static void free_member(void *each) {
    hf_stream_free(((member *)each)->stream);
    g_free(each);
}

static hf_stream *admit(uplink *self, const hf_spool_entry *entry) {
    member *found = g_hash_table_lookup(self->by_id, entry->id);
    if (found) return found->stream;
    found = g_new(member, 1);
    g_strlcpy(found->id, entry->id, sizeof found->id);
    found->stream = hf_stream_new(&self->context, entry);
    g_hash_table_insert(self->by_id, found->id, found);
    g_queue_push_tail(&self->members, found);
    return found->stream;
}

static void admit_all(uplink *self, const GArray *entries) {
    const hf_spool_entry *first = (const hf_spool_entry *)entries->data;
    const int64_t oldest_unix_s = time(NULL) - HF_SPOOL_MAX_AGE_S;
    uint64_t total_bytes = 0;
    for (guint i = 0; i < entries->len; i++) total_bytes += first[i].disk_bytes;
    for (guint i = 0; i < entries->len; i++) {
        hf_stream *stream = admit(self, &first[i]);
        hf_stream_check_host(stream);
        const bool is_excess = first[i].modified_unix_s < oldest_unix_s || total_bytes > HF_SPOOL_MAX_BYTES;
        const bool is_stuck = hf_link_is_down(self->context.link) || hf_stream_is_held_back(stream);
        if (!is_excess || !is_stuck || !hf_stream_abandon(stream)) continue;
        hf_log("giving up ledgers of ended processes: the spool keeps %d MiB, for %d hours", HF_SPOOL_MAX_BYTES >> 20,
               HF_SPOOL_MAX_AGE_S / 3600);
        total_bytes -= first[i].disk_bytes;
    }
}

static int64_t pause_ns(const uplink *self, int64_t base_ns, int64_t per_ledger_ns) {
    return MIN(base_ns + per_ledger_ns * self->members.length, LONGEST_PAUSE_NS);
}

/* A hint can come a moment before the host's lock is released, so one more sweep follows it soon. */
static void plan_sweep(uplink *self, int64_t now_ns) {
    const int64_t long_ns = pause_ns(self, LONG_PAUSE_NS, LONG_PAUSE_PER_LEDGER_NS);
    const int64_t again_ns = 4 * pause_ns(self, SHORT_PAUSE_NS, SHORT_PAUSE_PER_LEDGER_NS);
    self->sweep_ns = now_ns + (self->has_hint ? MIN(again_ns, long_ns) : long_ns);
    self->swept_ns = now_ns;
    self->has_hint = false;
}

/* False if the uplink is no longer needed. */
static bool sweep(uplink *self, int64_t now_ns) {
    g_autoptr(GArray) entries = NULL;
    hf_error error;
    hf_status status = hf_spool_scan(&entries, self->context.spool, &error);
    if (!status) admit_all(self, entries);
    plan_sweep(self, now_ns);
    if (status == HF_ERR_NOT_FOUND && self->options->is_automatic) return false;
    if (status == HF_ERR_NOT_FOUND) status = open_spool(self, &error);
    if (status) hf_log("%s", error.message);
    if (self->members.length) self->needed_ns = now_ns;
    return !self->options->is_automatic || now_ns - self->needed_ns < HF_SPOOL_LINGER_S * HF_NS_PER_S ||
           !hf_spool_retire(self->context.spool);
}

typedef struct {
    int64_t due_ns;
    bool is_busy, is_naming;
} survey;

/* A stream that has had its turn goes to the back, so that one whose pushes fail cannot keep the others waiting. */
static void step_streams(uplink *self, int64_t now_ns) {
    GList *next = self->members.head;
    for (guint left = self->members.length; left; left--) {
        GList *node = next;
        next = node->next;
        hf_stream *stream = ((member *)node->data)->stream;
        if (hf_stream_due_ns(stream) > now_ns) continue;
        hf_stream_step(stream);
        g_queue_unlink(&self->members, node);
        g_queue_push_tail_link(&self->members, node);
        if (hf_clock_mono_ns() - now_ns > TURN_NS) return;
    }
}

/* Also lets go of the streams that have finished. */
static survey survey_streams(uplink *self, bool has_new_names) {
    survey found = {.due_ns = INT64_MAX};
    for (GList *node = self->members.head, *next; node; node = next) {
        next = node->next;
        member *each = node->data;
        if (has_new_names) hf_stream_offer_names(each->stream);
        const hf_stream_state state = hf_stream_state_of(each->stream);
        const int64_t due_ns = hf_stream_due_ns(each->stream);
        found.due_ns = MIN(found.due_ns, due_ns);
        found.is_busy |= state == HF_STREAM_BUSY || state == HF_STREAM_NAMING;
        found.is_naming |= state == HF_STREAM_NAMING;
        if (state != HF_STREAM_FINISHED) continue;
        g_queue_delete_link(&self->members, node);
        g_hash_table_remove(self->by_id, each->id);
    }
    return found;
}

/* Not while a stream is about to use the names that it asked for. */
static void tidy(uplink *self, const survey *streams, int64_t now_ns) {
    if (now_ns - self->tidied_ns < TIDY_EVERY_NS) return;
    if (self->symbolizer.worker || streams->is_naming || streams->due_ns <= now_ns) return;
    hf_modules_trim(self->context.modules, now_ns);
    malloc_trim(0);
    self->tidied_ns = now_ns;
}

static void begin_to_stop(uplink *self) {
    self->stop_ns = hf_clock_mono_ns() + HF_UPLINK_FLUSH_S * HF_NS_PER_S;
    self->sweep_ns = 0;
    self->context.is_stopping = true;
    hf_link_forgive(self->context.link);
    for (GList *node = self->members.head; node; node = node->next) hf_stream_flush(((member *)node->data)->stream);
}

static void wait_for_news(uplink *self, int64_t due_ns) {
    const hf_symbol_worker *worker = self->symbolizer.worker;
    const int fds[HF_LINK_WAIT_FDS] = {[STOP_FD] = self->context.is_stopping ? -1 : self->options->stop_fd,
                                       [WATCH_FD] = self->has_hint ? -1 : hf_spool_watch_fd(self->context.spool),
                                       [SYMBOLS_FD] = worker ? hf_symbol_worker_fd(worker) : -1};
    const unsigned readable = hf_link_wait(self->context.link, fds, MIN(due_ns, MIN(self->sweep_ns, self->stop_ns)));
    if (readable & 1 << WATCH_FD) {
        const int64_t soon_ns = self->swept_ns + pause_ns(self, SHORT_PAUSE_NS, SHORT_PAUSE_PER_LEDGER_NS);
        self->sweep_ns = MIN(self->sweep_ns, soon_ns);
        self->has_hint = true;
    }
    if (readable & 1 << STOP_FD) begin_to_stop(self);
}

static void serve(uplink *self) {
    for (int64_t now_ns; (now_ns = hf_clock_mono_ns()) < self->stop_ns;) {
        if (now_ns >= self->sweep_ns && !sweep(self, now_ns)) return;
        step_streams(self, now_ns);
        const survey streams = survey_streams(self, hf_symbolizer_step(&self->symbolizer, self->context.modules));
        const bool is_stalled = hf_link_is_down(self->context.link) && streams.due_ns > now_ns;
        if (self->context.is_stopping && (!streams.is_busy || is_stalled)) return;
        tidy(self, &streams, now_ns);
        wait_for_news(self, streams.due_ns);
    }
}

hf_status hf_uplink_run(const hf_uplink_options *options, hf_error *error) {
    uplink self = {options, .needed_ns = hf_clock_mono_ns(), .stop_ns = INT64_MAX};
    hf_status status = open_spool(&self, error);
    if (status) return status;
    g_autofree char *log_path = hf_spool_path(self.context.spool, HF_UPLINK_LOG_NAME, "");
    if (options->is_automatic) hf_log_to(log_path);
    status = hf_link_new(&self.context.link, options->server_url, error);
    if (!status) {
        self.context.modules = hf_modules_new();
        self.by_id = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_member);
        serve(&self);
        hf_link_free(self.context.link);
        hf_symbolizer_fini(&self.symbolizer);
        g_queue_clear(&self.members);
        g_hash_table_unref(self.by_id);
        hf_modules_free(self.context.modules);
    }
    hf_spool_free(self.context.spool);
    return status;
}
