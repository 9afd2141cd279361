/* Building roll-ups. An instance's window is rolled once the instance itself has moved past it or ended, so no push can
 * be late for it and its roll-up is written once. The same transaction adds that roll-up to its release's and moves the
 * instance's `rolled_ms`, so a crash leaves nothing half done. */
#include "store/internal.h"

#include "base/clock.h"
#include "store/block_sum.h"
#include "store/live_sum.h"

/* By then the whole fleet has pushed past the window, so its releases' roll-ups are written in few batches. */
enum { DUE_DELAY_MS = 15000 };
/* Each slice rewrites its releases' roll-ups, which takes milliseconds, and pushes wait for it. */
enum { SLICE_NS = 100000000, SLICE_INSTANCES = 1024 };
enum { INSTANCE_SKETCH_ITEMS = HF_SKETCH_COUNTERS, RELEASE_SKETCH_ITEMS = HF_MAX_SKETCH_ITEMS };

/* The end of the last window at `level` that the instance can no longer add to. */
static int64_t closed_ms(const hf_progress *progress, hf_level level) {
    /* A push that fills a gap is placed at the instance's end, even after its last. */
    const bool finished = progress->exited && !progress->gap_count;
    return hf_level_window_ms(level, progress->end_ms) - (finished ? 0 : hf_level_width_ms(level));
}

/* The end of the first window at `level` that is yet to be rolled. */
static int64_t unrolled_ms(const hf_progress *progress, hf_level level) {
    return hf_level_window_ms(level, MAX(progress->first_end_ms, progress->rolled_ms[level] + 1));
}

static hf_key due_key(int64_t due_ms, uint32_t service, uint64_t number) {
    hf_key key;
    key.size_bytes = 0;
    hf_key_add_number(&key, (uint64_t)due_ms, 8);
    hf_key_add_number(&key, service, 4);
    hf_key_add_number(&key, number, 8);
    return key;
}

hf_status hf_rollup_unschedule(hf_writer *writer, const hf_instance *instance, hf_error *error) {
    const hf_key key = due_key(instance->progress.due_ms, instance->service, instance->number);
    return instance->progress.due_ms ? hf_db_delete(writer, HF_TABLE_DUE, &key, error) : HF_OK;
}

hf_status hf_rollup_schedule(hf_writer *writer, hf_instance *instance, hf_error *error) {
    hf_progress *progress = &instance->progress;
    int64_t due_ms = 0;
    for (hf_level level = HF_LEVEL_MINUTE; level < HF_LEVEL_COUNT; level++) {
        const int64_t window_ms = unrolled_ms(progress, level);
        if (window_ms <= closed_ms(progress, level) && (!due_ms || window_ms + DUE_DELAY_MS < due_ms))
            due_ms = window_ms + DUE_DELAY_MS;
    }
    if (due_ms == progress->due_ms) return HF_OK;
    const hf_key new_key = due_key(due_ms, instance->service, instance->number);
    const hf_status status = hf_rollup_unschedule(writer, instance, error);
    progress->due_ms = due_ms;
    return status || !due_ms ? status : hf_db_put_number(writer, HF_TABLE_DUE, &new_key, 0, error);
}

/* What one transaction adds to one window of one release. */
typedef struct {
    hf_instance member; /* Only its service and release. */
    hf_level level;
    int64_t window_ms;
    hf_block_sum sum;
} release_sum;

static guint hash_release(gconstpointer key) {
    const release_sum *sum = key;
    return g_int64_hash(&sum->window_ms) * 31 + sum->member.release * HF_LEVEL_COUNT + sum->level;
}

static gboolean same_release(gconstpointer left, gconstpointer right) {
    const release_sum *a = left, *b = right;
    return a->member.release == b->member.release && a->level == b->level && a->window_ms == b->window_ms;
}

static void free_release(gpointer release) {
    hf_block_sum_fini(&((release_sum *)release)->sum);
    g_free(release);
}

struct hf_rollup_sums {
    GHashTable *releases; /* A set of release_sum. */
    /* Of the instance in hand. Each level has its own, so that their storage stays of the right size. */
    hf_block_sum sums[HF_LEVEL_COUNT];
    hf_live_sum live;
};

hf_rollup_sums *hf_rollup_sums_new(void) {
    hf_rollup_sums *sums = g_new0(hf_rollup_sums, 1);
    sums->releases = g_hash_table_new_full(hash_release, same_release, free_release, NULL);
    return sums;
}

void hf_rollup_sums_free(hf_rollup_sums *sums) {
    g_hash_table_unref(sums->releases);
    for (hf_level level = 0; level < HF_LEVEL_COUNT; level++) hf_block_sum_fini(&sums->sums[level]);
    hf_live_sum_fini(&sums->live);
    g_free(sums);
}

