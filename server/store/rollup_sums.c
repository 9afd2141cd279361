#include "store/rollup_sums.h"

#include "base/hash.h"
#include "store/block_sum.h"
#include "store/internal.h"
#include "store/live_sum.h"

enum { INSTANCE_SKETCH_ITEMS = HF_SKETCH_COUNTERS, RELEASE_SKETCH_ITEMS = HF_MAX_SKETCH_ITEMS };

/* What is added to one window of one release. */
typedef struct {
    hf_instance member; /* Only its service and release. */
    hf_level level;
    int64_t window_ms;
    hf_block_sum sum;
} release_sum;

static guint hash_release(gconstpointer key) {
    const release_sum *sum = key;
    return hf_hash_number_at(&sum->window_ms) * 31 + sum->member.release * HF_LEVEL_COUNT + sum->level;
}

static gboolean same_release(gconstpointer left, gconstpointer right) {
    const release_sum *a = left, *b = right;
    return a->member.release == b->member.release && a->level == b->level && a->window_ms == b->window_ms;
}

static void free_release(gpointer release) {
    hf_block_sum_fini(&((release_sum *)release)->sum);
    g_free(release);
}

typedef struct {
    hf_table table;
    hf_key key;
    GByteArray *bytes;
} finished;

static void clear_finished(void *record) { g_byte_array_unref(((finished *)record)->bytes); }

struct hf_rollup_sums {
    GArray *records;      /* Of finished. */
    GHashTable *releases; /* A set of release_sum. */
    /* Of the instance in hand. Each level has its own, so that their storage stays of the right size. */
    hf_block_sum sums[HF_LEVEL_COUNT];
    hf_live_sum live;
};

hf_rollup_sums *hf_rollup_sums_new(void) {
    hf_rollup_sums *sums = g_new0(hf_rollup_sums, 1);
    sums->releases = g_hash_table_new_full(hash_release, same_release, free_release, NULL);
    sums->records = g_array_new(false, false, sizeof(finished));
    g_array_set_clear_func(sums->records, clear_finished);
    return sums;
}

void hf_rollup_sums_free(hf_rollup_sums *sums) {
    g_array_unref(sums->records);
    g_hash_table_unref(sums->releases);
    for (hf_level level = 0; level < HF_LEVEL_COUNT; level++) hf_block_sum_fini(&sums->sums[level]);
    hf_live_sum_fini(&sums->live);
    g_free(sums);
}

