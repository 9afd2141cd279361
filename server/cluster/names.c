#include "cluster/names.h"

#include <stdio.h>

#include "cluster/entry.h"
#include "store/notes.h"

#define NOTE "log/names"

enum { PATIENCE_MS = 20000, RETRY_MS = 1000 };

struct hf_names_log {
    hf_streams *streams;
    hf_ingest *ingest;
    hf_library *library;
    hf_log_feed *feed;
    GAsyncQueue *bell;
    GThread *thread;
    GMutex lock;
    GCond advanced;
    uint64_t read_sequence;
};

hf_status hf_names_log_load(hf_position *out, hf_view *view, hf_error *error) {
    g_autoptr(GVariant) note = NULL;
    const hf_status status = hf_view_note(&note, view, NOTE, "(tt)", error);
    *out = (hf_position){0};
    if (note) g_variant_get(note, "(tt)", &out->sequence, &out->digest);
    return status;
}

static hf_status save(void *context, hf_writer *writer, GArray *changed, hf_error *error) {
    const hf_position *position = context;
    (void)changed;
    return hf_writer_put_note(writer, NOTE, g_variant_new("(tt)", position->sequence, position->digest), error);
}

static hf_status share(void *context, const char *build_id, bool is_supplement, int fd, hf_error *error) {
    static _Atomic uint64_t last_token;
    hf_streams *streams = context;
    g_autoptr(GMappedFile) file = g_mapped_file_new_from_fd(fd, false, NULL);
    if (!file) return hf_fail(error, HF_ERR_IO, "cannot map it for the cluster's log");
    hf_entry entry = hf_entry_make(streams, is_supplement ? HF_ENTRY_SUPPLEMENT : HF_ENTRY_NAMES, ++last_token);
    entry.name = build_id;
    entry.body = (const uint8_t *)g_mapped_file_get_contents(file);
    entry.body_bytes = g_mapped_file_get_length(file);
    g_autoptr(GBytes) encoded = NULL;
    const hf_status status = hf_entry_split(&encoded, streams, HF_NAMES_STREAM, &entry, PATIENCE_MS, error);
    return status ? status : hf_streams_append(&(uint64_t){0}, streams, HF_NAMES_STREAM, encoded, PATIENCE_MS, error);
}

static hf_status write_piece(void *spool, const uint8_t *data, size_t size_bytes, hf_error *error) {
    return hf_spool_write(spool, data, size_bytes, error);
}

static hf_status adopt(hf_names_log *log, const hf_entry *entry, hf_error *error) {
    hf_spool file = {0};
    hf_status status = hf_spool_open(&file, hf_library_spool_directory(log->library), error);
    if (!status) status = hf_entry_each_piece(log->streams, HF_NAMES_STREAM, entry, write_piece, &file, error);
    if (!status) status = hf_library_adopt(log->library, entry->name, entry->kind == HF_ENTRY_SUPPLEMENT, &file, error);
    hf_spool_close(&file);
    return status;
}

/* The file is durable before the position is, and adopting it twice does no harm. */
static void replay(hf_names_log *log, const hf_entry *entry, hf_position position) {
    if (entry->kind != HF_ENTRY_NAMES && entry->kind != HF_ENTRY_SUPPLEMENT) return;
    const bool is_own = g_str_equal(entry->origin, log->streams->origin);
    hf_error error;
    for (int tries = 0;; tries++, g_usleep(RETRY_MS * 1000UL)) {
        const hf_status status = is_own ? HF_OK : adopt(log, entry, &error);
        if (log->streams->is_stopping) return;
        if (status && !tries)
            fprintf(stderr, "heapfleet: cannot keep names from the cluster's log: %s\n", error.message);
        if (status != HF_ERR_FULL && status != HF_ERR_IO) break;
    }
    hf_ingest_run(log->ingest, save, &position, 0, false, &error);
}

static gpointer run(gpointer context) {
    hf_names_log *log = context;
    while (!log->streams->is_stopping) {
        hf_fed fed;
        if (!hf_log_feed_take(&fed, log->feed)) {
            g_async_queue_pop(log->bell);
            continue;
        }
        hf_entry entry = hf_entry_decode(fed.bytes);
        replay(log, &entry, fed.position);
        hf_entry_fini(&entry);
        g_bytes_unref(fed.bytes);
        g_mutex_lock(&log->lock);
        log->read_sequence = fed.position.sequence;
        g_cond_broadcast(&log->advanced);
        g_mutex_unlock(&log->lock);
    }
    return NULL;
}

hf_names_log *hf_names_log_start(hf_streams *streams, hf_position after, hf_ingest *ingest, hf_library *library) {
    hf_names_log *log = g_new(hf_names_log, 1);
    *log = (hf_names_log){streams, ingest, library, .bell = g_async_queue_new(), .read_sequence = after.sequence};
    g_mutex_init(&log->lock);
    g_cond_init(&log->advanced);
    hf_library_share(library, share, streams);
    log->feed = hf_log_feed_new(streams, HF_NAMES_STREAM, after.sequence, after, log->bell);
    log->thread = g_thread_new("names", run, log);
    return log;
}

void hf_names_log_stop(hf_names_log *log) {
    hf_log_feed_ring(log->bell);
    g_thread_join(log->thread);
    hf_log_feed_free(log->feed);
    g_async_queue_unref(log->bell);
    g_cond_clear(&log->advanced);
    g_mutex_clear(&log->lock);
    g_free(log);
}

void hf_names_log_catch_up(hf_names_log *log, int64_t timeout_ms) {
    const int64_t deadline_us = g_get_monotonic_time() + timeout_ms * 1000;
    const uint64_t last = hf_log_feed_head(log->feed);
    g_mutex_lock(&log->lock);
    while (log->read_sequence < last && g_cond_wait_until(&log->advanced, &log->lock, deadline_us)) continue;
    g_mutex_unlock(&log->lock);
}
