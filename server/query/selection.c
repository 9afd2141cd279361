#include "query/selection.h"

#include <string.h>

#include "base/hash.h"
#include "query/coverage.h"
#include "query/imports.h"
#include "query/internal.h"
#include "query/rows.h"
#include "query/selector.h"

typedef struct {
    hf_selection *selection;
    GPtrArray *found;
    hf_error *error;

    bool all_heaps;
    GHashTable *filters; /* By the mask of the matchers that they apply. */

    /* Of the service in hand. */
    uint64_t row_mask; /* A bit for each matcher of a label that its stacks have. */
    bool has_heaps;
    hf_horizons horizons;
} search;

static void free_selection(void *owned) {
    hf_selection *selection = owned;
    for (size_t i = 0; i < selection->count; i++) g_free((void *)selection->instances[i]);
    g_free(selection->instances);
    g_array_unref(selection->matchers);
    g_hash_table_unref(selection->partial_releases);
    g_free(selection);
}

/* With no instance, tests only the matchers of `service`. Those in `row_mask` are left to the rows. */
static hf_status test_matchers(bool *out, const search *s, const char *service, const hf_instance *instance,
                               uint64_t row_mask) {
    const GArray *matchers = s->selection->matchers;
    hf_status status = hf_query_check(s->selection->query, s->error);
    *out = true;
    for (guint i = 0; !status && *out && i < matchers->len; i++) {
        const hf_matcher *matcher = &g_array_index(matchers, hf_matcher, i);
        if ((strcmp(matcher->label, "service") == 0) == (instance != NULL) || row_mask >> i & 1) continue;
        const char *value = instance ? hf_instance_label(s->selection->query, instance, matcher->label) : service;
        status = hf_matcher_test(out, matcher, value, s->error);
    }
    return status;
}

/* An instance's own label goes before a thread's of the same name. */
static uint64_t row_mask_of(const search *s, const hf_identity *identity) {
    uint64_t mask = s->row_mask;
    for (guint i = 0; mask && i < s->selection->matchers->len; i++)
        for (size_t k = 0; k < identity->label_count; k++)
            if (strcmp(identity->labels[k].name, g_array_index(s->selection->matchers, hf_matcher, i).label) == 0)
                mask &= ~(UINT64_C(1) << i);
    return mask;
}

static void add_instance(const search *s, const hf_instance *instance, uint64_t row_mask) {
    hf_instance *copy = g_memdup2(instance, sizeof *instance);
    g_ptr_array_add(s->found, copy);
    if (!row_mask && !s->has_heaps) return;
    hf_row_filter *filter = g_hash_table_lookup(s->filters, &row_mask);
    if (!filter) {
        filter = hf_row_filter_new(s->selection->query, s->selection->matchers, row_mask, s->all_heaps);
        g_hash_table_insert(s->filters, g_memdup2(&row_mask, sizeof row_mask), filter);
    }
    hf_query_set_row_filter(s->selection->query, copy, filter);
}

static bool ends_now(const hf_selection *selection) {
    return selection->range.to_ms == hf_query_now_ms(selection->query);
}

/* Once the server's clock has been set back, the latest data lies ahead of it. A range that ends now takes that in. */
static void reach_latest(hf_selection *selection) {
    int64_t latest_ms = 0;
    for (size_t i = 0; i < selection->count; i++) latest_ms = MAX(latest_ms, selection->instances[i]->progress.end_ms);
    if (ends_now(selection) && latest_ms > selection->range.to_ms) selection->range.to_ms = latest_ms + 1;
}

static hf_status visit_instance(void *context, hf_instance *instance) {
    search *s = context;
    hf_selection *selection = s->selection;
    const hf_expired expired = hf_horizons_clip(&s->horizons, &instance->progress);
    if (expired) s->horizons.has_expired = true;
    if (expired == HF_EXPIRED_ALL) return HF_OK;
    const hf_progress *progress = &instance->progress;
    const hf_range range = selection->range;
    if ((progress->first_end_ms > range.to_ms && !ends_now(selection)) ||
        (progress->exited && progress->end_ms <= range.from_ms))
        return HF_OK;
    hf_status status = hf_view_identify(hf_query_view(selection->query), instance, s->error);
    if (status || hf_instance_until_ms(instance, hf_query_now_ms(selection->query)) <= range.from_ms) return status;
    const uint64_t row_mask = row_mask_of(s, &instance->identity);
    bool matches = progress->exited || !(instance->identity.lacks & HF_LACKS_ALL_UNTIL_FINAL);
    if (matches) status = test_matchers(&matches, s, NULL, instance, row_mask);
    if (matches) add_instance(s, instance, row_mask);
    /* A release's roll-up can be narrowed in only one way. */
    if (!matches || row_mask != s->row_mask)
        g_hash_table_add(selection->partial_releases, GUINT_TO_POINTER(instance->release));
    return status;
}

