/* Finding the blocks that cover a range: roll-ups where they fit inside it, and finer blocks at its edges and wherever
 * roll-ups have not been built yet. An answer therefore never depends on how far rolling up has got. */
#include "store/merged.h"

/* A roll-up's key up to its window. */
enum { ROLLUP_PREFIX_BYTES = 13 };

typedef struct {
    hf_view *view;
    const hf_instance *instance;
    hf_scan scan;
    hf_block *block; /* Reused for each visit. */
    hf_log_position *position;
    hf_error *error;
} walk;

static hf_status visit_record(const walk *w, hf_level level, hf_bytes record) {
    w->block->level = level;
    w->view->visiting = record;
    hf_block_take(w->block, &w->view->codec, &record, w->instance->service, w->scan.parts);
    const hf_status status = hf_db_require(HF_OK, &record, "a block", w->error);
    return status ? status : w->scan.visit(w->scan.context, w->block);
}

/* The instance's latest minute whose window ends by `window_ms`. */
static hf_status get_minute(hf_bytes *out, const walk *w, int64_t window_ms) {
    const hf_key key = hf_key_of_rollup(HF_LEVEL_MINUTE, w->instance, window_ms);
    return hf_db_get_floor(out, w->view, HF_TABLE_ROLLUPS, &key, ROLLUP_PREFIX_BYTES, w->error);
}

/* A push from which the chain leads back to all that ended by `to_ms`, past at most a minute of others once rolled. */
static hf_status find_chain(hf_log_position *out, const walk *w) {
    const int64_t window_ms = hf_level_window_ms(HF_LEVEL_MINUTE, w->scan.to_ms);
    *out = w->instance->progress.head;
    if (window_ms > w->instance->progress.rolled_ms[HF_LEVEL_MINUTE]) return HF_OK;
    hf_bytes minute;
    const hf_status status = get_minute(&minute, w, window_ms);
    *out = hf_block_take_heading(&minute).link;
    return status == HF_ERR_NOT_FOUND ? HF_OK : status;
}

typedef struct {
    hf_log_position position;
    hf_bytes record;
} found_push;

static hf_status scan_pushes(const walk *w) {
    g_autoptr(GArray) newest_first = g_array_new(false, false, sizeof(found_push));
    found_push push;
    hf_status status = find_chain(&push.position, w);
    while (!status && push.position.segment) {
        status = hf_log_get(&push.record, w->view, push.position, w->error);
        if (status == HF_ERR_NOT_FOUND) {
            /* Only the push before the first that is wanted can have been deleted. */
            status = w->instance->progress.gone_ms[HF_LEVEL_PUSH]
                         ? HF_OK
                         : hf_db_require(status, &push.record, "a push", w->error);
            break;
        }
        hf_bytes start = push.record;
        const hf_block_heading heading = hf_block_take_heading(&start);
        if (status || heading.end_ms <= w->scan.from_ms) break;
        if (heading.end_ms <= w->scan.to_ms) g_array_append_val(newest_first, push);
        push.position = heading.link;
    }
    for (guint i = newest_first->len; !status && i--;) {
        push = g_array_index(newest_first, found_push, i);
        *w->position = push.position;
        status = visit_record(w, HF_LEVEL_PUSH, push.record);
    }
    return status;
}

static hf_status scan_level(const walk *w);

static hf_status scan_finer(const walk *w, int64_t from_ms, int64_t to_ms) {
    walk finer = *w;
    finer.scan.coarsest--;
    finer.scan.from_ms = MAX(w->scan.from_ms, from_ms);
    finer.scan.to_ms = MIN(w->scan.to_ms, to_ms);
    return scan_level(&finer);
}

static hf_status visit_rollup(void *context, const MDB_val *key, hf_bytes record) {
    const walk *w = context;
    hf_bytes start = record;
    const hf_block_heading heading = hf_block_take_heading(&start);
    (void)key;
    if (heading.first_end_ms > w->scan.from_ms && heading.end_ms <= w->scan.to_ms)
        return visit_record(w, w->scan.coarsest, record);
    if (heading.end_ms > w->instance->progress.gone_ms[w->scan.coarsest - 1])
        return scan_finer(w, heading.first_end_ms - 1, heading.end_ms);
    const bool ends_within = heading.end_ms > w->scan.from_ms && heading.end_ms <= w->scan.to_ms;
    return ends_within ? visit_record(w, w->scan.coarsest, record) : HF_OK;
}

static hf_status scan_level(const walk *w) {
    const hf_level level = w->scan.coarsest;
    if (w->scan.from_ms >= w->scan.to_ms) return HF_OK;
    if (level == HF_LEVEL_PUSH) return scan_pushes(w);
    const int64_t rolled_ms = w->instance->progress.rolled_ms[level];
    hf_status status = HF_OK;
    if (rolled_ms > w->scan.from_ms) {
        const hf_key first = hf_key_of_rollup(level, w->instance, w->scan.from_ms + 1);
        const hf_key last = hf_key_of_rollup(level, w->instance, hf_level_window_ms(level, w->scan.to_ms));
        status = hf_db_each(w->view, HF_TABLE_ROLLUPS, &first, &last, visit_rollup, (void *)w, w->error);
    }
    return status ? status : scan_finer(w, rolled_ms, INT64_MAX);
}