static hf_status require(bool is_sound, hf_error *error) {
    return hf_db_require(HF_OK, &(hf_bytes){.damaged = !is_sound}, "a block", error);
}

static void add_totals(release_sum *release, const hf_span *span) {
    hf_tally_add(&release->sum.block.span.allocated, &span->allocated);
    hf_loss_add(&release->sum.block.span.loss, &span->loss);
}

typedef struct {
    release_sum *release;
    hf_view *view;
    hf_error *error;
} release_reader;

static hf_status add_earlier(void *context, const hf_block *block) {
    const release_reader *r = context;
    add_totals(r->release, &block->span);
    return require(hf_block_sum_add_stored(&r->release->sum, &r->view->codec, block, r->view->visiting), r->error);
}

static hf_status write_release(hf_writer *writer, release_sum *release, hf_error *error) {
    const hf_scan earlier = {.to_ms = release->window_ms,
                             .coarsest = release->level,
                             .parts = HF_SUMMED_PARTS,
                             .visit = add_earlier,
                             .context = &(release_reader){release, &writer->view, error}};
    const hf_status status = hf_view_scan_release(&writer->view, &release->member, &earlier, error);
    if (status) return status;
    const hf_key key = hf_key_of_release_rollup(release->level, release->member.release, release->window_ms);
    hf_block_sum_put(hf_db_record(writer), &writer->view.codec, &release->sum, RELEASE_SKETCH_ITEMS,
                     (hf_log_position){0});
    return hf_db_put(writer, HF_TABLE_RELEASE_ROLLUPS, &key, writer->record, error);
}

hf_status hf_rollup_write_sums(hf_writer *writer, hf_rollup_sums *sums, hf_error *error) {
    hf_status status = HF_OK;
    GHashTableIter each;
    gpointer release;
    g_hash_table_iter_init(&each, sums->releases);
    while (!status && g_hash_table_iter_next(&each, &release, NULL)) status = write_release(writer, release, error);
    g_hash_table_remove_all(sums->releases);
    return status;
}

/* Rolls consecutive windows of one instance at one level. */
typedef struct {
    hf_writer *writer;
    GHashTable *releases;
    const hf_instance *instance;
    hf_level level;
    hf_live_sum *live;
    hf_block_sum *sum;
    hf_log_position visiting, last_push;
    GPtrArray *records; /* Finished roll-ups, as GByteArray. They wait, since a write would move what a scan reads. */
    hf_error *error;
} roller;

static release_sum *find_release(const roller *r, int64_t window_ms) {
    const release_sum wanted = {.member = {.service = r->instance->service, .release = r->instance->release},
                                .level = r->level,
                                .window_ms = window_ms};
    release_sum *release = g_hash_table_lookup(r->releases, &wanted);
    if (!release) g_hash_table_add(r->releases, release = g_memdup2(&wanted, sizeof wanted));
    return release;
}

static hf_status finish_window(const roller *r) {
    hf_block_codec *codec = &r->writer->view.codec;
    hf_span *span = &r->sum->block.span;
    if (!span->end_ms) return HF_OK;
    if (!hf_live_sum_close(&r->sum->rows, r->live, codec)) return require(false, r->error);
    span->live = hf_terse_total(&r->sum->rows.live);
    span->live_is_whole = true;
    GByteArray *record = g_byte_array_new();
    hf_block_sum_put(record, codec, r->sum, INSTANCE_SKETCH_ITEMS, r->last_push);
    g_ptr_array_add(r->records, record);

    release_sum *release = find_release(r, hf_level_window_ms(r->level, span->end_ms));
    hf_block_sum_add(&release->sum, &r->sum->block, &r->sum->rows);
    add_totals(release, span);
    hf_block_sum_clear(r->sum);
    return HF_OK;
}

static hf_status follow_live(void *context, const hf_block *block) {
    const roller *r = context;
    hf_view *view = &r->writer->view;
    return require(hf_live_sum_apply(r->live, NULL, &view->codec, block, view->visiting), r->error);
}

static hf_status roll_block(void *context, const hf_block *block) {
    roller *r = context;
    hf_view *view = &r->writer->view;
    const bool is_next = block->span.end_ms > hf_level_window_ms(r->level, r->sum->block.span.end_ms);
    const hf_status status = is_next ? finish_window(r) : HF_OK;
    if (status) return status;
    hf_span_append(&r->sum->block.span, &block->span);
    r->last_push = r->visiting;
    return require(hf_block_sum_add_stored(r->sum, &view->codec, block, view->visiting) &&
                       hf_live_sum_apply(r->live, &r->sum->rows.held, &view->codec, block, view->visiting),
                   r->error);
}