static void note_horizons(hf_selection *selection, const hf_horizons *horizons) {
    const bool has_lost = horizons->has_expired && selection->given.from_ms < horizons->expired_ms;
    if (has_lost) selection->expired_ms = MAX(selection->expired_ms, horizons->expired_ms);
    for (hf_level level = 0; level < (has_lost ? HF_LEVEL_COUNT : HF_LEVEL_DAY); level++)
        selection->causes[level] = MAX(selection->causes[level], horizons->causes[level]);
}

static hf_status visit_service(void *context, uint32_t service, const char *name) {
    search *s = context;
    hf_view *view = hf_query_view(s->selection->query);
    bool matches;
    hf_status status = test_matchers(&matches, s, name, NULL, 0);
    if (status || !matches) return status;
    status = hf_view_has_row_label(&s->has_heaps, view, service, HF_HEAP_LABEL, s->error);
    s->row_mask = 0;
    for (guint i = 0; !status && i < s->selection->matchers->len; i++) {
        bool of_rows;
        const hf_matcher *matcher = &g_array_index(s->selection->matchers, hf_matcher, i);
        if (hf_matcher_names_malloc(matcher)) continue;
        status = hf_view_has_row_label(&of_rows, view, service, matcher->label, s->error);
        s->row_mask |= (uint64_t)of_rows << i;
    }
    if (!status) status = hf_view_horizons(&s->horizons, view, service, s->error);
    if (!status) status = hf_view_each_instance(view, service, visit_instance, s, s->error);
    note_horizons(s->selection, &s->horizons);
    return status;
}

static int oldest_first(const void *left, const void *right) {
    const hf_instance *a = *(const hf_instance *const *)left, *b = *(const hf_instance *const *)right;
    if (a->progress.start_ms != b->progress.start_ms) return a->progress.start_ms < b->progress.start_ms ? -1 : 1;
    const int order = strcmp(a->identity.service, b->identity.service);
    return order ? order : hf_instance_compare_meeting(a, b);
}

static hf_status take_these(search *s, const GArray *instances) {
    hf_status status = HF_OK;
    for (guint i = 0; !status && i < instances->len; i++) {
        const hf_instance *instance = &g_array_index(instances, hf_instance, i);
        status = hf_view_has_row_label(&s->has_heaps, hf_query_view(s->selection->query), instance->service,
                                       HF_HEAP_LABEL, s->error);
        add_instance(s, instance, 0);
        g_hash_table_add(s->selection->partial_releases, GUINT_TO_POINTER(instance->release));
    }
    return status;
}

/* `these` is NULL to search the store. */
static hf_status select_rows(const hf_selection **out, hf_query *query, const char *selector, hf_range range,
                             bool all_heaps, const GArray *these, hf_error *error) {
    GArray *matchers;
    hf_status status = hf_selector_parse(&matchers, selector, error);
    if (status) return status;
    hf_selection *selection = hf_query_own(query, g_new(hf_selection, 1), free_selection);
    *selection = (hf_selection){.query = query,
                                .selector = hf_query_text(query, selector),
                                .range = range,
                                .given = range,
                                .matchers = matchers,
                                .partial_releases = g_hash_table_new(NULL, NULL)};
    if (range.to_ms == HF_TIME_DEFAULT) selection->range.to_ms = hf_query_now_ms(query);
    if (range.from_ms >= selection->range.to_ms)
        return hf_fail(error, HF_ERR_MALFORMED, "the range is empty: its start (`from`) must be before %s",
                       range.to_ms == HF_TIME_DEFAULT ? "now" : "its end (`to`)");

    g_autoptr(GHashTable) filters = g_hash_table_new_full(hf_hash_number_at, g_int64_equal, g_free, NULL);
    search s = {selection, g_ptr_array_new(), error, all_heaps, .filters = filters};
    status = these ? take_these(&s, these) : hf_view_each_service(hf_query_view(query), visit_service, &s, error);
    g_ptr_array_sort(s.found, oldest_first);
    selection->count = s.found->len;
    selection->instances = (const hf_instance **)g_ptr_array_free(s.found, false);
    hf_view_expect(hf_query_view(query), selection->instances, selection->count);
    reach_latest(selection);
    if (range.from_ms == HF_TIME_DEFAULT && selection->count)
        selection->range.from_ms = selection->instances[0]->progress.start_ms;
    else if (selection->expired_ms && selection->count)
        selection->range.from_ms =
            MAX(range.from_ms, MIN(selection->expired_ms, selection->instances[0]->progress.start_ms));
    if (!status) *out = selection;
    return status;
}