/* Takes coarser blocks than were asked for where no others are left. */
static hf_status scan_tiers(walk w) {
    const int64_t *gone_ms = w.instance->progress.gone_ms, to_ms = w.scan.to_ms;
    const hf_level wanted = w.scan.coarsest;
    hf_block block = {0};
    hf_status status = HF_OK;
    w.block = &block;
    for (int level = HF_LEVEL_DAY; !status && level >= (int)wanted; level--) {
        w.scan.coarsest = (hf_level)level;
        w.scan.to_ms = level == (int)wanted ? to_ms : MIN(to_ms, gone_ms[level - 1]);
        status = scan_level(&w);
        w.scan.from_ms = MAX(w.scan.from_ms, w.scan.to_ms);
    }
    hf_block_fini(&block);
    return status;
}

hf_status hf_scan_tracking(hf_log_position *out_position, hf_view *view, const hf_instance *instance,
                           const hf_scan *scan, hf_error *error) {
    walk w = {view, instance, *scan, NULL, out_position, error};
    w.scan.from_ms = MAX(scan->from_ms, instance->progress.first_end_ms - 1);
    w.scan.to_ms = MIN(scan->to_ms, instance->progress.end_ms);
    return scan_tiers(w);
}

hf_status hf_view_scan(hf_view *view, const hf_instance *instance, const hf_scan *scan, hf_error *error) {
    if (view->merged)
        return hf_merged_scan(view, instance, scan->stops_at_first ? HF_ERRAND_FIRST : HF_ERRAND_RANGE, scan, error);
    hf_log_position position;
    return hf_scan_tracking(&position, view, instance, scan, error);
}

hf_status hf_scan_find_rollup(hf_block_heading *out, hf_view *view, const hf_instance *instance, hf_level level,
                              int64_t time_ms, hf_error *error) {
    const int64_t last_ms = hf_level_window_ms(level, time_ms);
    for (int64_t window_ms = last_ms;; window_ms--) {
        const hf_key key = hf_key_of_rollup(level, instance, window_ms);
        hf_bytes record;
        const hf_status status = hf_db_get_floor(&record, view, HF_TABLE_ROLLUPS, &key, ROLLUP_PREFIX_BYTES, error);
        *out = hf_block_take_heading(&record);
        if (status) return status == HF_ERR_NOT_FOUND ? HF_OK : status;
        if (out->end_ms <= time_ms || window_ms < last_ms) return HF_OK;
    }
}

/* A roll-up has every live row, so the scan can start with the last one that is over by then. It may be one that has
 * expired, and stays for this. */
hf_status hf_scan_live(hf_view *view, const hf_instance *instance, hf_scan scan, hf_error *error) {
    const hf_progress *progress = &instance->progress;
    if (scan.to_ms < progress->first_end_ms && !progress->gone_ms[HF_LEVEL_DAY]) return HF_OK;
    scan.to_ms = MIN(MAX(scan.to_ms, progress->gone_ms[HF_LEVEL_DAY]), progress->end_ms);
    scan.coarsest = HF_LEVEL_MINUTE;
    hf_block_heading base = {0};
    for (hf_level level = HF_LEVEL_MINUTE; !base.end_ms && level < HF_LEVEL_COUNT; level++) {
        if (level > HF_LEVEL_MINUTE && !progress->gone_ms[level - 1]) break;
        const hf_status status = hf_scan_find_rollup(&base, view, instance, level, scan.to_ms, error);
        if (status) return status;
    }
    scan.from_ms = base.end_ms ? base.first_end_ms - 1 : 0;
    hf_log_position position;
    return scan_tiers((walk){view, instance, scan, NULL, &position, error});
}

hf_status hf_view_scan_live(hf_view *view, const hf_instance *instance, int64_t time_ms, hf_block_fn visit,
                            void *context, hf_error *error) {
    const hf_scan scan = {.to_ms = time_ms, .parts = HF_PART_LIVE, .visit = visit, .context = context};
    if (view->merged) return hf_merged_scan(view, instance, HF_ERRAND_LIVE, &scan, error);
    return hf_scan_live(view, instance, scan, error);
}

static hf_status scan_one(hf_view *view, const hf_instance *instance, hf_table table, const hf_key *key,
                          const hf_scan *scan, hf_error *error) {
    hf_block block = {0};
    hf_bytes record;
    hf_status status = hf_db_get(&record, view, table, key, error);
    if (status) return status == HF_ERR_NOT_FOUND ? HF_OK : status;
    status = visit_record(&(walk){view, instance, *scan, &block, NULL, error}, scan->coarsest, record);
    hf_block_fini(&block);
    return status;
}

hf_status hf_view_scan_release(hf_view *view, const hf_instance *member, const hf_scan *scan, hf_error *error) {
    if (view->merged) return hf_merged_scan(view, member, HF_ERRAND_RELEASE, scan, error);
    const hf_key key = hf_key_of_release_rollup(scan->coarsest, member->release, scan->to_ms);
    return scan_one(view, member, HF_TABLE_RELEASE_ROLLUPS, &key, scan, error);
}

hf_status hf_view_scan_peak(hf_view *view, const hf_instance *instance, hf_block_fn visit, void *context,
                            hf_error *error) {
    const hf_scan scan = {.parts = HF_PART_LIVE, .visit = visit, .context = context};
    if (view->merged) return hf_merged_scan(view, instance, HF_ERRAND_PEAK, &scan, error);
    const hf_key key = hf_key_in_service(instance->service, instance->number);
    return scan_one(view, instance, HF_TABLE_PEAKS, &key, &scan, error);
}
