#include "query/selection.h"

#include <string.h>

#include "query/internal.h"
#include "query/selector.h"

typedef struct {
    hf_selection *selection;
    GPtrArray *found;
    hf_error *error;
} search;

static void free_selection(void *owned) {
    hf_selection *selection = owned;
    for (size_t i = 0; i < selection->count; i++) g_free((void *)selection->instances[i]);
    g_free(selection->instances);
    g_array_unref(selection->matchers);
    g_hash_table_unref(selection->partial_releases);
    g_free(selection);
}

/* With no instance, tests only the matchers of `service`. */
static hf_status test_matchers(bool *out, const search *s, const char *service, const hf_instance *instance) {
    const GArray *matchers = s->selection->matchers;
    hf_status status = hf_query_check(s->selection->query, s->error);
    *out = true;
    for (guint i = 0; !status && *out && i < matchers->len; i++) {
        const hf_matcher *matcher = &g_array_index(matchers, hf_matcher, i);
        if ((strcmp(matcher->label, "service") == 0) == (instance != NULL)) continue;
        const char *value = instance ? hf_instance_label(s->selection->query, instance, matcher->label) : service;
        status = hf_matcher_test(out, matcher, value, s->error);
    }
    return status;
}

static hf_status visit_instance(void *context, hf_instance *instance) {
    const search *s = context;
    hf_selection *selection = s->selection;
    const hf_progress *progress = &instance->progress;
    const hf_range range = selection->range;
    if (progress->first_end_ms > range.to_ms || (progress->exited && progress->end_ms <= range.from_ms)) return HF_OK;
    hf_status status = hf_view_identify(hf_query_view(selection->query), instance, s->error);
    if (status || hf_instance_until_ms(instance, hf_query_now_ms(selection->query)) <= range.from_ms) return status;
    bool matches;
    status = test_matchers(&matches, s, NULL, instance);
    if (matches)
        g_ptr_array_add(s->found, g_memdup2(instance, sizeof *instance));
    else
        g_hash_table_add(selection->partial_releases, GUINT_TO_POINTER(instance->release));
    return status;
}

static hf_status visit_service(void *context, uint32_t service, const char *name) {
    const search *s = context;
    bool matches;
    const hf_status status = test_matchers(&matches, s, name, NULL);
    if (status || !matches) return status;
    return hf_view_each_instance(hf_query_view(s->selection->query), service, visit_instance, context, s->error);
}

static int oldest_first(const void *left, const void *right) {
    const hf_instance *a = *(const hf_instance *const *)left, *b = *(const hf_instance *const *)right;
    return (a->progress.start_ms > b->progress.start_ms) - (a->progress.start_ms < b->progress.start_ms);
}

hf_status hf_select(const hf_selection **out, hf_query *query, const char *selector, hf_range range, hf_error *error) {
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

    search s = {selection, g_ptr_array_new(), error};
    status = hf_view_each_service(hf_query_view(query), visit_service, &s, error);
    g_ptr_array_sort(s.found, oldest_first);
    selection->count = s.found->len;
    selection->instances = (const hf_instance **)g_ptr_array_free(s.found, false);
    if (range.from_ms == HF_TIME_DEFAULT && selection->count)
        selection->range.from_ms = selection->instances[0]->progress.start_ms;
    if (!status) *out = selection;
    return status;
}