static GByteArray *add_record(hf_rollup_sums *sums, hf_table table, hf_key key) {
    const finished record = {table, key, g_byte_array_new()};
    g_array_append_val(sums->records, record);
    return record.bytes;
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

static hf_status finish_release(hf_rollup_sums *sums, hf_view *view, release_sum *release, hf_error *error) {
    const hf_scan earlier = {.to_ms = release->window_ms,
                             .coarsest = release->level,
                             .parts = HF_SUMMED_PARTS,
                             .visit = add_earlier,
                             .context = &(release_reader){release, view, error}};
    const hf_status status = hf_view_scan_release(view, &release->member, &earlier, error);
    if (status) return status;
    const hf_key key = hf_key_of_release_rollup(release->level, release->member.release, release->window_ms);
    hf_block_sum_put(add_record(sums, HF_TABLE_RELEASE_ROLLUPS, key), &view->codec, &release->sum, RELEASE_SKETCH_ITEMS,
                     (hf_log_position){0});
    return HF_OK;
}

hf_status hf_rollup_sums_finish(hf_rollup_sums *sums, hf_view *view, hf_error *error) {
    hf_status status = HF_OK;
    GHashTableIter each;
    gpointer release;
    g_hash_table_iter_init(&each, sums->releases);
    while (!status && g_hash_table_iter_next(&each, &release, NULL))
        status = finish_release(sums, view, release, error);
    g_hash_table_remove_all(sums->releases);
    return status;
}

/* Rolls consecutive windows of one instance at one level. */
typedef struct {
    hf_rollup_sums *sums;
    hf_view *view;
    const hf_instance *instance;
    hf_level level;
    hf_block_sum *sum;
    hf_log_position visiting, last_push;
    size_t size_bytes;
    hf_error *error;
} roller;

static release_sum *find_release(const roller *r, int64_t window_ms) {
    const release_sum wanted = {.member = {.service = r->instance->service, .release = r->instance->release},
                                .level = r->level,
                                .window_ms = window_ms};
    release_sum *release = g_hash_table_lookup(r->sums->releases, &wanted);
    if (!release) g_hash_table_add(r->sums->releases, release = g_memdup2(&wanted, sizeof wanted));
    return release;
}

static hf_status finish_window(roller *r) {
    hf_block_codec *codec = &r->view->codec;
    hf_span *span = &r->sum->block.span;
    if (!span->end_ms) return HF_OK;
    if (!hf_live_sum_close(&r->sum->rows, &r->sums->live, codec)) return require(false, r->error);
    span->live = hf_terse_total(&r->sum->rows.live);
    span->live_is_whole = true;
    const int64_t window_ms = hf_level_window_ms(r->level, span->end_ms);
    GByteArray *record = add_record(r->sums, HF_TABLE_ROLLUPS, hf_key_of_rollup(r->level, r->instance, window_ms));
    hf_block_sum_put(record, codec, r->sum, INSTANCE_SKETCH_ITEMS, r->last_push);
    r->size_bytes += record->len;

    release_sum *release = find_release(r, window_ms);
    hf_block_sum_add(&release->sum, &r->sum->block, &r->sum->rows);
    add_totals(release, span);
    hf_block_sum_clear(r->sum);
    return HF_OK;
}

static hf_status follow_live(void *context, const hf_block *block) {
    const roller *r = context;
    hf_view *view = r->view;
    return require(hf_live_sum_apply(&r->sums->live, NULL, &view->codec, block, view->visiting), r->error);
}

static hf_status roll_block(void *context, const hf_block *block) {
    roller *r = context;
    hf_view *view = r->view;
    const bool is_next = block->span.end_ms > hf_level_window_ms(r->level, r->sum->block.span.end_ms);
    const hf_status status = is_next ? finish_window(r) : HF_OK;
    if (status) return status;
    hf_span_append(&r->sum->block.span, &block->span);
    r->last_push = r->visiting;
    return require(hf_block_sum_add_stored(r->sum, &view->codec, block, view->visiting) &&
                       hf_live_sum_apply(&r->sums->live, &r->sum->rows.held, &view->codec, block, view->visiting),
                   r->error);
}

hf_status hf_rollup_sums_add(hf_rollup_sums *sums, hf_view *view, hf_instance *instance, hf_level level,
                             int64_t until_ms, hf_error *error) {
    roller r = {sums, view, instance, level, &sums->sums[level], .error = error};
    const int64_t from_ms = instance->progress.rolled_ms[level];
    const hf_scan before = {.to_ms = from_ms, .visit = follow_live, .context = &r};
    const hf_scan within = {from_ms, until_ms, level - 1, HF_SUMMED_PARTS, roll_block, .context = &r};
    hf_status status = hf_scan_live(view, instance, before, error);
    if (!status) status = hf_scan_tracking(&r.visiting, view, instance, &within, error);
    if (!status) status = finish_window(&r);
    instance->progress.rollup_bytes += r.size_bytes;
    instance->progress.rolled_ms[level] = until_ms;
    hf_live_sum_clear(&sums->live);
    return status;
}

hf_status hf_rollup_sums_put(hf_writer *writer, hf_rollup_sums *sums, hf_error *error) {
    hf_status status = HF_OK;
    for (guint i = 0; !status && i < sums->records->len; i++) {
        const finished *record = &g_array_index(sums->records, finished, i);
        status = hf_db_put(writer, record->table, &record->key, record->bytes, error);
    }
    g_array_set_size(sums->records, 0);
    return status;
}