static hf_status write_rollups(const roller *r, hf_error *error) {
    hf_status status = HF_OK;
    for (guint i = 0; !status && i < r->records->len; i++) {
        const GByteArray *record = r->records->pdata[i];
        const int64_t end_ms =
            hf_block_take_heading(&(hf_bytes){.next = record->data, .left_bytes = record->len}).end_ms;
        const hf_key key = hf_key_of_rollup(r->level, r->instance, hf_level_window_ms(r->level, end_ms));
        status = hf_db_put(r->writer, HF_TABLE_ROLLUPS, &key, record, error);
    }
    return status;
}

static hf_status roll_level(hf_writer *writer, hf_rollup_sums *sums, hf_instance *instance, hf_level level,
                            int64_t until_ms, hf_error *error) {
    g_autoptr(GPtrArray) records = g_ptr_array_new_with_free_func((GDestroyNotify)g_byte_array_unref);
    roller r = {writer,      sums->releases,     instance,           level,
                &sums->live, &sums->sums[level], .records = records, .error = error};
    const hf_scan scan = {
        instance->progress.rolled_ms[level], until_ms, level - 1, HF_SUMMED_PARTS, roll_block, .context = &r};
    hf_status status = hf_scan_live(&writer->view, instance,
                                    (hf_scan){.to_ms = scan.from_ms, .visit = follow_live, .context = &r}, error);
    if (!status) status = hf_scan_tracking(&r.visiting, &writer->view, instance, &scan, error);
    if (!status) status = finish_window(&r);
    if (!status) status = write_rollups(&r, error);
    for (guint i = 0; i < records->len; i++) instance->progress.rollup_bytes += ((GByteArray *)records->pdata[i])->len;
    instance->progress.rolled_ms[level] = until_ms;
    hf_live_sum_clear(r.live);
    return status;
}

hf_status hf_rollup_close(hf_writer *writer, hf_rollup_sums *sums, hf_instance *instance, hf_level level,
                          int64_t until_ms, hf_error *error) {
    const hf_status status = hf_view_identify(&writer->view, instance, error);
    return status ? status : roll_level(writer, sums, instance, level, until_ms, error);
}

static hf_status roll_instance(hf_writer *writer, hf_rollup_sums *sums, uint32_t service, uint64_t number,
                               int64_t now_ms, hf_error *error) {
    hf_instance instance;
    hf_status status = hf_instance_load(&instance, &writer->view, service, number, error);
    for (hf_level level = HF_LEVEL_MINUTE; !status && level < HF_LEVEL_COUNT; level++) {
        const int64_t width_ms = hf_level_width_ms(level), first_ms = unrolled_ms(&instance.progress, level);
        const int64_t ripe_ms =
            MIN(closed_ms(&instance.progress, level), (now_ms - DUE_DELAY_MS) / width_ms * width_ms);
        if (ripe_ms >= first_ms) status = roll_level(writer, sums, &instance, level, ripe_ms, error);
    }
    if (!status) status = hf_rollup_schedule(writer, &instance, error);
    return status ? status : hf_instance_save_progress(writer, &instance, error);
}

typedef struct {
    uint32_t service;
    uint64_t number;
} due_instance;

static hf_status list_due(void *context, const MDB_val *key, hf_bytes record) {
    GArray *due = context;
    const due_instance instance = {(uint32_t)hf_key_number_at(key, 8, 4), hf_key_number_at(key, 12, 8)};
    (void)record;
    g_array_append_val(due, instance);
    return due->len < SLICE_INSTANCES ? HF_OK : HF_ERR_LIMIT;
}

static hf_status roll_slice(bool *out_more, hf_writer *writer, int64_t now_ms, hf_error *error) {
    g_autoptr(GArray) due = g_array_new(false, false, sizeof(due_instance));
    g_autoptr(hf_rollup_sums) sums = hf_rollup_sums_new();
    const hf_key first = due_key(0, 0, 0), last = due_key(now_ms, UINT32_MAX, UINT64_MAX);
    hf_status status = hf_db_each(&writer->view, HF_TABLE_DUE, &first, &last, list_due, due, error);
    if (status == HF_ERR_LIMIT) status = HF_OK;

    const int64_t deadline_ns = hf_clock_mono_ns() + SLICE_NS;
    guint done = 0;
    for (; !status && done < due->len && (!done || hf_clock_mono_ns() < deadline_ns); done++) {
        const due_instance instance = g_array_index(due, due_instance, done);
        status = roll_instance(writer, sums, instance.service, instance.number, now_ms, error);
    }
    *out_more = done < due->len || done == SLICE_INSTANCES;
    return status ? status : hf_rollup_write_sums(writer, sums, error);
}

hf_status hf_writer_roll_up(bool *out_more, hf_writer *writer, int64_t now_ms, hf_error *error) {
    hf_status status = hf_writer_begin(writer, error);
    if (!status) status = roll_slice(out_more, writer, now_ms, error);
    if (!status) return hf_writer_commit(writer, error); /* LMDB writes nothing if nothing changed. */
    hf_writer_abort(writer);
    return status;
}