hf_status hf_select(const hf_selection **out, hf_query *query, const char *selector, hf_range range, hf_error *error) {
    const hf_selection *selection;
    /* A wider range may take in instances whose blocks are coarser still. */
    for (hf_range wider = range;;) {
        const hf_status status = select_rows(&selection, query, selector, wider, false, NULL, error);
        if (status) return status;
        wider = hf_coverage_widen(selection);
        if (wider.from_ms == selection->given.from_ms && wider.to_ms == selection->given.to_ms) break;
    }
    hf_coverage_report(selection, range);
    hf_query_note_start(query, selection->given.from_ms);
    *out = selection;
    return HF_OK;
}

hf_status hf_select_everything(const hf_selection **out, hf_query *query, hf_error *error) {
    return select_rows(out, query, "", (hf_range){HF_TIME_DEFAULT, INT64_MAX}, false, NULL, error);
}

hf_status hf_select_all_heaps(const hf_selection **out, const hf_selection *like, hf_error *error) {
    return select_rows(out, like->query, like->selector, like->given, true, NULL, error);
}

hf_status hf_select_these(const hf_selection **out, hf_query *query, const GArray *instances, hf_error *error) {
    return select_rows(out, query, "", (hf_range){HF_TIME_DEFAULT, HF_TIME_DEFAULT}, false, instances, error);
}

typedef bool (*keeps_fn)(const hf_instance *instance, int detail);

/* `lacked` says what those left out do not tell, or is NULL. */
static hf_selection *narrow(const hf_selection *selection, keeps_fn keeps, int detail, const char *lacked) {
    hf_selection *narrowed = hf_query_own(selection->query, g_memdup2(selection, sizeof *selection), g_free);
    narrowed->instances = hf_query_own(selection->query, g_new(const hf_instance *, selection->count), g_free);
    narrowed->count = 0;
    for (size_t i = 0; i < selection->count; i++)
        if (keeps(selection->instances[i], detail)) narrowed->instances[narrowed->count++] = selection->instances[i];
    if (narrowed->count && selection->given.from_ms == HF_TIME_DEFAULT)
        narrowed->range.from_ms = narrowed->instances[0]->progress.start_ms;
    if (selection->count && !narrowed->count) narrowed->lacked = lacked;
    return narrowed;
}

static bool has_metric(const hf_instance *instance, int metric) { return !hf_instance_lacks(instance, metric); }

const hf_selection *hf_selection_having(const hf_selection *selection, hf_metric metric) {
    return narrow(selection, has_metric, (int)metric, NULL);
}

static bool has_metric_or_agent(const hf_instance *instance, int metric) {
    return !hf_instance_is_foreign(instance) || has_metric(instance, metric);
}

/* "live_bytes, only alloc_bytes, alloc_objects" */
static const char *contrast_with_told(const hf_selection *selection, hf_metric lacked) {
    static const char *const NAMES[] = {HF_METRIC_NAMES};
    g_autoptr(GString) text = g_string_new(NAMES[lacked]);
    size_t count = 0;
    for (hf_metric metric = 0; metric < G_N_ELEMENTS(NAMES); metric++)
        if (hf_selection_having(selection, metric)->count)
            g_string_append_printf(text, "%s%s", count++ ? ", " : ", only ", NAMES[metric]);
    if (!count) g_string_append(text, ", only garbage collections");
    return hf_query_text(selection->query, text->str);
}

const hf_selection *hf_selection_prune_imports(const hf_selection *selection, hf_metric metric) {
    hf_selection *pruned = narrow(selection, has_metric_or_agent, (int)metric, NULL);
    if (selection->count && !pruned->count) pruned->lacked = contrast_with_told(selection, metric);
    return pruned;
}

static bool is_timed(const hf_instance *instance, int keeps_whole_runs) {
    return !hf_instance_lacks_duration(instance) ||
           (keeps_whole_runs && !(instance->identity.lacks & HF_LACKS_WHOLE_RUN));
}

const hf_selection *hf_selection_prune_untimed(const hf_selection *selection, bool keeps_whole_runs) {
    return narrow(selection, is_timed, keeps_whole_runs, "duration, so their allocations have a total but no rate");
}

hf_status hf_selection_has_row_label(bool *out, const hf_selection *selection, const char *name, hf_error *error) {
    hf_status status = HF_OK;
    *out = false;
    for (size_t i = 0; !status && !*out && i < selection->count; i++)
        if (!i || selection->instances[i]->service != selection->instances[i - 1]->service)
            status = hf_view_has_row_label(out, hf_query_view(selection->query), selection->instances[i]->service, name,
                                           error);
    return status;
}
