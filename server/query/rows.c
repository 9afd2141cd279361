#include "query/rows.h"

#include <string.h>

#include "query/internal.h"
#include "query/selector.h"

struct hf_row_filter {
    hf_query *query;
    const GArray *matchers;
    uint64_t mask;
    bool all_heaps;      /* Or as many as the matchers choose. */
    hf_profile verdicts; /* By stack: `objects` is 1 if it is chosen, and -1 if not. */
};

static void free_filter(void *owned) {
    hf_profile_fini(&((hf_row_filter *)owned)->verdicts);
    g_free(owned);
}

bool hf_matcher_names_malloc(const hf_matcher *matcher) {
    return !matcher->negated && strcmp(matcher->label, HF_HEAP_LABEL) == 0 &&
           strcmp(matcher->value, HF_MALLOC_HEAP) == 0;
}

hf_row_filter *hf_row_filter_new(hf_query *query, const GArray *matchers, uint64_t mask, bool all_heaps) {
    hf_row_filter *filter = g_new(hf_row_filter, 1);
    *filter = (hf_row_filter){.query = query, .matchers = matchers, .mask = mask, .all_heaps = all_heaps};
    for (guint i = 0; i < matchers->len; i++)
        filter->all_heaps |= strcmp(g_array_index(matchers, hf_matcher, i).label, HF_HEAP_LABEL) == 0;
    for (guint i = 0; i < matchers->len; i++)
        filter->all_heaps &= !hf_matcher_names_malloc(&g_array_index(matchers, hf_matcher, i));
    return hf_query_own(query, filter, free_filter);
}

static hf_status test_stack(bool *out, const hf_row_filter *filter, uint64_t id, hf_error *error) {
    hf_stored_stack stack;
    hf_status status = hf_view_stack(&stack, hf_query_view(filter->query), id, error);
    if (status) return status;
    *out = filter->all_heaps ||
           strcmp(hf_label_value(stack.labels, stack.label_count, HF_HEAP_LABEL), HF_MALLOC_HEAP) == 0;
    for (guint i = 0; !status && *out && i < filter->matchers->len; i++) {
        const hf_matcher *matcher = &g_array_index(filter->matchers, hf_matcher, i);
        if (filter->mask >> i & 1)
            status =
                hf_matcher_test(out, matcher, hf_label_value(stack.labels, stack.label_count, matcher->label), error);
    }
    return status;
}

static hf_status choose_rows(hf_profile *out, hf_row_filter *filter, const hf_profile *rows, hf_error *error) {
    for (size_t i = 0; i < rows->count; i++) {
        const hf_row *row = &rows->rows[i];
        hf_tally *verdict = hf_profile_at(&filter->verdicts, row->stack, 0);
        if (verdict->objects == 0) {
            bool chosen;
            const hf_status status = test_stack(&chosen, filter, row->stack, error);
            if (status) return status;
            verdict->objects = chosen ? 1 : -1;
        }
        if (verdict->objects > 0) *hf_profile_at(out, row->stack, row->size_class) = row->tally;
    }
    return HF_OK;
}

bool hf_rows_are_narrowed(hf_query *query, const hf_instance *instance) {
    const hf_row_filter *filter = hf_query_row_filter(query, instance);
    return filter && filter->mask;
}

/* Whether a matcher of `heap`, or one of another label, applies to the rows. */
static bool applies(const hf_row_filter *filter, bool of_heap) {
    for (guint i = 0; filter && i < filter->matchers->len; i++)
        if (filter->mask >> i & 1 &&
            (strcmp(g_array_index(filter->matchers, hf_matcher, i).label, HF_HEAP_LABEL) == 0) == of_heap)
            return true;
    return false;
}

bool hf_rows_are_of_some_threads(hf_query *query, const hf_instance *instance) {
    return applies(hf_query_row_filter(query, instance), false);
}

bool hf_rows_may_be_of_other_heaps(hf_query *query, const hf_instance *instance) {
    const hf_row_filter *filter = hf_query_row_filter(query, instance);
    return applies(filter, true) && filter->all_heaps;
}

hf_status hf_rows_narrow(hf_profile *rows, hf_query *query, const hf_instance *instance, hf_error *error) {
    hf_row_filter *filter = hf_query_row_filter(query, instance);
    if (!filter) return HF_OK;
    hf_profile chosen = {0};
    const hf_status status = choose_rows(&chosen, filter, rows, error);
    hf_profile_fini(rows);
    *rows = chosen;
    return status;
}

typedef struct {
    hf_row_filter *filter;
    hf_scan scan; /* The caller's. */
    hf_error *error;
} narrowing;

static hf_status narrow_block(void *context, const hf_block *block) {
    const narrowing *n = context;
    hf_block chosen = {.level = block->level, .span = block->span, .gc = block->gc};
    hf_status status = choose_rows(&chosen.allocated, n->filter, &block->allocated, n->error);
    if (!status) status = choose_rows(&chosen.live, n->filter, &block->live, n->error);
    if (!status) status = choose_rows(&chosen.held, n->filter, &block->held, n->error);
    if (!status) status = choose_rows(&chosen.freed, n->filter, &block->freed, n->error);
    chosen.span.allocated = hf_profile_total(&chosen.allocated);
    chosen.span.live = hf_profile_total(&chosen.live);
    if (n->filter->mask) {
        chosen.span.gauges.inherited = (hf_tally){0};
    } else {
        chosen.sizes = block->sizes;
        chosen.large_sizes = block->large_sizes;
    }
    if (!status) status = n->scan.visit(n->scan.context, &chosen);
    chosen.sizes = chosen.large_sizes = (hf_sketch_list){0};
    hf_block_fini(&chosen);
    return status;
}

hf_status hf_rows_scan(hf_query *query, const hf_instance *instance, hf_read how, hf_scan scan, hf_error *error) {
    const hf_status status = hf_query_check(query, error);
    if (status) return status;
    narrowing n = {hf_query_row_filter(query, instance), scan, error};
    if (n.filter) {
        scan.parts |= HF_PART_ALLOCATED | HF_PART_LIVE;
        scan.visit = narrow_block;
        scan.context = &n;
    }
    hf_view *view = hf_query_view(query);
    if (how == HF_READ_LIVE) return hf_view_scan_live(view, instance, scan.to_ms, scan.visit, scan.context, error);
    if (how == HF_READ_PEAK) return hf_view_scan_peak(view, instance, scan.visit, scan.context, error);
    return (how == HF_READ_RELEASE ? hf_view_scan_release : hf_view_scan)(view, instance, &scan, error);
}
